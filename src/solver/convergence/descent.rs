//! When descent stops.

use super::Precision;
use crate::objective::FitObjective;
use crate::solver::{Group, Problem, Report};

/// The relative error allowed in w, in units of `tol`, where the gradient's size alone would allow more.
const RELATIVE_ERROR: f64 = 100.0;
/// Near separation the curvature along w falls like |w|^-3, so |g| |w|^2 is about w's relative error.
/// It is held below this times |w|, since float32 cannot make the gradient of long weights any smaller.
const VALLEY_ERROR: f64 = 5e-5;
/// The least and the most that the bound of `VALLEY_ERROR` times |w| may be.
const VALLEY_ERROR_RANGE: [f64; 2] = [5e-4, 4e-3];
/// The relative error allowed in an objective with a kink, in units of `tol`.
const KINK_ERROR: f64 = 70.0;
/// Descent sees only some directions. If the least curvature along them is c, and the loss's typical one k, a table's
/// least is taken to be this times c^2 / k. Descent then gets close enough for `enclosure` to prove most fits.
const HIDDEN_SHARE: f64 = 0.125;
/// A lower bound on the curvature is multiplied by this, since the worst case is seldom met.
const LENIENCE: f64 = 10.0;
/// A kink is narrowed once its gap is this share of the slack |g| |w|.
const GAP_SHARE: f64 = 0.03;

/// What to do with a rounded kink.
#[derive(Debug, PartialEq)]
pub enum KinkStep {
    Descend,
    Narrow,
    Converged,
    /// The error estimate is within the tolerance, but the minimiser may lie much further out than it supposes.
    Doubtful,
}

