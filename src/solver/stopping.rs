//! When descent is over for a fit.

use super::{Fit, Problem, Report, Status};
use crate::model::logistic::GREATEST_CURVATURE;

/// The relative error allowed in w, in units of `tol`, where the gradient's size alone would allow more.
const RELATIVE_ERROR: f64 = 100.0;

/// The status that `report` settles, if any. `Unfinished` means that rounding hides the answer.
pub fn judge(problem: &Problem, fit: &Fit, report: &Report, epsilon: f64) -> Option<Status> {
    let Report { gradient_max, gradient_norm, weight_norm, .. } = *report;
    if fit.l2 == 0.0 && separates(report.least_margin, weight_norm, problem.width(), epsilon) {
        return Some(Status::Separable);
    }
    let (tol, noise) = (problem.settings.tol, epsilon * report.objective);
    let usual_curvature = GREATEST_CURVATURE + problem.penalty(fit, problem.width() - 1);
    // With every margin positive the loss is all but flat, and only the penalty holds w.
    let curvature = if report.least_margin > 0.0 { usual_curvature.min(fit.l2) } else { usual_curvature };
    if gradient_max + noise <= tol
        && gradient_norm * weight_norm.powi(2) <= valley_tolerance(weight_norm)
        && gradient_norm + noise < RELATIVE_ERROR * tol * curvature * weight_norm
    {
        return Some(Status::Converged);
    }
    (gradient_max <= noise).then_some(Status::Unfinished)
}

/// Near separation the curvature along w falls like |w|^-3, so |g| |w|^2 is about w's relative error.
/// Long weights are allowed more, since float32 could not get their gradient small enough.
fn valley_tolerance(weight_norm: f64) -> f64 {
    (5e-5 * weight_norm).clamp(5e-4, 4e-3)
}

/// Whether the least margin is positive by more than the rounding of a dot product.
pub fn separates(least_margin: f64, weight_norm: f64, width: usize, epsilon: f64) -> bool {
    least_margin > 8.0 * epsilon * (width as f64).sqrt() * weight_norm
}
