//! What a batch is made of.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Backend, Settings};
use crate::model::loss::{Growth, Kind, Weighting};
use crate::model::stream::Address;
use crate::model::{Features, Loss, Source, Table};
use crate::{Error, Result};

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
    /// With a mean of one.
    pub row_weights: Option<Arc<[f64]>>,
    /// Whether any fit has a weighting other than the plain one, or rows have weights.
    pub weighted: bool,
    pub two_sided: bool,
    /// Whether `Converged` on drawn data needs a proof that a minimiser exists. On a table it always does.
    pub certify: bool,
    /// Whether every fit is finished in float64, whatever the tolerance.
    pub exact: bool,
    /// Makes a float64 backend, for the fits whose path must not depend on rounding.
    pub reference: fn(&Problem) -> Box<dyn Backend>,
    /// The most fits in one group. Fit `k` of group `g` has slot `g * group_size + k`.
    pub group_size: usize,
    pub settings: Settings,
    pub interrupt: Interrupt,
}

#[derive(Clone, Debug)]
pub enum Matrices {
    /// The backend draws each group's own.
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
            Data::Given { table, .. } => {
                assert!(table.penalised || group.fits.iter().all(|fit| fit.l2 == 0.0), "the table takes no penalty");
                Cow::Borrowed(&table.penalties)
            }
            Data::Drawn(_) => {
                (0..self.width).map(|column| f64::from(!self.intercept || column + 1 < self.width)).collect()
            }
        }
    }

    /// About the least variance of a unit combination of the columns. It is one for white features.
    pub(super) fn least_variance(&self) -> f64 {
        match self.source().map(|source| &source.features) {
            None | Some(Features::Gaussian) => 1.0,
            Some(Features::Uniform) => 1.0 / (12.0 + if self.intercept { 3.0 * self.width as f64 } else { 0.0 }),
            Some(Features::Atoms(_)) => 1e-4,
        }
    }

    /// The rows whose weight is above zero.
    pub(super) fn present_rows(&self) -> usize {
        self.row_weights.as_ref().map_or(self.rows, |weights| weights.iter().filter(|&&weight| weight > 0.0).count())
    }

    /// Whether drawn rows may leave some direction of the weights free.
    pub fn may_lack_rank(&self) -> bool {
        self.source().is_some_and(|source| self.present_rows() < self.width || !source.features.atoms().is_empty())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Fit {
    pub loss: Loss,
    pub l2: f64,
    pub weighting: Weighting,
    /// For drawn data: the flip thresholds of clean negatives and of clean positives.
    pub flips: [u32; 2],
}

impl Fit {
    pub fn plain(loss: Loss, l2: f64) -> Self {
        Self { loss, l2, weighting: Weighting::PLAIN, flips: [0; 2] }
    }

    /// A typical second derivative of a row's cost.
    pub fn curvature(&self) -> f64 {
        let Weighting { own, mirrored } = self.weighting;
        self.loss.traits().curvature * (own[0] + own[1] + mirrored[0] + mirrored[1]) / 2.0
    }

    /// Whether separable data leaves it without a minimiser.
    pub fn can_separate(&self) -> bool {
        self.loss.traits().kind == Kind::Vanishing && self.l2 == 0.0 && !self.weighting.is_two_sided()
    }

    /// Whether separable labels give it an objective of zero.
    pub fn can_cost_nothing(&self) -> bool {
        self.loss.traits().flat && self.l2 == 0.0 && !self.weighting.is_two_sided()
    }

    /// A negative weight spoils convexity, unless the loss is linear-odd and each class's own weight makes up for it.
    pub fn is_convex(&self) -> bool {
        let (Weighting { own, mirrored }, traits) = (self.weighting, self.loss.traits());
        let made_up = traits.linear_odd && (0..2).all(|class| own[class] + mirrored[class] >= 0.0);
        traits.kind == Kind::Linear || (traits.convex && (made_up || !self.has_negative_weight()))
    }

    pub fn has_negative_weight(&self) -> bool {
        self.weighting.mirrored.iter().any(|&weight| weight < 0.0)
    }

    /// Whether a negative weight falls on a loss that grows faster on one side than on the other.
    pub fn can_be_unbounded(&self) -> bool {
        self.loss.traits().growth != Growth::Neither && self.has_negative_weight()
    }
}

#[derive(Clone, Debug)]
pub enum Data {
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
    pub data: Data,
    pub fits: Arc<[Fit]>,
    /// `[fit][column]`. Without them every fit starts at zero.
    pub starts: Option<Vec<f64>>,
}

impl Group {
    /// By clean class, then by fit.
    pub fn flip_thresholds(&self) -> [[u32; GROUP_LIMIT]; 2] {
        [0, 1].map(|class| std::array::from_fn(|member| self.fits.get(member).map_or(0, |fit| fit.flips[class])))
    }

    pub fn table(&self) -> Option<&Arc<Table>> {
        if let Data::Given { table, .. } = &self.data { Some(table) } else { None }
    }
}

/// Lets any thread end a job within one round.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
