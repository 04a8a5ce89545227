//! One fit's way through the rounds: descent, then any narrowing of a corner or proof of existence.
//!
//! A fit ends only at a point that is no higher than its base. One that no rule settles stays `Unfinished`.

use super::armijo::Search;
use super::convergence::{Corner, Descent, Precision};
use super::existence::{self, Tilt};
use super::{Fit, Group, Order, Outcome, Problem, Report, Status, Verdict, unboundedness};
use crate::model::Loss;
use crate::model::loss::Kind;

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
pub struct Rules<'a> {
    problem: &'a Problem,
    precision: Precision,
    descent: Descent,
    tilt: Tilt,
}

impl<'a> Rules<'a> {
    pub fn new(problem: &'a Problem, group: &Group, precision: Precision) -> Self {
        Self {
            problem,
            precision,
            descent: Descent::new(problem, group, precision),
            tilt: Tilt::new(problem, precision),
        }
    }

    fn most_rounds(&self, fit: &Fit) -> u32 {
        let cost = if fit.loss.traits().kind == Kind::Cornered { CORNER_COST } else { 1 };
        let (most, to_newton) = (self.problem.settings.max_rounds, cost * (NEWTON_ROUNDS + self.problem.width as u32));
        if self.problem.source().is_none() && fit.is_convex() { most.min(to_newton) } else { most }
    }
}

#[derive(Clone, Copy, Debug)]
enum Stage {
    Descending,
    /// Evaluating the last point once more, and then ending like this.
    Ending(Status),
    /// Descending on a tilted loss, until this round at the latest.
    Certifying {
        last_round: u32,
        tilts: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Course {
    search: Search,
    stage: Stage,
    /// The tilt, or the corner's width.
    pub knob: f64,
    pub outcome: Outcome,
    /// These two are at its weights.
    pub least_margin: f64,
    /// On the gradient's norm, if its entries are within the tolerance.
    pub gradient_bound: Option<f64>,
}

impl Course {
    pub fn new(loss: Loss) -> Self {
        Self {
            search: Search::START,
            stage: Stage::Descending,
            knob: if loss.traits().kind == Kind::Cornered { FIRST_WIDTH } else { 0.0 },
            outcome: Outcome::new(Status::Unfinished, f64::NAN, 0),
            least_margin: f64::NAN,
            gradient_bound: None,
        }
    }

    /// Whether its weights are the copy that the backend kept, not its last point.
    pub fn was_kept(&self) -> bool {
        matches!(self.stage, Stage::Certifying { .. })
    }

    /// The order that follows `last`, given its report. `None` retires the fit.
    pub fn next(&mut self, last: Order, report: &Report, fit: &Fit, rules: &Rules) -> Option<Order> {
        self.outcome.rounds += 1;
        match self.stage {
            Stage::Descending => self.descend(last, report, fit, rules),
            Stage::Ending(status) => self.end(status, report.objective),
            Stage::Certifying { last_round, tilts } => self.certify(last, report, fit, rules, last_round, tilts),
        }
    }

    fn descend(&mut self, last: Order, report: &Report, fit: &Fit, rules: &Rules) -> Option<Order> {
        self.search.note_curvature(last, report);
        let (accepted, Precision { epsilon, width, .. }) = (self.search.is_no_higher(report), rules.precision);
        if accepted {
            (self.outcome.objective, self.least_margin) = (report.objective, report.least_margin);
            self.gradient_bound = rules.descent.is_flat(report).then(|| rules.precision.gradient_bound(fit, report));
            if unboundedness::by_report(fit, report, epsilon) {
                return self.end(Status::Unbounded, f64::NEG_INFINITY);
            }
            if let Some(status) = existence::by_separation(fit, report.least_margin, report.weight_norm, width, epsilon)
            {
                self.outcome.costless = status == Status::Converged;
                return self.end(status, 0.0);
            }
            match fit.loss.traits().kind {
                Kind::Linear if fit.l2 > 0.0 => return self.end(Status::Converged, report.objective),
                Kind::Linear => return self.end(Status::Unbounded, report.objective),
                Kind::Cornered => match rules.descent.corner(fit, report) {
                    Corner::Doubtful => return self.end(Status::Unfinished, report.objective),
                    Corner::Converged => {
                        // The objective is read off with the corner sharp.
                        self.stage = Stage::Ending(Status::Converged);
                        return Some(Order { verdict: Verdict::Stay, amount: 0.0, ..last });
                    }
                    Corner::Narrow if self.knob > LAST_WIDTH => {
                        return Some(self.turn(last, Verdict::Stay, self.knob / NARROWING));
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
        let goes_on = !lost_in_rounding && self.outcome.rounds < rules.most_rounds(fit);
        goes_on.then(|| self.search.next(last, report, fit, rules.problem)).flatten().or_else(|| {
            // A step of zero takes a rejected point back to its base.
            (self.outcome.stalled, self.stage) = (true, Stage::Ending(Status::Unfinished));
            (!accepted && last.steps()).then_some(Order { verdict: Verdict::Retry, amount: 0.0, ..last })
        })
    }

    fn end(&mut self, status: Status, objective: f64) -> Option<Order> {
        (self.outcome.status, self.outcome.objective) = (status, objective);
        None
    }

    fn end_or_certify(&mut self, last: Order, report: &Report, fit: &Fit, rules: &Rules) -> Option<Order> {
        if !(rules.problem.certify && fit.can_separate() && fit.is_convex()) {
            return self.end(Status::Converged, report.objective);
        }
        Some(self.tilt(last, Verdict::Keep, rules.tilt.first(fit, report)?, 1))
    }

    /// Sets the knob, which gives the search a new objective. The past moves stay.
    fn turn(&mut self, last: Order, verdict: Verdict, knob: f64) -> Order {
        (self.search, self.knob) = (Search::START, knob);
        Order { verdict, amount: knob as f32, ..last }
    }

    fn tilt(&mut self, last: Order, verdict: Verdict, tilt: f64, tilts: u32) -> Order {
        let rounds = self.outcome.rounds;
        self.stage = Stage::Certifying { last_round: rounds + TILT_ROUNDS.max(rounds / tilts), tilts };
        self.turn(last, verdict, tilt)
    }

    fn certify(
        &mut self,
        last: Order,
        report: &Report,
        fit: &Fit,
        rules: &Rules,
        last_round: u32,
        tilts: u32,
    ) -> Option<Order> {
        if rules.tilt.certifies(fit, report, self.knob) {
            return self.end(Status::Converged, self.outcome.objective);
        }
        // Below zero the tilted loss has no minimum.
        let hopeful = report.objective >= 0.0 && self.outcome.rounds < last_round;
        hopeful.then(|| self.search.next(last, report, fit, rules.problem)).flatten().or_else(|| {
            let smaller = rules.tilt.usable(fit, self.outcome.objective, self.knob / TILT_SHRINKING);
            Some(self.tilt(last, Verdict::Restore, smaller.filter(|_| tilts < TILTS)?, tilts + 1))
        })
    }
}
