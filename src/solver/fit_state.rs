//! One fit's progress through the rounds: descent, then any narrowing of a kink or proof of existence.
//!
//! A fit ends only at a point that is no higher than its last accepted one. If no rule settles it, it is left
//! `Unfinished`, and `finish` takes it over.

use super::armijo::LineSearch;
use super::convergence::{Descent, KinkStep, Precision};
use super::existence::{self, Tilt};
use super::{Action, FitResult, Group, Problem, Report, Status, StepRequest, unboundedness};
use crate::objective::{FitObjective, Loss};

/// The width over which a kink is rounded at first, and the factor by which that width then shrinks.
pub const FIRST_SMOOTHING: f64 = 0.25;
const NARROWING: f64 = 4.0;
/// Float32 margins cannot resolve a narrower kink.
const LAST_SMOOTHING: f64 = 1e-7;
/// A tilt that needs more rounds than this, and than descent took, is too large or is lost in rounding.
const TILT_ROUNDS: u32 = 60;
/// The most tilts that are tried, and the factor by which each is smaller than the last.
const TILTS: u32 = 4;
const TILT_SHRINKING: f64 = 5.0;
/// Newton's method settles a table's convex fit for about the cost of this many rounds, and one more for each column.
const NEWTON_ROUNDS: u32 = 60;
/// Settling a loss with a kink costs this many times as much.
const KINK_COST: u32 = 3;

/// The rules that end one group's fits on one backend.
pub struct StoppingRules<'a> {
    problem: &'a Problem,
    precision: Precision,
    descent: Descent,
    tilt: Tilt,
}

impl<'a> StoppingRules<'a> {
    pub fn new(problem: &'a Problem, group: &Group, precision: Precision) -> Self {
        Self {
            problem,
            precision,
            descent: Descent::new(problem, group, precision),
            tilt: Tilt::new(problem, group, precision),
        }
    }

    fn most_rounds(&self, fit: &FitObjective) -> u32 {
        let cost = if fit.loss.has_kink() { KINK_COST } else { 1 };
        let (most, to_newton) = (self.problem.settings.max_rounds, cost * (NEWTON_ROUNDS + self.problem.width as u32));
        if self.problem.source().is_none() && fit.is_convex() { most.min(to_newton) } else { most }
    }
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Descending,
    /// Evaluating the last point once more, and then ending with this status.
    Ending(Status),
    /// Descending on a tilted loss, to prove that a minimiser exists.
    Certifying(Attempt),
}

/// One try at a proof of existence.
#[derive(Clone, Copy, Debug)]
struct Attempt {
    /// From 1.
    number: u32,
    tilt: f64,
    last_round: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct FitState {
    search: LineSearch,
    phase: Phase,
    /// The width over which the loss's kink is rounded. Zero for a loss without one.
    pub smoothing: f64,
    pub result: FitResult,
    /// The least margin at the last accepted point.
    pub least_margin: f64,
    /// An upper bound on the gradient's norm there, if all its entries are within the tolerance.
    pub gradient_bound: Option<f64>,
}

impl FitState {
    pub fn new(loss: Loss) -> Self {
        Self {
            search: LineSearch::START,
            phase: Phase::Descending,
            smoothing: if loss.has_kink() { FIRST_SMOOTHING } else { 0.0 },
            result: FitResult::new(Status::Unfinished, f64::NAN, 0),
            least_margin: f64::NAN,
            gradient_bound: None,
        }
    }

    /// Whether the fit's weights are the copy that the backend saved before tilting, not its last point.
    pub fn was_saved(&self) -> bool {
        matches!(self.phase, Phase::Certifying(_))
    }

    /// The request that follows `last`, given the report on it. `None` ends the fit.
    #[inline(always)]
    pub fn next(
        &mut self,
        last: StepRequest,
        report: &Report,
        fit: &FitObjective,
        rules: &StoppingRules,
    ) -> Option<StepRequest> {
        self.result.rounds += 1;
        match self.phase {
            Phase::Descending => self.descend(last, report, fit, rules),
            Phase::Ending(status) => self.end(status, report.objective),
            Phase::Certifying(attempt) => self.certify(last, report, fit, rules, attempt),
        }
    }

