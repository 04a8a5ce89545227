//! Newton's method with a line search, for a smooth loss or one whose kink is rounded.

use super::hessian::Hessian;
use super::line_search::{Line, Point};
use super::{Objective, Termination};
use crate::Result;
use crate::numeric::products::dot;
use crate::solver::convergence::{NewtonStep, Progress, State};
use crate::solver::{Status, existence, unboundedness};

pub(super) const MOST_STEPS: usize = 300;
/// On an objective that is not convex, Newton's method can wander for long. It may spend this many multiplications.
const WANDERING_WORK: usize = 1 << 31;
/// The steps that it may take on such an objective, however much each costs.
const WANDERING_STEPS: usize = 30;
/// A step that moves a margin further would leave its rounding in the margins.
const LONG_SHIFT: f64 = 100.0;
/// Further out an objective that is not convex is level to rounding.
const FARTHEST: f64 = 1e9;
/// A row is held by a loss that is flat beyond a margin of one if it is short of that by more than this.
const HELD: f64 = 1e-7;

impl Objective<'_> {
    pub(super) fn minimise_smooth(&self, weights: &mut [f64], settled: f64) -> Result<Termination> {
        let termination = self.newton(weights, 0.0, settled, MOST_STEPS)?;
        let is_free = termination.status == Status::Converged
            && self.fit.can_cost_nothing()
            && !self.is_held_by(&self.margins(weights), |_, margin| margin < 1.0 - HELD);
        Ok(Termination { is_tied: termination.is_tied || is_free, ..termination })
    }

    /// Stops once a step would move no margin by more than `settled`. The objective it gives is the rounded one.
    pub(super) fn newton(
        &self,
        weights: &mut [f64],
        smoothing: f64,
        settled: f64,
        most_steps: usize,
    ) -> Result<Termination> {
        let (fit, convex, flat) = (&self.fit, self.fit.is_convex(), self.fit.loss.has_flat_tail());
        let wandering = (WANDERING_WORK / (self.rows.len() * weights.len().pow(2)).max(1)).max(WANDERING_STEPS);
        // A negative weight can leave an infimum that is never reached.
        let mut exists =
            fit.is_settled_by_gradient() && !fit.can_separate() && !(fit.can_be_unbounded() && fit.l2 == 0.0);
        let (mut point, mut kept, mut progress) =
            (self.point(weights, smoothing), None, Progress::new(settled, flat, smoothing > 0.0));
        for _ in 0..if convex { most_steps } else { most_steps.min(wandering) } {
            self.interrupt.check()?;
            if let Some(termination) = self.proved_by(weights, &point.margins) {
                return Ok(termination);
            }
            let hessian =
                kept.map_or_else(|| Hessian::new(self, &point.terms), |kept: Hessian| kept.updated(self, &point.terms));
            let Some(hessian) = hessian? else { break };
            let gradient = self.gradient_from(&point.terms, weights);
            let along = |direction| Line::new(self, weights, &point, smoothing, direction, &gradient);
            let line = along(hessian.direction(&gradient));
            if self.is_unbounded_along(&line.shifts, line.stiffness / 2.0) {
                return Ok(Termination::new(Status::Unbounded, f64::NEG_INFINITY));
            }
            let found = NewtonStep {
                largest_shift: line.largest_shift,
                decrement: -line.slope,
                objective_size: point.size,
                gradient_size: point.terms.iter().map(|terms| terms[1].abs()).sum::<f64>()
                    * (weights.len() as f64).sqrt(),
                least_curvature: hessian.least_curvature,
                drift: hessian.drift,
            };
            let downward = hessian.downward().filter(|_| progress.rests(&found)).map(along);
            let (step, line, state) = match downward.and_then(|line| Some((line.leave_saddle()?, line))) {
                Some((step, line)) => (step, line, progress.restart()),
                None => {
                    let step = line.search(progress.is_noise(&found));
                    let crossed = flat
                        && smoothing == 0.0
                        && step.terms.iter().zip(&point.terms).any(|(new, old)| new[2] != old[2]);
                    (step, line, progress.after(&found, crossed))
                }
            };

            let Line { direction, shifts, largest_shift, .. } = line;
            weights.iter_mut().zip(&direction).for_each(|(weight, direction)| *weight += step.length * direction);
            point.margins.iter_mut().zip(&shifts).for_each(|(margin, shift)| *margin += step.length * shift);
            let is_long = step.length.abs() * largest_shift > LONG_SHIFT;
            point = if is_long {
                self.point(weights, smoothing)
            } else {
                self.point_from(weights, point.margins, step.terms)
            };
            kept = Some(hessian);

            let value = self.value_from(&point.terms, weights);
            let termination = |status| Termination::new(status, value);
            match state {
                State::AtMinimum if convex || dot(weights, weights).sqrt() < FARTHEST => {
                    return Ok(self
                        .proved_by(weights, &point.margins)
                        .unwrap_or_else(|| termination(Status::Converged)));
                }
                State::Idle if exists || flat => {
                    return Ok(Termination {
                        is_tied: exists && fit.l2 == 0.0,
                        is_rough: true,
                        ..termination(Status::Converged)
                    });
                }
                State::Idle => break,
                _ if convex && fit.can_separate() && !exists && found.is_spent() => {
                    match self.examine_separation(&point)? {
                        Termination { status: Status::Converged, .. } => exists = true,
                        Termination { status, escape, .. } => return Ok(Termination { escape, ..termination(status) }),
                    }
                }
                _ => {}
            }
        }
        Ok(Termination::new(Status::Unfinished, self.value_from(&point.terms, weights)))
    }

    fn point(&self, weights: &[f64], smoothing: f64) -> Point {
        let margins = self.margins(weights);
        let terms = self.all_terms(smoothing, |row| margins[row]);
        self.point_from(weights, margins, terms)
    }

    fn point_from(&self, weights: &[f64], margins: Vec<f64>, terms: Vec<[f64; 3]>) -> Point {
        let size = terms.iter().map(|terms| terms[0].abs()).sum::<f64>() + self.penalty(weights, weights);
        Point { margins, terms, size }
    }

    /// The termination that these weights prove by themselves, if any.
    fn proved_by(&self, weights: &mut [f64], margins: &[f64]) -> Option<Termination> {
        if self.is_unbounded_along(margins, self.penalty(weights, weights) / 2.0) {
            return Some(Termination::new(Status::Unbounded, f64::NEG_INFINITY));
        }
        // The margins that the steps have carried along hold their rounding, so the proof takes fresh ones.
        margins.iter().all(|&margin| margin > 0.0).then_some(())?;
        let least_margin = self.margins(weights).into_iter().fold(f64::INFINITY, f64::min);
        let status = existence::by_separation(
            &self.fit,
            least_margin,
            dot(weights, weights).sqrt(),
            weights.len(),
            f64::EPSILON,
        )?;
        if status == Status::Converged {
            weights.iter_mut().for_each(|weight| *weight *= existence::COSTLESS_MARGIN / least_margin);
        }
        Some(Termination { is_tied: true, ..Termination::new(status, 0.0) })
    }

    fn is_unbounded_along(&self, margins: &[f64], penalty: f64) -> bool {
        let rows = self.rows.iter().zip(margins).map(|(row, &margin)| [row.own, row.mirrored, margin]);
        unboundedness::by_margins(&self.fit, rows, penalty)
    }
}
