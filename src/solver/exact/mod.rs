//! One fit at a time, in float64 on the host: finishes what descent leaves open, and decides what it cannot.

mod hessian;
mod interior_point;
mod kink;
mod line_search;
mod newton;
mod objective;
mod screening;
mod separation;
mod tie_break;

use super::{Backend, Group, GroupData, Problem, Status};
use crate::Result;
use crate::data::Table;
use crate::numeric::products::PARTIAL_GRAM_BYTES;

pub use objective::{FeatureValues, Objective};
pub use tie_break::tie_break;

/// How minimising ended.
#[derive(Clone, Debug)]
pub struct Termination {
    pub status: Status,
    /// The minimum or the infimum. For an unfinished fit, the value at its weights.
    pub objective: f64,
    /// For a quasi-separable fit: the direction in which its weights run away.
    pub escape: Option<Vec<f64>>,
    /// The objective singles out no one scorer: it has no minimiser, or many that float64 cannot tell apart.
    pub is_tied: bool,
    /// The objective is at its minimum to rounding, but the weights did not settle.
    is_rough: bool,
}

impl Termination {
    fn new(status: Status, objective: f64) -> Self {
        Self {
            status,
            objective,
            escape: None,
            is_rough: false,
            is_tied: matches!(status, Status::Separable | Status::QuasiSeparable),
        }
    }
}

impl Objective<'_> {
    /// Moves `weights` to the minimiser, or to a vector that shows there is none. `tol` is as in `SolverSettings`.
    /// A kink starts out `smoothing` wide, if that is above zero.
    pub fn minimise(&self, weights: &mut [f64], smoothing: f64, tol: f64) -> Result<Termination> {
        let at_zero = self.fit.loss.value(0.0) * self.rows.iter().map(|row| row.own + row.mirrored).sum::<f64>();
        let highest = if self.fit.is_convex() { at_zero } else { f64::MAX };
        let from_zero = weights.iter().all(|&weight| weight == 0.0);
        if !from_zero && self.value(weights) <= highest {
            let termination = self.minimise_from(weights, smoothing, tol)?;
            // A fit that did not settle is tried from zero, so that the result does not depend on where descent
            // stopped.
            if !self.fit.is_convex() || !(termination.is_rough || termination.status == Status::Unfinished) {
                return Ok(termination);
            }
        }
        weights.fill(0.0);
        self.minimise_from(weights, 0.0, tol)
    }

    fn minimise_from(&self, weights: &mut [f64], smoothing: f64, tol: f64) -> Result<Termination> {
        let termination = if self.fit.loss.has_kink() {
            self.minimise_with_kink(weights, smoothing, tol)?
        } else if self.fit.can_separate() && !self.fit.is_convex() {
            self.minimise_unless_separated(weights, tol.sqrt())?
        } else {
            self.minimise_smooth(weights, tol.sqrt())?
        };
        self.drop_residue(weights);
        Ok(termination)
    }
}

/// A group's data as a backend holds it. A table is read in its own float64.
pub struct HostData {
    pub drawn: Vec<f32>,
    pub labels: Vec<u32>,
}

impl HostData {
    pub fn new(backend: &mut dyn Backend, place: usize, group: &Group) -> Result<Self> {
        Ok(match &group.data {
            GroupData::Given { labels, .. } => Self { drawn: Vec::new(), labels: labels.clone() },
            GroupData::Drawn(_) => Self { drawn: backend.features(place)?, labels: backend.labels(place..place + 1)? },
        })
    }

    fn positive(&self, member: usize) -> impl ExactSizeIterator<Item = bool> {
        self.labels.iter().map(move |bits| (bits >> member) & 1 == 1)
    }

    pub fn objective<'a>(&'a self, problem: &Problem, group: &'a Group, member: usize) -> Objective<'a> {
        let drawn = || {
            let (values, weights) = (FeatureValues::Single(&self.drawn), group.row_weights.as_deref());
            Objective::new(values, self.positive(member), weights, &group.fits[member], &problem.penalties(group))
                .until(&problem.interrupt)
        };
        group.table().map_or_else(drawn, |table| self.on_table(table, problem, group, member))
    }

    /// The objective of a member of `group`, on `table` in place of the group's own rows.
    pub fn on_table<'a>(&self, table: &'a Table, problem: &Problem, group: &Group, member: usize) -> Objective<'a> {
        Objective::on_table(table, self.positive(member), group.row_weights.as_deref(), &group.fits[member])
            .until(&problem.interrupt)
    }

    /// The host memory that a group's data and one run of Newton's method take.
    pub fn bytes(problem: &Problem) -> u64 {
        let (rows, width) = (problem.rows as u64, problem.width as u64);
        rows * (4 * width + 150) + 16 * width * (width + 512) + (8 * rows * width).min(PARTIAL_GRAM_BYTES as u64)
    }
}
