//! One fit's way through the rounds: descent, then any narrowing of a corner or proof of existence.
//!
//! A fit ends only at a point that is no higher than its base. One that no rule settles stays `Unfinished`.

use super::armijo::Search;
use super::convergence::{Corner, Descent, Precision};
use super::existence::{self, Tilt};
use super::{Action, FitResult, Group, Problem, Report, Status, StepRequest, unboundedness};
use crate::objective::loss::Kind;
use crate::objective::{FitObjective, Loss};

pub const FIRST_WIDTH: f64 = 0.25;
const NARROWING: f64 = 4.0;
/// Float32 margins cannot resolve a narrower corner.
const LAST_WIDTH: f64 = 1e-7;
/// A tilt that takes longer than this, and than the descent did, is too large or lost in rounding.
const TILT_ROUNDS: u32 = 60;
const TILTS: u32 = 4;
const TILT_SHRINKING: f64 = 5.0;
/// Newton's method settles a table's convex fit for about the cost of this many rounds, and one more for each column.
const NEWTON_ROUNDS: u32 = 60;
/// A fit with a corner costs this many times as much.
const CORNER_COST: u32 = 3;

/// The rules for one group's fits, on one backend.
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
            tilt: Tilt::new(problem, precision),
        }
    }

    fn most_rounds(&self, fit: &FitObjective) -> u32 {
        let cost = if fit.loss.traits().kind == Kind::Cornered { CORNER_COST } else { 1 };
        let (most, to_newton) = (self.problem.settings.max_rounds, cost * (NEWTON_ROUNDS + self.problem.width as u32));
        if self.problem.source().is_none() && fit.is_convex() { most.min(to_newton) } else { most }
    }
}

#[derive(Clone, Copy, Debug)]
enum Phase {
    Descending,
    /// Evaluating the last point once more, and then termination like this.
    Ending(Status),
    /// Descending on a tilted loss, until this round at the latest.
    Certifying {
        last_round: u32,
        tilts: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct FitState {
    search: Search,
    phase: Phase,
    /// The tilt, or the corner's width.
    pub knob: f64,
    pub result: FitResult,
    /// These two are at its weights.
    pub least_margin: f64,
    /// On the gradient's norm, if its entries are within the tolerance.
    pub gradient_bound: Option<f64>,
}

impl FitState {
    pub fn new(loss: Loss) -> Self {
        Self {
            search: Search::START,
            phase: Phase::Descending,
            knob: if loss.traits().kind == Kind::Cornered { FIRST_WIDTH } else { 0.0 },
            result: FitResult::new(Status::Unfinished, f64::NAN, 0),
            least_margin: f64::NAN,
            gradient_bound: None,
        }
    }

    /// Whether its weights are the copy that the backend kept, not its last point.
    pub fn was_kept(&self) -> bool {
        matches!(self.phase, Phase::Certifying { .. })
    }

    /// The request that follows `last`, given its report. `None` retires the fit.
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
            Phase::Certifying { last_round, tilts } => self.certify(last, report, fit, rules, last_round, tilts),
        }
    }

    fn descend(
        &mut self,
        last: StepRequest,
        report: &Report,
        fit: &FitObjective,
        rules: &StoppingRules,
    ) -> Option<StepRequest> {
        self.search.note_curvature(last, report);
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
            match fit.loss.traits().kind {
                Kind::Linear if fit.l2 > 0.0 => return self.end(Status::Converged, report.objective),
                Kind::Linear => return self.end(Status::Unbounded, report.objective),
                Kind::Cornered => match rules.descent.corner(fit, report) {
                    Corner::Doubtful => return self.end(Status::Unfinished, report.objective),
                    Corner::Converged => {
                        // The objective is read off with the corner sharp.
                        self.phase = Phase::Ending(Status::Converged);
                        return Some(StepRequest { action: Action::Stay, amount: 0.0, ..last });
                    }
                    Corner::Narrow if self.knob > LAST_WIDTH => {
                        return Some(self.turn(last, Action::Stay, self.knob / NARROWING));
                    }
                    _ => {}
                },
                _ if rules.descent.has_converged(fit, report, self.search.least_curvature) => {
                    return self.end_or_certify(last, report, fit, rules);
                }
                _ => {}
            }
        }
        let lost_in_rounding = accepted && report.gradient_max <= rules.precision.of_gradient_entry(report);
        let goes_on = !lost_in_rounding && self.result.rounds < rules.most_rounds(fit);
        goes_on.then(|| self.search.next(last, report, fit, rules.problem)).flatten().or_else(|| {
            // A step of zero takes a rejected point back to its base.
            (self.result.stalled, self.phase) = (true, Phase::Ending(Status::Unfinished));
            (!accepted && last.steps()).then_some(StepRequest { action: Action::Retry, amount: 0.0, ..last })
        })
    }

    fn end(&mut self, status: Status, objective: f64) -> Option<StepRequest> {
        (self.result.status, self.result.objective) = (status, objective);
        None
    }

    fn end_or_certify(
        &mut self,
        last: StepRequest,
        report: &Report,
        fit: &FitObjective,
        rules: &StoppingRules,
    ) -> Option<StepRequest> {
        if !(rules.problem.certify && fit.can_separate() && fit.is_convex()) {
            return self.end(Status::Converged, report.objective);
        }
        Some(self.tilt(last, Action::Keep, rules.tilt.first(fit, report)?, 1))
    }

    /// Sets the knob, which gives the search a new objective. The past moves stay.
    fn turn(&mut self, last: StepRequest, action: Action, knob: f64) -> StepRequest {
        (self.search, self.knob) = (Search::START, knob);
        StepRequest { action, amount: knob as f32, ..last }
    }

    fn tilt(&mut self, last: StepRequest, action: Action, tilt: f64, tilts: u32) -> StepRequest {
        let rounds = self.result.rounds;
        self.phase = Phase::Certifying { last_round: rounds + TILT_ROUNDS.max(rounds / tilts), tilts };
        self.turn(last, action, tilt)
    }

    fn certify(
        &mut self,
        last: StepRequest,
        report: &Report,
        fit: &FitObjective,
        rules: &StoppingRules,
        last_round: u32,
        tilts: u32,
    ) -> Option<StepRequest> {
        if rules.tilt.certifies(fit, report, self.knob) {
            return self.end(Status::Converged, self.result.objective);
        }
        // Below zero the tilted loss has no minimum.
        let hopeful = report.objective >= 0.0 && self.result.rounds < last_round;
        hopeful.then(|| self.search.next(last, report, fit, rules.problem)).flatten().or_else(|| {
            let smaller = rules.tilt.usable(fit, self.result.objective, self.knob / TILT_SHRINKING);
            Some(self.tilt(last, Action::Restore, smaller.filter(|_| tilts < TILTS)?, tilts + 1))
        })
    }
}
