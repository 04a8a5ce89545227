//! What a batch is made of.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Backend, SolverSettings};
use crate::data::stream::Address;
use crate::data::{Source, Table};
use crate::numeric::Interrupt;
use crate::objective::FitObjective;

/// A row's labels for a whole group fit in one `u32`.
pub const GROUP_LIMIT: usize = 32;

/// What all batches of a job have in common. Kernels are specialised to it.
#[derive(Clone, Debug)]
pub struct Problem {
    pub matrices: Matrices,
    pub rows: usize,
    /// The number of weights. Any intercept is the last, on a column of ones.
    pub width: usize,
    pub intercept: bool,
    /// Whether groups have row weights. All must, or none.
    pub has_row_weights: bool,
    /// Whether any fit has a weighting other than the plain one, or rows have weights.
    pub weighted: bool,
    pub two_sided: bool,
    /// Whether `Converged` on drawn data needs a proof that a minimiser exists. On a table it always does.
    pub certify: bool,
    /// Whether every fit is finished in float64, whatever the tolerance.
    pub exact: bool,
    /// Makes a float64 backend, for the fits whose path must not depend on rounding.
    pub reference: fn(&Problem) -> Box<dyn Backend>,
    /// The most fits in one group. Fit `k` of the group in place `g` has slot `g * group_size + k`.
    pub group_size: usize,
    pub settings: SolverSettings,
    pub interrupt: Interrupt,
}

#[derive(Clone, Debug)]
pub enum Matrices {
    /// The backend draws a matrix for each group.
    Drawn(Source),
    /// All groups name one table.
    Shared,
    /// Each group brings its own table.
    PerGroup,
}

impl Problem {
    pub fn source(&self) -> Option<&Source> {
        if let Matrices::Drawn(source) = &self.matrices { Some(source) } else { None }
    }

    /// Each weight's penalty, for l2 = 1.
    pub fn penalties<'a>(&self, group: &'a Group) -> Cow<'a, [f64]> {
        match &group.data {
            GroupData::Given { table, .. } => {
                assert!(table.penalised || group.fits.iter().all(|fit| fit.l2 == 0.0), "the table takes no penalty");
                Cow::Borrowed(&table.penalties)
            }
            GroupData::Drawn(_) => {
                (0..self.width).map(|column| f64::from(!self.intercept || column + 1 < self.width)).collect()
            }
        }
    }

    /// About the least variance of a unit combination of the columns. It is one for white features.
    pub(super) fn least_variance(&self) -> f64 {
        self.source().map_or(1.0, |source| source.features.least_variance(self.width, self.intercept))
    }

    /// The number of a group's rows whose weight is above zero.
    pub(super) fn present_rows(&self, group: &Group) -> usize {
        group.row_weights.as_ref().map_or(self.rows, |weights| weights.iter().filter(|&&weight| weight > 0.0).count())
    }

    /// Whether drawn rows may leave some direction of the weights free.
    pub fn may_lack_rank(&self, group: &Group) -> bool {
        self.source().is_some_and(|source| self.present_rows(group) < self.width || !source.features.is_continuous())
    }
}

#[derive(Clone, Debug)]
pub enum GroupData {
    Drawn(Address),
    /// Bit `k` of a row's labels is set where fit `k` sees a positive.
    Given {
        table: Arc<Table>,
        labels: Vec<u32>,
    },
}

/// Fits of one loss on one matrix, which makes evaluating them a matrix product.
#[derive(Clone, Debug)]
pub struct Group {
    pub data: GroupData,
    pub fits: Vec<FitObjective>,
    /// The rows' weights, with a mean of one. A table must have been whitened under them.
    pub row_weights: Option<Arc<[f64]>>,
    /// Starting points, as `[fit][column]`. Without them every fit starts at zero.
    pub starts: Option<Vec<f64>>,
}

impl Group {
    /// Each fit's flip threshold, as `[clean class][fit]`.
    pub fn flip_thresholds(&self) -> [[u32; GROUP_LIMIT]; 2] {
        [0, 1].map(|class| std::array::from_fn(|member| self.fits.get(member).map_or(0, |fit| fit.flips[class])))
    }

    pub fn table(&self) -> Option<&Arc<Table>> {
        if let GroupData::Given { table, .. } = &self.data { Some(table) } else { None }
    }
}
