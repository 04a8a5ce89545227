//! A spec, checked once and turned into types. Fits are run and scored from those, never from the spec.
//!
//! A *shape* is one (n, d). A *cell* is one loss, estimator, penalty and flip rate, and gives one row of results for
//! each shape. A *scenario* is one shape, or one split of it: trial t is number t / splits of split t % splits.

mod grid;
mod noise_model;
mod ranges;
mod sampling;
mod shape;

use std::ops::Range;

use super::{Spec, Study, threshold};
use crate::Result;
use crate::error::{require, require_count};
use crate::estimate::Fitting;
use crate::numeric::Interrupt;
use crate::objective::Estimator;
use crate::solver::{Matrices, Problem};

pub use grid::{Cell, Grid};
pub use noise_model::{Dependence, NoiseModel};
pub use ranges::{Shard, TrialRange};
pub use sampling::{HeldOut, MAX_FEATURES, Origin, Sampling};
pub use shape::{PlannedFit, Shape};

#[derive(Clone)]
pub struct Design {
    spec: Spec,
    pub study: Study,
    pub sampling: Sampling,
    pub noise: NoiseModel,
    pub grid: Grid,
    pub fitting: Fitting,
    /// The numbers of the run's trials.
    pub trials: Range<usize>,
    /// One for each (n, d), with n changing fastest.
    pub shapes: Vec<Shape>,
}

impl Design {
    pub fn new(spec: &Spec) -> Result<Self> {
        let mut spec = grid::sorted(spec.clone());
        sampling::fill_in(&mut spec)?;
        let (grid, noise) = (Grid::new(&spec)?, NoiseModel::new(&spec)?);
        let (fitting, sampling) = (spec.shared().fitting(&spec.loss)?, Sampling::new(&spec)?);
        require_count("trials", spec.trials, u32::MAX as usize)?;
        let is_numbered = spec.first_trial <= u32::MAX as usize - spec.trials;
        require(is_numbered, "first-trial", spec.first_trial, "trials are numbered below 2^32")?;
        if spec.study == Study::Threshold {
            threshold::check(&spec)?;
        }
        let trials = spec.first_trial..spec.first_trial + spec.trials;
        let mut design = Self { study: spec.study, spec, sampling, noise, grid, fitting, trials, shapes: Vec::new() };
        design.shapes = shape::all(&design);
        Ok(design)
    }

    /// The spec in its canonical form, for records and replays: axes sorted, without repeats, and filled in from the
    /// data.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    pub fn splits(&self) -> usize {
        self.sampling.held_out().map_or(1, |held_out| held_out.splits)
    }

    pub fn scenarios(&self) -> usize {
        self.shapes.len() * self.splits()
    }

    pub fn shape_of(&self, scenario: usize) -> &Shape {
        &self.shapes[scenario / self.splits()]
    }

    /// The number in the whole run of a scenario's trial.
    pub fn trial(&self, scenario: usize, number: usize) -> usize {
        number * self.splits() + scenario % self.splits()
    }

    /// What the solver is asked for `shape`. For held-out rows the width is an upper bound: a split has its own rank.
    pub fn problem(&self, shape: &Shape, interrupt: &Interrupt) -> Problem {
        let has_row_weights = self.noise.weights_rows() || self.sampling.summary().is_some_and(|data| data.has_weights);
        let two_sided = self.grid.estimators != [Estimator::Plain];
        let drawn = shape.source.clone().filter(|_| self.sampling.held_out().is_none());
        Problem {
            // A sweep needs no proof on continuous features, which are quasi-separable with probability zero.
            certify: drawn
                .as_ref()
                .is_some_and(|source| self.study == Study::Threshold || !source.features.is_continuous()),
            matrices: drawn.map_or(Matrices::Shared, Matrices::Drawn),
            group_size: shape.group_size(),
            ..self.fitting.problem(shape.n, shape.d, has_row_weights, two_sided, interrupt)
        }
    }

    /// One for each shape.
    pub fn problems(&self, interrupt: &Interrupt) -> Vec<Problem> {
        self.shapes.iter().map(|shape| self.problem(shape, interrupt)).collect()
    }

    /// Multiplications in one pass of all fits over their data.
    pub fn work(&self) -> f64 {
        self.shapes.iter().map(|shape| shape.trial_work * self.trials.len() as f64).sum()
    }
}