/// When descent stops, for one group's fits.
#[derive(Clone, Copy)]
pub struct Descent {
    tol: f64,
    precision: Precision,
    /// Drawn features hide no flat directions. On a table, stopping is only a proposal that `finish` examines.
    drawn: bool,
    least_variance: f64,
    /// n / d: the number of rows with any weight, over the number of weights.
    aspect: f64,
    intercept: bool,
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
            aspect: problem.present_rows(group) as f64 / problem.width as f64,
            intercept: problem.intercept,
            least_penalty: least(-1.0),
            least_positive_penalty: least(0.0),
        }
    }

    /// About the least curvature along any direction that descent from zero can take, if every row had the typical one.
    fn least_curvature(&self, fit: &FitObjective) -> f64 {
        // Drawn rows are white only on average. The edge of their spectrum is Marchenko and Pastur's.
        let edge = if self.drawn { (LENIENCE * (1.0 - self.aspect.recip().sqrt()).powi(2)).min(1.0) } else { 1.0 };
        let of_rows = fit.curvature() * self.least_variance * edge;
        // With more weights than rows the intercept can be traded for weights, and only their penalty resists.
        let trades = self.drawn && self.intercept && self.aspect < 1.0;
        if trades {
            (of_rows + fit.l2).min(LENIENCE * fit.l2 * self.aspect)
        } else {
            of_rows + fit.l2 * self.least_penalty
        }
    }

    #[inline]
    pub fn is_flat(&self, report: &Report) -> bool {
        report.gradient_max + self.precision.of_gradient_entry(report) <= self.tol
    }

    /// Whether `has_converged` goes by the curvature that descent has met.
    #[inline]
    pub fn needs_curvature(&self, fit: &FitObjective) -> bool {
        !self.drawn || !fit.is_convex()
    }

    /// Whether a fit of a smooth loss has converged. `curvature_met` is the least curvature along any step so far.
    #[inline]
    pub fn has_converged(&self, fit: &FitObjective, report: &Report, curvature_met: f64) -> bool {
        if !self.is_flat(report) {
            return false;
        }
        let mut curvature = self.least_curvature(fit);
        if self.needs_curvature(fit) {
            let hidden = HIDDEN_SHARE * curvature_met * (curvature_met / fit.curvature()).min(1.0);
            curvature = curvature.min(hidden + fit.l2 * self.least_penalty);
        }
        // Where every margin is positive, a loss that levels off is all but flat, and only the penalty holds w.
        let levels_off = fit.loss.vanishes() || fit.l2 > 0.0;
        if levels_off && report.least_margin > 0.0 && !fit.weighting.is_two_sided() {
            curvature = curvature.min(fit.l2 * self.least_positive_penalty);
        }
        let (norm, [least, most]) = (report.weight_norm, VALLEY_ERROR_RANGE);
        let lighter_class = fit.weighting.own[0].min(fit.weighting.own[1]).min(1.0);
        let in_valley =
            self.drawn && report.gradient_norm * norm * norm > lighter_class * (VALLEY_ERROR * norm).clamp(least, most);
        !in_valley
            && report.gradient_norm + self.precision.of_gradient_entry(report)
                < RELATIVE_ERROR * self.tol * curvature * norm
    }

    /// The exact objective is within the gap plus g . (w - w*) of its minimum. That product is estimated from
    /// the slack |g| |w|, and two directions line up less well the more dimensions there are.
    pub fn kink(&self, fit: &FitObjective, report: &Report) -> KinkStep {
        let allowed = report.objective.abs() * KINK_ERROR * self.tol;
        let stiffness = (self.least_curvature(fit) / fit.curvature()).min(self.least_variance);
        let slack = report.gradient_norm * report.weight_norm.max(1.0) / stiffness.sqrt();
        let alignment = (1.5 / (self.precision.width as f64).sqrt()).max(0.1);
        if report.gap + alignment * slack <= allowed {
            // If d + 1 rows could account for the whole loss, a far longer vector may separate them.
            let (rows, heavier) =
                (self.aspect * self.precision.width as f64, fit.weighting.own[0].max(fit.weighting.own[1]));
            let is_on_few_rows = report.objective * rows <= heavier * (self.precision.width + 1) as f64;
            let is_held_by_the_penalty = report.gradient_norm.powi(2) <= 2.0 * fit.l2 * allowed;
            if is_on_few_rows && !is_held_by_the_penalty { KinkStep::Doubtful } else { KinkStep::Converged }
        } else if GAP_SHARE * slack <= report.gap && report.gap > allowed / 2.0 {
            KinkStep::Narrow
        } else {
            KinkStep::Descend
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objective::Loss;

    fn descent(drawn: bool) -> Descent {
        let precision = Precision { epsilon: 1e-7, floor: 0.0, width: 9 };
        Descent {
            tol: 1e-5,
            precision,
            drawn,
            least_variance: 1.0,
            aspect: 40.0,
            intercept: true,
            least_penalty: 0.0,
            least_positive_penalty: 1.0,
        }
    }

    fn report(gradient: f64, weight_norm: f64) -> Report {
        let (gradient_max, gradient_norm) = (gradient, gradient);
        Report { objective: 0.5, gradient_max, gradient_norm, weight_norm, least_margin: -1.0, ..Report::default() }
    }

    #[test]
    fn a_small_gradient_is_not_enough() {
        let fit = FitObjective::plain(Loss::Logistic, 0.0);
        let stops = |drawn, report, met| descent(drawn).has_converged(&fit, &report, met);
        assert!(stops(true, report(9e-6, 2.0), 0.1) && stops(false, report(9e-6, 2.0), 0.2));
        assert!(!stops(true, report(1.1e-5, 2.0), 0.1));
        assert!(!stops(true, report(9e-6, 1e-3), 0.1), "tiny weights");
        assert!(!stops(true, report(9e-6, 100.0), 0.1), "the valley near separation");
        assert!(!stops(false, report(9e-6, 2.0), 1e-4), "a flat direction");
        assert!(!stops(true, Report { least_margin: 0.1, ..report(1e-9, 2.0) }, 0.1), "separated rows");
    }

    #[test]
    fn few_rows_for_the_width_leave_flat_directions() {
        let stops = |aspect, l2| {
            Descent { aspect, ..descent(true) }.has_converged(
                &FitObjective::plain(Loss::Square, l2),
                &report(9e-6, 2.0),
                1.0,
            )
        };
        assert!(stops(2.0, 0.0) && stops(0.5, 0.01));
        assert!(!stops(1.02, 0.0) && !stops(0.5, 1e-6));
        let near_separation =
            Descent { aspect: 2.0, ..descent(true) }.kink(&FitObjective::plain(Loss::Hinge, 0.0), &report(1e-5, 1.0));
        assert_eq!(near_separation, KinkStep::Doubtful);
    }

    #[test]
    fn a_kink_is_narrowed_only_once_its_gap_is_the_larger_error() {
        let kink = |gap, gradient| {
            descent(true).kink(&FitObjective::plain(Loss::Hinge, 0.0), &Report { gap, ..report(gradient, 1.0) })
        };
        assert_eq!(
            [kink(1e-2, 1.0), kink(1e-2, 1e-2), kink(1e-4, 1e-4)],
            [KinkStep::Descend, KinkStep::Narrow, KinkStep::Converged]
        );
    }
}
