//! The tests that end a stage of descent, and the certificate that a minimiser exists.

use std::f64::consts::FRAC_2_PI;

use super::{Backend, Fit, Group, Problem, Report};
use crate::model::Features;
use crate::model::loss::{Growth, Kind};

/// The relative error allowed in w, in units of `tol`, where the gradient's size alone would allow more.
const RELATIVE_ERROR: f64 = 100.0;
/// A larger tilt outweighs the loss too often.
const LARGEST_TILT: f64 = 1e-3;

/// The rules for one group's fits, on one backend.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub problem: &'a Problem,
    pub least_variance: f64,
    epsilon: f64,
    gradient_floor: f64,
    /// The least of the weights' penalties, for l2 = 1: of all weights, and of those that have one.
    least_penalty: f64,
    least_positive_penalty: f64,
    /// A lower bound on mean(row weight * |x . v|) over unit vectors v.
    floor: f64,
}

impl<'a> Rules<'a> {
    pub fn new(problem: &'a Problem, group: &Group, backend: &dyn Backend) -> Self {
        let (rows, width) = (problem.rows as f64, problem.width as f64);
        let floor = match (group.table(), problem.source().map(|source| &source.features)) {
            (Some(table), _) => 1.0 / table.reach,
            // Gordon's inequality, which fails with probability below 3e-11, less the features' rounding.
            (None, Some(Features::Gaussian)) => {
                FRAC_2_PI.sqrt() - (width / rows).sqrt() - 7.0 / rows.sqrt() - width.sqrt() / 2048.0
            }
            _ => 0.0,
        };
        let least_weight =
            problem.row_weights.as_ref().map_or(1.0, |weights| weights.iter().copied().fold(1.0, f64::min));
        let penalties = problem.penalties(group);
        let least = |above: f64| penalties.iter().copied().filter(|&penalty| penalty > above).fold(f64::MAX, f64::min);
        Self {
            problem,
            least_variance: problem.least_variance(group),
            epsilon: backend.epsilon(),
            gradient_floor: backend.gradient_floor(),
            least_penalty: least(-1.0),
            least_positive_penalty: least(0.0),
            floor: floor * least_weight,
        }
    }

    pub fn separates(&self, report: &Report) -> bool {
        separates(report.least_margin, report.weight_norm, self.problem.width, self.epsilon)
    }

    /// Whether the objective falls for ever along the point. A penalty stops that, unless the loss is quadratic too.
    pub fn falls_for_ever(&self, fit: &Fit, report: &Report) -> bool {
        let size = match fit.loss.traits().growth {
            Growth::Quadratic => report.weight_norm.powi(2),
            _ if fit.l2 > 0.0 => return false,
            Growth::Linear => report.weight_norm,
            _ => 1.0,
        };
        fit.can_be_unbounded()
            && report.growth < -64.0 * self.epsilon * size * fit.weighting.own[0].max(fit.weighting.own[1])
    }

    /// What rounding alone may leave in a gradient entry.
    pub fn noise(&self, report: &Report) -> f64 {
        self.epsilon * report.objective.abs() + self.gradient_floor
    }

    pub fn is_flat(&self, report: &Report) -> bool {
        report.gradient_max + self.noise(report) <= self.problem.settings.tol
    }

    /// For a smooth loss. `partly_separated` says that only the penalty keeps some rows from running away.
    pub fn has_converged(&self, fit: &Fit, report: &Report, curvature_met: f64, partly_separated: bool) -> bool {
        let vanishing = fit.loss.traits().kind == Kind::Vanishing;
        let mut curvature = fit.curvature() * self.least_variance + fit.l2 * self.least_penalty;
        // A table's outliers, and an objective that is not convex, can hide directions far flatter than any that descent met.
        if self.problem.source().is_none() || !fit.is_convex() {
            let hidden = curvature_met * curvature_met / (4.0 * fit.curvature());
            curvature = curvature.min(hidden + fit.l2 * self.least_penalty);
        }
        // With every margin positive such a loss is all but flat, and only the penalty holds w.
        if (partly_separated || report.least_margin > 0.0)
            && !fit.weighting.is_two_sided()
            && (vanishing || fit.l2 > 0.0)
        {
            curvature = curvature.min(fit.l2 * self.least_positive_penalty);
        }
        let lighter_class = fit.weighting.own[0].min(fit.weighting.own[1]).min(1.0);
        let allowed = RELATIVE_ERROR * self.problem.settings.tol * curvature * report.weight_norm;
        self.is_flat(report)
            && report.gradient_norm + self.noise(report) < allowed
            && report.gradient_norm * report.weight_norm.powi(2) <= lighter_class * valley_tolerance(report.weight_norm)
    }

    /// What rounding may hide of the gradient's norm. This is an estimate, not a proved bound.
    fn allowance(&self, fit: &Fit, objective: f64) -> f64 {
        let largest_weight = fit.weighting.own[0].max(fit.weighting.own[1]);
        2.0 * self.epsilon * largest_weight.max((self.problem.width as f64).sqrt() * objective.abs() / 2.0)
    }

    /// A tilted gradient shorter than this proves that the untilted loss has a minimiser: docs/threshold.md.
    fn certifying_norm(&self, fit: &Fit, tilt: f64) -> f64 {
        0.9 * tilt * self.floor * fit.weighting.own[0].min(fit.weighting.own[1])
    }

    pub fn certifies(&self, fit: &Fit, report: &Report, tilt: f64) -> bool {
        report.gradient_norm + self.allowance(fit, report.objective) < self.certifying_norm(fit, tilt)
    }

    /// The smaller the tilt the less it moves the minimiser, so the first is just well clear of the gradient.
    pub fn first_tilt(&self, fit: &Fit, converged: &Report) -> Option<f64> {
        let tilt =
            8.0 * (converged.gradient_norm + self.allowance(fit, converged.objective)) / self.certifying_norm(fit, 1.0);
        self.usable_tilt(fit, converged.objective, tilt.min(LARGEST_TILT))
    }

    pub fn usable_tilt(&self, fit: &Fit, objective: f64, tilt: f64) -> Option<f64> {
        (self.floor > 0.0 && self.certifying_norm(fit, tilt) > 1.5 * self.allowance(fit, objective)).then_some(tilt)
    }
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
