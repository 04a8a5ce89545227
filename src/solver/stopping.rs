//! When descent is over for a fit.

use super::{Fit, Problem, Report, Status};
use crate::model::logistic::GREATEST_CURVATURE;

/// Near separation the curvature along w falls like |w|^-3, so |g| |w|^2 measures w's relative error.
const FLAT_VALLEY: f64 = 0.01;
/// The relative error allowed in a small w, in units of `tol`.
const SMALL_WEIGHTS: f64 = 100.0;
/// The relative error allowed where only the penalty holds w, in units of `tol`.
const HELD_BY_PENALTY: f64 = 300.0;

/// The status that `report` settles, if any. `Unfinished` means that rounding hides the answer.
pub fn judge(problem: &Problem, fit: &Fit, report: &Report, epsilon: f64) -> Option<Status> {
    let Report { gradient_max, gradient_norm, weight_norm, .. } = *report;
    if fit.l2 == 0.0 && separates(report.least_margin, weight_norm, problem.width(), epsilon) {
        return Some(Status::Separable);
    }
    let tol = problem.settings.tol;
    let noise = epsilon * report.objective;
    let relative_gradient = if report.least_margin > 0.0 {
        HELD_BY_PENALTY * fit.l2
    } else {
        SMALL_WEIGHTS * (GREATEST_CURVATURE + problem.penalty(fit, problem.width() - 1))
    };
    if gradient_max + noise <= tol
        && gradient_norm * weight_norm.powi(2) <= FLAT_VALLEY
        && gradient_norm + noise <= tol * relative_gradient * weight_norm
    {
        return Some(Status::Converged);
    }
    (gradient_max <= noise).then_some(Status::Unfinished)
}

/// Whether the least margin is positive by more than the rounding of a dot product.
pub fn separates(least_margin: f64, weight_norm: f64, width: usize, epsilon: f64) -> bool {
    least_margin > 8.0 * epsilon * (width as f64).sqrt() * weight_norm
}
