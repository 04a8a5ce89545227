//! Is a point at the minimum? Descent goes by its gradient, and Newton's method by its step.

use super::{Backend, Fit, Group, Problem, Report};
use crate::model::loss::Kind;

/// The relative error allowed in w, in units of `tol`, where the gradient's size alone would allow more.
const RELATIVE_ERROR: f64 = 100.0;
/// Near separation the curvature along w falls like |w|^-3, so |g| |w|^2 is about w's relative error.
/// It may be this times |w|, within the bounds: float32 could not get the gradient of long weights any smaller.
const VALLEY: (f64, [f64; 2]) = (5e-5, [5e-4, 4e-3]);
/// The relative error allowed in an objective with a corner, in units of `tol`: after descent, and after Newton's method.
const CORNER_ERROR: (f64, f64) = (70.0, 20.0);
/// Aiming at this share of the curvature met, times its ratio to the loss's own, lets most of a table's fits be enclosed.
const HIDDEN_SHARE: f64 = 0.125;
/// A corner that left less would be too sharp for float64 to find the rows on it.
pub const LEAST_GAP: f64 = 5e-10;
/// A corner is narrowed once its gap is this share of the slack |g| |w|.
const GAP_SHARE: f64 = 0.03;
/// A fall in the objective that is this share of its terms' sizes is rounding, in float64.
pub const OBJECTIVE_ROUNDING: f64 = 1e-13;
/// The least curvature must exceed the gradient's rounding this many times for Newton's step to mean anything.
const TRUST: f64 = 1e4;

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

    /// This is an estimate, not a proved bound.
    pub fn of_gradient_norm(&self, fit: &Fit, objective: f64) -> f64 {
        let largest_weight = fit.weighting.own[0].max(fit.weighting.own[1]);
        2.0 * self.epsilon * largest_weight.max((self.width as f64).sqrt() * objective.abs() / 2.0)
    }

    /// The most that the true gradient's norm can be.
    pub fn gradient_bound(&self, fit: &Fit, report: &Report) -> f64 {
        report.gradient_norm + self.of_gradient_norm(fit, report.objective)
    }
}

/// What to do with a rounded corner.
#[derive(Debug, PartialEq)]
pub enum Corner {
    Descend,
    Narrow,
    Converged,
}

/// When descent stops, for one group's fits.
#[derive(Clone, Copy)]
pub struct Descent {
    tol: f64,
    precision: Precision,
    /// Drawn features hide no flat directions. On a table, stopping is only a proposal that `finish` examines.
    drawn: bool,
    least_variance: f64,
    /// The least of the weights' penalties, for l2 = 1: of all weights, and of those that have one.
    least_penalty: f64,
    least_positive_penalty: f64,
}

impl Descent {
    pub fn new(problem: &Problem, group: &Group, precision: Precision) -> Self {
        let penalties = problem.penalties(group);
        let least = |above: f64| penalties.iter().copied().filter(|&penalty| penalty > above).fold(f64::MAX, f64::min);
        Self {
            tol: problem.settings.tol,
            precision,
            drawn: problem.source().is_some(),
            least_variance: problem.least_variance(),
            least_penalty: least(-1.0),
            least_positive_penalty: least(0.0),
        }
    }

    pub fn is_flat(&self, report: &Report) -> bool {
        report.gradient_max + self.precision.of_gradient_entry(report) <= self.tol
    }

    /// For a smooth loss. `curvature_met` is the least along any step so far.
    pub fn has_converged(&self, fit: &Fit, report: &Report, curvature_met: f64) -> bool {
        if !self.is_flat(report) {
            return false;
        }
        let mut curvature = fit.curvature() * self.least_variance + fit.l2 * self.least_penalty;
        if !self.drawn || !fit.is_convex() {
            let hidden = HIDDEN_SHARE * curvature_met * (curvature_met / fit.curvature()).min(1.0);
            curvature = curvature.min(hidden + fit.l2 * self.least_penalty);
        }
        // With every margin positive such a loss is all but flat, and only the penalty holds w.
        let levels_off = fit.loss.traits().kind == Kind::Vanishing || fit.l2 > 0.0;
        if levels_off && report.least_margin > 0.0 && !fit.weighting.is_two_sided() {
            curvature = curvature.min(fit.l2 * self.least_positive_penalty);
        }
        let (norm, (rate, [least, most])) = (report.weight_norm, VALLEY);
        let lighter_class = fit.weighting.own[0].min(fit.weighting.own[1]).min(1.0);
        let in_valley =
            self.drawn && report.gradient_norm * norm * norm > lighter_class * (rate * norm).clamp(least, most);
        !in_valley
            && report.gradient_norm + self.precision.of_gradient_entry(report)
                < RELATIVE_ERROR * self.tol * curvature * norm
    }

