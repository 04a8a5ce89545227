//! Is a point at the minimum? Descent goes by its gradient, and Newton's method by its step.

mod descent;
mod newton;

use super::{Backend, Problem, Report};
use crate::objective::FitObjective;

pub use descent::{Descent, KinkStep};
pub use newton::{LEAST_GAP, NewtonStep, OBJECTIVE_ROUNDING, Progress, State, is_gap_closed};

/// What a backend's rounding may hide.
#[derive(Clone, Copy)]
pub struct Precision {
    pub epsilon: f64,
    /// What underflow may hide of a gradient entry.
    pub floor: f64,
    pub width: usize,
}

impl Precision {
    pub fn of(backend: &dyn Backend, problem: &Problem) -> Self {
        Self { epsilon: backend.epsilon(), floor: backend.gradient_floor(), width: problem.width }
    }

    pub fn of_gradient_entry(&self, report: &Report) -> f64 {
        self.epsilon * report.objective.abs() + self.floor
    }

    /// An estimate, not a proved bound, of the rounding in the gradient's norm.
    pub fn of_gradient_norm(&self, fit: &FitObjective, objective: f64) -> f64 {
        let largest_weight = fit.weighting.own[0].max(fit.weighting.own[1]);
        2.0 * self.epsilon * largest_weight.max((self.width as f64).sqrt() * objective.abs() / 2.0)
    }

    /// The most that the true gradient's norm can be.
    pub fn gradient_bound(&self, fit: &FitObjective, report: &Report) -> f64 {
        report.gradient_norm + self.of_gradient_norm(fit, report.objective)
    }
}
