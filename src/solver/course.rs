//! One fit's way through the rounds: descent, then any narrowing of a corner or proof of existence.

use super::armijo::Search;
use super::stopping::Rules;
use super::{Fit, Order, Report, Status, Verdict};
use crate::model::Loss;
use crate::model::loss::Kind;

const FIRST_WIDTH: f64 = 0.25;
/// Float32 margins cannot resolve a narrower corner.
const LAST_WIDTH: f64 = 1e-7;
/// A tilt that takes longer than this, and than the descent did, is too large or lost in rounding.
const TILT_ROUNDS: u32 = 60;
const TILTS: u32 = 4;

#[derive(Clone, Copy, Debug)]
enum Stage {
    Descending,
    /// Reading off the objective with its corner sharp.
    Measuring,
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
    /// A proof that there is no minimiser. Descent then goes on only to give the fit weights.
    pub known: Option<Status>,
    /// A single column separates some rows.
    pub partly_separated: bool,
    /// Its last point, made long enough, costs nothing.
    pub costless: bool,
    pub status: Status,
    pub rounds: u32,
    pub objective: f64,
    pub least_margin: f64,
}

impl Course {
    pub fn first_knob(loss: Loss) -> f64 {
        if loss.traits().kind == Kind::Cornered { FIRST_WIDTH } else { 0.0 }
    }

    pub fn new(loss: Loss) -> Self {
        Self {
            search: Search::START,
            stage: Stage::Descending,
            knob: Self::first_knob(loss),
            known: None,
            partly_separated: false,
            costless: false,
            status: Status::Unfinished,
            rounds: 0,
            objective: f64::NAN,
            least_margin: f64::NAN,
        }
    }

    /// Whether its weights are the copy that the backend kept, not its last point.
    pub fn was_kept(&self) -> bool {
        matches!(self.stage, Stage::Certifying { .. })
    }

    /// The order that follows `last`, given its report. `None` retires the fit.
    pub fn next(&mut self, last: Order, report: &Report, fit: &Fit, rules: &Rules) -> Option<Order> {
        self.rounds += 1;
        if let Stage::Certifying { last_round, tilts } = self.stage {
            return self.certify(last, report, fit, rules, last_round, tilts);
        }
        (self.objective, self.least_margin) = (report.objective, report.least_margin);
        self.costless = fit.can_cost_nothing() && report.least_margin > 0.5;
        if matches!(self.stage, Stage::Measuring) {
            return self.end(Status::Converged);
        }
        if rules.falls_for_ever(fit, report) {
            self.objective = f64::NEG_INFINITY;
            return self.end(Status::Unbounded);
        }
        if fit.can_separate() && rules.separates(report) {
            // The first vector that separates is a poor classifier, and on a table it will be scored as one.
            if rules.problem.source().is_some() {
                return self.end(Status::Separable);
            }
            self.known = Some(Status::Separable);
        }
        let kind = fit.loss.traits().kind;
        if kind == Kind::Linear {
            return self.end(if fit.l2 > 0.0 { Status::Converged } else { Status::Unbounded });
        }
        self.search.note_curvature(last, report);
        if self.search.is_level_with(report) {
            if let Some(status) = self.known.filter(|_| rules.is_flat(report)) {
                return self.end(status);
            }
            if kind == Kind::Cornered {
                if let Some(order) = self.narrow(last, report, rules) {
                    return Some(order);
                }
            } else if self.known.is_none()
                && rules.has_converged(fit, report, self.search.least_curvature, self.partly_separated)
            {
                if !(rules.problem.certify && fit.can_separate() && fit.loss == Loss::Logistic) {
                    return self.end(Status::Converged);
                }
                return Some(self.tilt(last, Verdict::Keep, rules.first_tilt(fit, report)?, 1));
            }
        }
        let stalled = report.gradient_max <= rules.noise(report) || self.rounds >= rules.problem.settings.max_rounds;
        let next = if stalled { None } else { self.search.next(last, report, fit, rules.problem) };
        next.or_else(|| self.end(self.known.unwrap_or(Status::Unfinished)))
    }

    fn end(&mut self, status: Status) -> Option<Order> {
        (self.status, self.objective) = if self.costless { (Status::Converged, 0.0) } else { (status, self.objective) };
        None
    }

    /// Sets the knob, which gives the search a new objective. The past moves stay.
    fn turn(&mut self, last: Order, verdict: Verdict, knob: f64) -> Order {
        (self.search, self.knob) = (Search::START, knob);
        Order { verdict, amount: knob as f32, ..last }
    }

    /// The exact objective is within the gap plus g . (w - w*) of its minimum. That product is estimated from
    /// the slack |g| |w|, and two directions line up less well the more dimensions there are.
    /// The corner is narrowed once the gap, which only that can close, is the larger part.
    fn narrow(&mut self, last: Order, report: &Report, rules: &Rules) -> Option<Order> {
        let allowed = rules.problem.settings.corner_tolerance() * report.objective.abs();
        let slack = report.gradient_norm * report.weight_norm.max(1.0) / rules.least_variance.sqrt();
        let alignment = (1.5 / (rules.problem.width as f64).sqrt()).max(0.1);
        if (self.costless && report.least_margin >= 1.0) || report.gap + alignment * slack <= allowed {
            self.stage = Stage::Measuring;
            return Some(self.turn(last, Verdict::Stay, 0.0));
        }
        (0.03 * slack <= report.gap && report.gap > allowed / 2.0 && self.knob > LAST_WIDTH)
            .then(|| self.turn(last, Verdict::Stay, self.knob / 4.0))
    }

    fn tilt(&mut self, last: Order, verdict: Verdict, tilt: f64, tilts: u32) -> Order {
        self.stage = Stage::Certifying { last_round: self.rounds + TILT_ROUNDS.max(self.rounds / tilts), tilts };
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
        if rules.certifies(fit, report, self.knob) {
            return self.end(Status::Converged);
        }
        // Below zero the tilted loss has no minimum.
        let hopeful = report.objective >= 0.0 && self.rounds < last_round;
        let next = hopeful.then(|| self.search.next(last, report, fit, rules.problem)).flatten();
        next.or_else(|| {
            let smaller = rules.usable_tilt(fit, self.objective, self.knob / 5.0).filter(|_| tilts < TILTS)?;
            Some(self.tilt(last, Verdict::Restore, smaller, tilts + 1))
        })
    }
}
