//! Newton's method with a line search. A corner is rounded, ever more tightly.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::objective::{Objective, dot};
use crate::Result;
use crate::model::Loss;
use crate::model::loss::{Growth, Kind};
use crate::solver::{Fit, Status, stopping};

const MAX_STEPS: usize = 300;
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
    /// Whether it is Newton's own, and rounding has left it alone.
    trusted: bool,
}

impl Objective<'_> {
    /// Moves `weights` to the minimiser, or to a vector that shows there is none. `tol` is as in `Settings`.
    /// A corner starts out `corner_width` wide.
    pub fn minimise(&self, weights: &mut [f64], corner_width: f64, tol: f64) -> Result<Ending> {
        let (zero, traits) = (vec![0.0; weights.len()], self.fit.loss.traits());
        let usable = self.value(weights) <= if traits.convex { self.value(&zero) } else { f64::MAX };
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
        loop {
            let ending = self.minimise_rounded(weights, width, 0.1 * width)?;
            let gap_at =
                |margin: f64| self.fit.loss.value(margin) + self.fit.loss.at(margin, width)[1] * (1.0 - margin);
            let gaps = self
                .rows
                .iter()
                .zip(self.margins(weights))
                .map(|(row, margin)| row.own * gap_at(margin) + row.mirrored.abs() * gap_at(-margin));
            if ending.status != Status::Converged
                || gaps.sum::<f64>() <= 20.0 * tol * self.value(weights).abs()
                || width < 1e-11
            {
                return Ok(ending);
            }
            width /= 5.0;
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
        let mut was_resting = false;
        for _ in 0..steps {
            self.interrupt.check()?;
            let margins = self.margins(weights);
            let least_margin = margins.iter().copied().fold(f64::INFINITY, f64::min);
            if self.fit.can_separate()
                && stopping::separates(least_margin, dot(weights, weights).sqrt(), weights.len(), f64::EPSILON)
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
            let terms: Vec<_> =
                self.rows.iter().zip(&margins).map(|(row, &margin)| self.terms(row, margin, knob)).collect();
            let Some(step) = self.step(&terms, weights)? else { break };
            let size = terms.iter().map(|terms| terms[0].abs()).sum::<f64>() + self.penalty(weights, weights);
            let (still, spent) = (step.shifts.iter().all(|shift| shift.abs() <= settled), -step.slope <= 1e-13 * size);
            let length = self.line_search(weights, &margins, &step, knob, size);
            weights.iter_mut().zip(&step.direction).for_each(|(weight, direction)| *weight += length * direction);

            // A step may be tiny only because it carries a huge row over a corner, so a rest counts the second time.
            let rests = still || (convex && !self.fit.can_separate() && (spent || size <= 1e-18));
            let rested = std::mem::replace(&mut was_resting, rests) && rests;
            // Shifts below a half prove that the logistic loss has a minimiser: docs/threshold.md.
            let proved = still && step.trusted && self.fit.loss.traits().kind == Kind::Vanishing;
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

    fn step(&self, terms: &[[f64; 3]], weights: &[f64]) -> Result<Option<Step>> {
        let gradient = self.gradient_from(terms, weights);
        let mut upward = self.gram(terms.iter().map(|terms| terms[2]))?;
        let width = weights.len();
        // Dividing out the penalties keeps a huge one from hiding the other weights' curvature.
        let typical = upward
            .diagonal()
            .column_vector()
            .max()
            .unwrap_or(0.0)
            .max(1e-3 * terms.iter().map(|terms| terms[1].abs()).sum::<f64>());
        let scales: Vec<_> =
            self.penalties.iter().map(|penalty| (typical + penalty).max(1e-290).sqrt().recip()).collect();
        (0..width).for_each(|column| upward[(column, column)] += self.penalties[column]);
        let solve = |hessian: &Mat<f64>, ridge: f64| {
            let entry = |i: usize, j: usize| hessian[(i, j)] * scales[i] * scales[j] + if i == j { ridge } else { 0.0 };
            let factor = Mat::from_fn(width, width, entry).llt(Side::Lower).ok()?;
            let least_pivot = factor.L().diagonal().column_vector().min()?.powi(2);
            let scaled = factor.solve(Col::from_fn(width, |column| -gradient[column] * scales[column]));
            (least_pivot > 1e-14).then(|| {
                (scaled.iter().zip(&scales).map(|(entry, scale)| entry * scale).collect::<Vec<_>>(), least_pivot)
            })
        };

        let mut exact = None;
        if terms.iter().any(|terms| terms[2] < 0.0) {
            // Where the Hessian is not positive, more and more of its negative part is left out.
            let downward = self.gram(terms.iter().map(|terms| -terms[2]))?;
            exact = [1.0, 0.9, 0.6].into_iter().find_map(|share| solve(&(&upward - share * &downward), 0.0));
        }
        let exact = exact.or_else(|| solve(&upward, 0.0));
        // Rounding in the gradient, over the least curvature, must be far from moving a margin by a half.
        let noise = 1e4 * f64::EPSILON * terms.iter().map(|terms| terms[1].abs()).sum::<f64>() * (width as f64).sqrt();
        let trusted = exact.as_ref().is_some_and(|(_, least_pivot)| least_pivot * typical > noise);
        let found = exact.or_else(|| [1e-13, 1e-10, 1e-6].into_iter().find_map(|ridge| solve(&upward, ridge)));
        Ok(found.map(|(direction, _)| Step {
            shifts: self.margins(&direction),
            slope: dot(&gradient, &direction),
            direction,
            trusted,
        }))
    }

    /// A length at which the objective is lower and its slope has mostly gone. It is one wherever that will do.
    fn line_search(&self, weights: &[f64], margins: &[f64], step: &Step, knob: f64, size: f64) -> f64 {
        let (pull, stiffness) =
            (self.penalty(weights, &step.direction), self.penalty(&step.direction, &step.direction));
        let at = |length: f64| {
            let rows = self.rows.iter().zip(margins).zip(&step.shifts);
            rows.fold(
                (length * (pull + length * stiffness / 2.0), pull + length * stiffness),
                |(value, slope), ((row, margin), shift)| {
                    let terms = self.terms(row, margin + length * shift, knob);
                    (value + terms[0], slope + terms[1] * shift)
                },
            )
        };
        let start = at(0.0).0;
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..100 {
            let (value, slope) = at(length);
            let lower = value <= start + 1e-13 * size + 1e-4 * length * step.slope;
            if lower
                && (slope.abs() <= -0.4 * step.slope || -step.slope <= 1e-13 * size || (length >= 1e3 && slope < 0.0))
            {
                return length;
            }
            *(if lower && slope < 0.0 { &mut short } else { &mut long }) = length;
            length = match (short, long) {
                (_, f64::INFINITY) => 3.0 * short,
                (0.0, _) => long / 4.0,
                _ => short.midpoint(long),
            };
        }
        short
    }
}
