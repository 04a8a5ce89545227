//! Newton's method with a line search. A corner is rounded, ever more tightly.

use super::Objective;
use super::hessian::Hessian;
use crate::Result;
use crate::model::Loss;
use crate::model::loss::{Growth, Kind};
use crate::model::products::dot;
use crate::solver::{Fit, Status, stopping};

const MAX_STEPS: usize = 300;
const NARROWING: f64 = 5.0;
/// A loss that is not convex can wander for long, and each step costs as much as hundreds of rounds.
const MAX_WANDERING_WORK: usize = 1 << 30;

#[derive(Clone, Debug)]
pub struct Ending {
    pub status: Status,
    /// For a quasi-separable fit: the direction in which its weights run away.
    pub escape: Option<Vec<f64>>,
}

impl From<Status> for Ending {
    fn from(status: Status) -> Self {
        Self { status, escape: None }
    }
}

/// A direction, and what it does to each margin.
struct Step {
    direction: Vec<f64>,
    shifts: Vec<f64>,
    /// The objective's derivative along it.
    slope: f64,
    largest_shift: f64,
}

impl Objective<'_> {
    /// Moves `weights` to the minimiser, or to a vector that shows there is none. `tol` is as in `Settings`.
    /// A corner starts out `corner_width` wide.
    pub fn minimise(&self, weights: &mut [f64], corner_width: f64, tol: f64) -> Result<Ending> {
        let (zero, traits) = (vec![0.0; weights.len()], self.fit.loss.traits());
        let at_zero = self.fit.loss.value(0.0) * self.rows.iter().map(|row| row.own + row.mirrored).sum::<f64>();
        let usable = weights == zero || self.value(weights) <= if traits.convex { at_zero } else { f64::MAX };
        if !usable {
            weights.fill(0.0);
        }
        if traits.kind == Kind::Cornered {
            return self.minimise_cornered(weights, if corner_width > 0.0 { corner_width } else { 0.25 }, tol);
        }
        let ending = self.minimise_rounded(weights, 0.0, tol.sqrt())?;
        if ending.status == Status::Unfinished && self.fit.can_separate() && self.fit.loss != Loss::Logistic {
            let mut logistic = self.clone();
            logistic.fit = Fit { loss: Loss::Logistic, ..self.fit };
            let separated = logistic.minimise(&mut zero.clone(), 0.0, tol)?;
            return Ok(if separated.status == Status::Converged { ending } else { separated });
        }
        Ok(ending)
    }

    /// At the rounded objective's minimum, the exact one is within the gap of its own.
    fn minimise_cornered(&self, weights: &mut [f64], mut width: f64, tol: f64) -> Result<Ending> {
        let (mut previous, mut last_distance) = (weights.to_vec(), f64::INFINITY);
        loop {
            let ending = self.minimise_rounded(weights, width, 0.1 * width)?;
            let (margins, loss) = (self.margins(weights), self.fit.loss);
            let gap_at = |margin: f64, weight: f64| {
                if weight == 0.0 {
                    0.0
                } else {
                    weight.abs() * (loss.value(margin) + loss.at(margin, width)[1] * (1.0 - margin))
                }
            };
            let gaps = self.rows.iter().zip(&margins).map(|(row, &at)| gap_at(at, row.own) + gap_at(-at, row.mirrored));
            let value = self.value_from(&self.all_terms(0.0, |row| margins[row]), weights);
            if ending.status != Status::Converged || gaps.sum::<f64>() <= 20.0 * tol * value.abs() || width < 1e-11 {
                return Ok(ending);
            }
            width /= NARROWING;
            // The minima close in on the exact one at a steady pace, which gives the next a good start.
            let moved: Vec<_> = weights.iter().zip(&previous).map(|(now, before)| now - before).collect();
            let distance = dot(&moved, &moved).sqrt();
            let pace = (distance / std::mem::replace(&mut last_distance, distance)).min(1.0 / NARROWING);
            previous.copy_from_slice(weights);
            weights.iter_mut().zip(moved).for_each(|(weight, moved)| *weight += pace * moved);
        }
    }

    /// Stops once a step would move no margin by more than `settled`, which leaves an error of about its square.
    fn minimise_rounded(&self, weights: &mut [f64], knob: f64, settled: f64) -> Result<Ending> {
        let convex = self.fit.loss.traits().convex;
        let steps = if convex {
            MAX_STEPS
        } else {
            (MAX_WANDERING_WORK / (self.rows.len() * weights.len().pow(2)).max(1)).clamp(8, MAX_STEPS)
        };
        let afresh = |weights: &[f64]| {
            let margins = self.margins(weights);
            (self.all_terms(knob, |row| margins[row]), margins)
        };
        let ((mut terms, mut margins), mut kept, mut was_resting) = (afresh(weights), None, false);
        for _ in 0..steps {
            self.interrupt.check()?;
            let least = |margins: &[f64]| margins.iter().copied().fold(f64::INFINITY, f64::min);
            let (least_margin, norm) = (least(&margins), dot(weights, weights).sqrt());
            if self.fit.can_separate()
                && least_margin > 0.0
                && stopping::separates(least(&self.margins(weights)), norm, weights.len(), f64::EPSILON)
            {
                return Ok(Status::Separable.into());
            }
            if least_margin >= 1.0
                && !self.fit.weighting.is_two_sided()
                && self.value(weights) == 0.0
                && !self.fit.can_separate()
            {
                return Ok(Status::Converged.into());
            }
            if self.falls_for_ever(&margins, weights) {
                return Ok(Status::Unbounded.into());
            }
            let hessian = kept.and_then(|kept: Hessian| kept.kept_for(&terms));
            let Some(hessian) = hessian.map_or_else(|| Hessian::new(self, &terms), |kept| Ok(Some(kept)))? else {
                break;
            };
            let step = self.step(&hessian, &terms, weights);
            let size = terms.iter().map(|terms| terms[0].abs()).sum::<f64>() + self.penalty(weights, weights);
            let still = step.largest_shift * hessian.drift.max(settled) <= settled * settled;
            let spent = -step.slope <= 1e-13 * size;
            // Rounding in the gradient, over the least curvature, must be far from moving a margin by a half.
            let slopes = terms.iter().map(|terms| terms[1].abs()).sum::<f64>();
            let trusted = hessian.least_curvature > 1e4 * f64::EPSILON * slopes * (weights.len() as f64).sqrt();
            kept = Some(hessian);

            let length;
            (length, terms) = self.line_search(weights, &margins, terms, &step, knob, size);
            weights.iter_mut().zip(&step.direction).for_each(|(weight, direction)| *weight += length * direction);
            margins.iter_mut().zip(&step.shifts).for_each(|(margin, shift)| *margin += length * shift);
            // A long step would leave its rounding in the margins.
            if length * step.largest_shift > 100.0 {
                (terms, margins) = afresh(weights);
            }

            // Far out a loss that is not convex is level, and a ridge or rounding then stops weights that are running away.
            let still = still && (convex || norm < if trusted { 1e9 } else { 1e5 });
            // A step may be tiny only because it carries a huge row over a corner, so a rest counts the second time.
            let rests = still || (convex && !self.fit.can_separate() && (spent || size <= 1e-18));
            let rested = std::mem::replace(&mut was_resting, rests) && rests;
            // Shifts below a half prove that the logistic loss has a minimiser: docs/threshold.md.
            let proved = still && trusted && self.fit.loss.traits().kind == Kind::Vanishing;
            if proved || (rested && !self.fit.can_separate()) {
                return Ok(Status::Converged.into());
            }
            if self.fit.can_separate()
                && (spent || still)
                && let Some(ending) = self.examine_separation(weights, rested && spent)
            {
                return Ok(ending);
            }
        }
        Ok(Status::Unfinished.into())
    }

    fn falls_for_ever(&self, margins: &[f64], weights: &[f64]) -> bool {
        if self.fit.loss == Loss::Square {
            // A class whose negative weight is the larger can turn the parabola over.
            let growth = self.rows.iter().zip(margins).map(|(row, margin)| (row.own + row.mirrored) * margin * margin);
            let penalty = self.penalty(weights, weights) / 2.0;
            return growth.clone().sum::<f64>() + penalty < -1e-12 * growth.map(f64::abs).sum::<f64>();
        }
        let (power, penalty) = match self.fit.loss.traits().growth {
            Growth::Quadratic => (2, self.penalty(weights, weights) / 2.0),
            _ if self.fit.l2 > 0.0 => return false,
            growth => (i32::from(growth == Growth::Linear), 0.0),
        };
        let growth = self.rows.iter().zip(margins).filter(|(_, margin)| **margin != 0.0);
        let growth =
            growth.map(|(row, &margin)| if margin < 0.0 { row.own } else { row.mirrored } * margin.abs().powi(power));
        self.fit.can_be_unbounded()
            && growth.clone().sum::<f64>() + penalty < -1e-12 * growth.map(f64::abs).sum::<f64>()
    }

    fn step(&self, hessian: &Hessian, terms: &[[f64; 3]], weights: &[f64]) -> Step {
        let gradient = self.gradient_from(terms, weights);
        let direction = hessian.direction(&gradient);
        let shifts = self.margins(&direction);
        let largest_shift = shifts.iter().map(|shift| shift.abs()).max_by(f64::total_cmp).unwrap_or(0.0);
        Step { slope: dot(&gradient, &direction), direction, shifts, largest_shift }
    }

    /// A length at which the objective is lower and its slope has mostly gone, and the terms there.
    /// It is one wherever that will do.
    fn line_search(
        &self,
        weights: &[f64],
        margins: &[f64],
        terms: Vec<[f64; 3]>,
        step: &Step,
        knob: f64,
        size: f64,
    ) -> (f64, Vec<[f64; 3]>) {
        let (pull, stiffness) =
            (self.penalty(weights, &step.direction), self.penalty(&step.direction, &step.direction));
        let terms_at = |length: f64| self.all_terms(knob, |row| margins[row] + length * step.shifts[row]);
        let start: f64 = terms.into_iter().map(|terms| terms[0]).sum();
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..100 {
            let terms = terms_at(length);
            let (value, slope) = terms.iter().zip(&step.shifts).fold(
                (length * (pull + length * stiffness / 2.0), pull + length * stiffness),
                |(value, slope), (terms, shift)| (value + terms[0], slope + terms[1] * shift),
            );
            let lower = value <= start + 1e-13 * size + 1e-4 * length * step.slope;
            if lower
                && (slope.abs() <= -0.4 * step.slope || -step.slope <= 1e-13 * size || (length >= 1e3 && slope < 0.0))
            {
                return (length, terms);
            }
            *(if lower && slope < 0.0 { &mut short } else { &mut long }) = length;
            length = match (short, long) {
                (_, f64::INFINITY) => 3.0 * short,
                (0.0, _) => long / 4.0,
                _ => short.midpoint(long),
            };
        }
        (short, terms_at(short))
    }
}
