//! One fit at a time, in float64 on the host: finishes what descent leaves open, and decides what it cannot.

mod hessian;
mod newton;
mod objective;
mod separation;

pub use newton::Ending;
pub use objective::{Features, Objective};

use super::{Backend, Group, Problem};
use crate::Result;
use crate::model::products::PARTIAL_GRAM_BYTES;

/// A group's data as a backend holds it. A table is read in its own float64.
pub struct Loaded {
    pub drawn: Vec<f32>,
    pub labels: Vec<u32>,
}

impl Loaded {
    pub fn new(backend: &mut dyn Backend, index: usize, group: &Group) -> Result<Self> {
        let drawn = if group.table().is_some() { Vec::new() } else { backend.features(index)? };
        Ok(Self { drawn, labels: backend.labels(index..index + 1)? })
    }

    pub fn objective<'a>(&'a self, problem: &'a Problem, group: &'a Group, member: usize) -> Objective<'a> {
        let features = group.table().map_or(Features::Single(&self.drawn), |table| Features::Double(&table.values));
        let positive = self.labels.iter().map(|bits| (bits >> member) & 1 == 1);
        let mut objective = Objective::new(
            features,
            positive,
            problem.row_weights.as_deref(),
            &group.fits[member],
            &problem.penalties(group),
        );
        objective.interrupt = problem.interrupt.clone();
        objective
    }

    /// Host memory for this and for one run of Newton's method.
    pub fn bytes(problem: &Problem) -> u64 {
        let (rows, width) = (problem.rows as u64, problem.width as u64);
        rows * (4 * width + 150) + 16 * width * (width + 512) + (8 * rows * width).min(PARTIAL_GRAM_BYTES as u64)
    }
}
