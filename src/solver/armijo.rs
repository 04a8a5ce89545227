//! Armijo's backtracking line search, which takes one decision in each round.
//!
//! A step t along a direction p is accepted if f(w + t p) <= f(w) + c t g . p, with c = `SUFFICIENT_DECREASE`.
//! Near the minimum float32 cannot resolve that difference, and the slopes at both ends judge the step instead.

use super::{Action, Method, Problem, Report, StepRequest};
use crate::objective::FitObjective;

/// The share of the predicted decrease that a step must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;
/// Objectives closer than this differ by float32 noise, so slopes judge the step instead.
const OBJECTIVE_NOISE: f64 = 1e-6;
/// On a parabola, a step whose slope has not turned by more than this has gone down.
const SLOPE_REVERSAL: f64 = 0.8;
/// Gradient descent has no curvature to size its steps, so it lengthens each good one.
const GROWTH: f64 = 1.5;
/// Rounds with no lower objective and no smaller gradient, after which rounding has taken over.
const PATIENCE: u32 = 40;

/// One fit's line search.
#[derive(Clone, Copy, Debug)]
pub struct LineSearch {
    base_objective: f64,
    base_gradient: f64,
    /// The smallest curvature seen along any step: an upper bound on the Hessian's least eigenvalue.
    pub least_curvature: f64,
    /// The objective when it last fell by more than noise.
    milestone: f64,
    least_gradient: f64,
    idle_rounds: u32,
}

impl LineSearch {
    pub const START: Self = Self {
        base_objective: f64::INFINITY,
        base_gradient: 0.0,
        least_curvature: f64::INFINITY,
        milestone: f64::INFINITY,
        least_gradient: f64::INFINITY,
        idle_rounds: 0,
    };

    /// Along a direction p, the Hessian has an eigenvalue of at most |g|^2 p'Hp / (g . p)^2.
    pub fn note_curvature(&mut self, last: StepRequest, report: &Report) {
        let Some(step) = last.step() else { return };
        let along = (report.slope - report.base_slope) / f64::from(step);
        if along > 0.0 {
            self.least_curvature = self.least_curvature.min(along * (self.base_gradient / report.base_slope).powi(2));
        }
    }

    /// The request that follows `last`, given its report, or `None` when the search has stalled.
    #[inline(always)]
    pub fn next(
        &mut self,
        last: StepRequest,
        report: &Report,
        fit: &FitObjective,
        problem: &Problem,
    ) -> Option<StepRequest> {
        self.idle_rounds += 1;
        if let Some(step) = last.step() {
            return self.judge(step.into(), report, problem.settings.method).map(|action| last.then(action));
        }
        self.rebase(report);
        Some(last.then(Action::Begin { step: first_step(report, fit, problem) as f32 }))
    }

    #[inline(always)]
    fn judge(&mut self, step: f64, report: &Report, method: Method) -> Option<Action> {
        let descends = report.base_slope < 0.0;
        if !descends || self.idle_rounds > PATIENCE {
            return None;
        }
        if self.accepts(step, report) {
            self.rebase(report);
            // Where the slope has not eased, the move teaches L-BFGS nothing, and it would creep on at the same pace.
            let step = match method {
                Method::Gd => step * GROWTH,
                Method::Lbfgs if report.slope <= report.base_slope => 2.0 * step,
                Method::Lbfgs => 1.0,
            };
            return Some(Action::Accept { step: step as f32 });
        }
        let secant = report.base_slope / (report.base_slope - report.slope);
        let shrink = if secant.is_nan() { 0.1 } else { secant.clamp(0.1, 0.5) };
        Some(Action::Retry { step: (step * shrink) as f32 })
    }

    /// Whether the point is no higher than the base. A flat spot on a hill is no minimum.
    pub fn is_no_higher(&self, report: &Report) -> bool {
        report.objective <= self.base_objective + noise(self.base_objective)
    }

    fn accepts(&self, step: f64, report: &Report) -> bool {
        let rise = report.objective - self.base_objective;
        if rise.abs() <= noise(self.base_objective) {
            report.slope <= -SLOPE_REVERSAL * report.base_slope
        } else {
            rise <= SUFFICIENT_DECREASE * step * report.base_slope
        }
    }

    fn rebase(&mut self, report: &Report) {
        (self.base_objective, self.base_gradient) = (report.objective, report.gradient_norm);
        if report.objective < self.milestone - noise(report.objective) {
            (self.milestone, self.least_gradient) = (report.objective, f64::INFINITY);
        }
        if report.gradient_norm < self.least_gradient {
            (self.least_gradient, self.idle_rounds) = (report.gradient_norm, 0);
        }
    }
}

fn noise(objective: f64) -> f64 {
    OBJECTIVE_NOISE * objective.abs().max(1.0)
}

/// The first step's length. A fit of the log-odds steps from zero to the linear discriminant 2m / (1 - |m|^2), where m
/// = mean(y x) is -2 times the gradient.
fn first_step(report: &Report, fit: &FitObjective, problem: &Problem) -> f64 {
    if !fit.loss.fits_log_odds() || report.weight_norm > 0.0 {
        return 1.0;
    }
    // A table is white. Drawn features are so only on average, and chance adds d / n to |m|^2.
    let by_chance = problem.source().map_or(0.0, |source| source.d as f64 / source.n as f64);
    let at_zero = fit.curvature();
    let at_minimum = at_zero * (1.0 + by_chance - (report.gradient_norm / (2.0 * at_zero)).powi(2)).max(0.05);
    (at_zero + fit.l2) / (at_minimum + fit.l2)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The action after a unit step from an objective of 0.5 with slope -1e-7.
    fn judge(objective: f64, slope: f64) -> Action {
        let mut search = LineSearch { base_objective: 0.5, ..LineSearch::START };
        let report = Report { objective, slope, base_slope: -1e-7, ..Report::default() };
        search.judge(1.0, &report, Method::Lbfgs).unwrap()
    }

    #[test]
    fn slopes_overrule_objectives_within_noise() {
        assert_eq!(judge(0.5 + 5e-7, 1e-8), Action::Accept { step: 1.0 });
        assert_eq!(judge(0.5 - 5e-7, 3e-7), Action::Retry { step: 0.25 });
    }

    #[test]
    fn objectives_decide_beyond_noise() {
        assert_eq!(judge(0.4, 1.0), Action::Accept { step: 1.0 });
        assert!(matches!(judge(0.6, -1.0), Action::Retry { .. }));
        assert_eq!(judge(f64::NAN, f64::NAN), Action::Retry { step: 0.1 });
    }
}