    #[inline(always)]
    fn descend(
        &mut self,
        last: StepRequest,
        report: &Report,
        fit: &FitObjective,
        rules: &StoppingRules,
    ) -> Option<StepRequest> {
        if rules.descent.needs_curvature(fit) {
            self.search.note_curvature(last, report);
        }
        let (accepted, Precision { epsilon, width, .. }) = (self.search.is_no_higher(report), rules.precision);
        if accepted {
            (self.result.objective, self.least_margin) = (report.objective, report.least_margin);
            self.gradient_bound = rules.descent.is_flat(report).then(|| rules.precision.gradient_bound(fit, report));
            if unboundedness::by_report(fit, report, epsilon) {
                return self.end(Status::Unbounded, f64::NEG_INFINITY);
            }
            if let Some(status) = existence::by_separation(fit, report.least_margin, report.weight_norm, width, epsilon)
            {
                self.result.costless = status == Status::Converged;
                return self.end(status, 0.0);
            }
            if fit.loss.has_kink() {
                match rules.descent.kink(fit, report) {
                    KinkStep::Doubtful => return self.end(Status::Unfinished, report.objective),
                    KinkStep::Converged => {
                        // The objective that is reported is that of the exact loss.
                        self.phase = Phase::Ending(Status::Converged);
                        return Some(last.then(Action::Evaluate { smoothing: 0.0 }));
                    }
                    KinkStep::Narrow if self.smoothing > LAST_SMOOTHING => {
                        (self.search, self.smoothing) = (LineSearch::START, self.smoothing / NARROWING);
                        return Some(last.then(Action::Evaluate { smoothing: self.smoothing as f32 }));
                    }
                    _ => {}
                }
            } else if rules.descent.has_converged(fit, report, self.search.least_curvature) {
                if !(rules.problem.certify && fit.can_separate() && fit.is_convex()) {
                    return self.end(Status::Converged, report.objective);
                }
                let tilt = self.begin_attempt(1, rules.tilt.first(fit, report)?);
                return Some(last.then(Action::SaveAndTilt { tilt }));
            }
        }
        let lost_in_rounding = accepted && report.gradient_max <= rules.precision.of_gradient_entry(report);
        let goes_on = !lost_in_rounding && self.result.rounds < rules.most_rounds(fit);
        if goes_on && let Some(next) = self.search.next(last, report, fit, rules.problem) {
            return Some(next);
        }
        (self.result.stalled, self.phase) = (true, Phase::Ending(Status::Unfinished));
        // A step of zero takes a rejected point back to its base.
        (!accepted && last.step().is_some()).then_some(last.then(Action::Retry { step: 0.0 }))
    }

    fn end(&mut self, status: Status, objective: f64) -> Option<StepRequest> {
        (self.result.status, self.result.objective) = (status, objective);
        None
    }

    /// Returns the tilt to ask for. It changes the objective, so the line search restarts; L-BFGS's memory stays.
    fn begin_attempt(&mut self, number: u32, tilt: f64) -> f32 {
        let last_round = self.result.rounds + TILT_ROUNDS.max(self.result.rounds / number);
        (self.search, self.phase) = (LineSearch::START, Phase::Certifying(Attempt { number, tilt, last_round }));
        tilt as f32
    }

    #[inline(always)]
    fn certify(
        &mut self,
        last: StepRequest,
        report: &Report,
        fit: &FitObjective,
        rules: &StoppingRules,
        attempt: Attempt,
    ) -> Option<StepRequest> {
        if rules.tilt.certifies(fit, report, attempt.tilt) {
            return self.end(Status::Converged, self.result.objective);
        }
        // Once the tilted objective is negative, it is unbounded below.
        let hopeful = report.objective >= 0.0 && self.result.rounds < attempt.last_round;
        hopeful.then(|| self.search.next(last, report, fit, rules.problem)).flatten().or_else(|| {
            let smaller = rules.tilt.usable(fit, self.result.objective, attempt.tilt / TILT_SHRINKING);
            let tilt = self.begin_attempt(attempt.number + 1, smaller.filter(|_| attempt.number < TILTS)?);
            Some(last.then(Action::RestoreAndTilt { tilt }))
        })
    }
}