    /// The exact objective is within the gap plus g . (w - w*) of its minimum. That product is estimated from
    /// the slack |g| |w|, and two directions line up less well the more dimensions there are.
    pub fn corner(&self, report: &Report) -> Corner {
        let allowed = report.objective.abs() * CORNER_ERROR.0 * self.tol;
        let slack = report.gradient_norm * report.weight_norm.max(1.0) / self.least_variance.sqrt();
        let alignment = (1.5 / (self.precision.width as f64).sqrt()).max(0.1);
        if report.gap + alignment * slack <= allowed {
            Corner::Converged
        } else if GAP_SHARE * slack <= report.gap && report.gap > allowed / 2.0 {
            Corner::Narrow
        } else {
            Corner::Descend
        }
    }
}

/// At the minimum of a rounded objective, the exact one is within the gap of its own.
pub fn is_gap_closed(gap: f64, objective: f64, tol: f64) -> bool {
    gap <= (CORNER_ERROR.1 * tol * objective.abs()).max(LEAST_GAP)
}

/// What one step of Newton's method says of its starting point.
#[derive(Clone, Copy)]
pub struct NewtonStep {
    /// The most that the full step moves any margin.
    pub largest_shift: f64,
    /// The fall in the objective that its slope promises.
    pub decrement: f64,
    /// The sums of the sizes of the objective's terms, and of their slopes times the root of the width.
    pub objective_size: f64,
    pub gradient_size: f64,
    /// The Hessian's, or zero unless it is positive definite.
    pub least_curvature: f64,
    /// The largest share by which a row's curvature has changed since the Hessian was made.
    pub drift: f64,
}

impl NewtonStep {
    /// Whether it moves no margin by more than `settled`, which leaves an error of about the square of that.
    pub fn is_still(&self, settled: f64) -> bool {
        self.largest_shift * self.drift.max(settled) <= settled * settled
    }

    /// Whether the objective has reached its infimum, to rounding. The weights may still be running away.
    pub fn is_spent(&self) -> bool {
        self.decrement <= OBJECTIVE_ROUNDING * self.objective_size
    }

    /// A still step under a positive definite Hessian. Saddles, plateaus and runaway weights all fail this.
    pub fn proves_a_minimum(&self, settled: f64) -> bool {
        self.is_still(settled) && self.least_curvature > TRUST * f64::EPSILON * self.gradient_size
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Loss;

    fn descent(drawn: bool) -> Descent {
        let precision = Precision { epsilon: 1e-7, floor: 0.0, width: 9 };
        Descent { tol: 1e-5, precision, drawn, least_variance: 1.0, least_penalty: 0.0, least_positive_penalty: 1.0 }
    }

    fn report(gradient: f64, weight_norm: f64) -> Report {
        let (gradient_max, gradient_norm) = (gradient, gradient);
        Report { objective: 0.5, gradient_max, gradient_norm, weight_norm, least_margin: -1.0, ..Report::default() }
    }

    #[test]
    fn a_small_gradient_is_not_enough() {
        let fit = Fit::plain(Loss::Logistic, 0.0);
        let stops = |drawn, report, met| descent(drawn).has_converged(&fit, &report, met);
        assert!(stops(true, report(9e-6, 2.0), 0.1) && stops(false, report(9e-6, 2.0), 0.2));
        assert!(!stops(true, report(1.1e-5, 2.0), 0.1));
        assert!(!stops(true, report(9e-6, 1e-3), 0.1), "tiny weights");
        assert!(!stops(true, report(9e-6, 100.0), 0.1), "the valley near separation");
        assert!(!stops(false, report(9e-6, 2.0), 1e-4), "a flat direction");
        assert!(!stops(true, Report { least_margin: 0.1, ..report(1e-9, 2.0) }, 0.1), "separated rows");
    }

    #[test]
    fn a_corner_is_narrowed_only_once_its_gap_is_the_larger_error() {
        let corner = |gap, gradient| descent(true).corner(&Report { gap, ..report(gradient, 1.0) });
        assert_eq!(
            [corner(1e-2, 1.0), corner(1e-2, 1e-2), corner(1e-4, 1e-4)],
            [Corner::Descend, Corner::Narrow, Corner::Converged]
        );
    }

    #[test]
    fn only_a_still_step_under_a_definite_hessian_proves_a_minimum() {
        let step = NewtonStep {
            largest_shift: 1e-4,
            decrement: 1e-15,
            objective_size: 1.0,
            gradient_size: 1.0,
            least_curvature: 1e-3,
            drift: 0.0,
        };
        assert!(step.proves_a_minimum(1e-3));
        let runaway = NewtonStep { largest_shift: 1.0, ..step };
        assert!(runaway.is_spent() && !runaway.proves_a_minimum(1e-3));
        assert!(!NewtonStep { least_curvature: 0.0, ..step }.proves_a_minimum(1e-3), "a saddle");
        assert!(!NewtonStep { least_curvature: 1e-14, ..step }.proves_a_minimum(1e-3), "a plateau");
    }
}
