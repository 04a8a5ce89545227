//! A loss with a kink at a margin of one: Newton's method on ever narrower roundings of it.
//! Where the objective is convex, an interior-point method first comes so near that one rounding is enough.

use super::newton::MOST_STEPS;
use super::screening::Screen;
use super::{Objective, Termination};
use crate::Result;
use crate::solver::Status;
use crate::solver::convergence::{self, OBJECTIVE_ROUNDING};
use crate::solver::fit_state::FIRST_SMOOTHING;

const NARROWING: f64 = 5.0;
/// Float64 margins cannot resolve a narrower kink.
const LAST_SMOOTHING: f64 = 1e-12;
/// A kink this many times `tol` wide usually leaves a small enough gap.
const SMOOTHING_PER_TOL: f64 = 1e3;
/// These three are multiples of the smoothing. Newton's method stops when no margin would move further than this.
const SETTLED: f64 = 0.1;
/// A row this near the kink has a slope strictly between the two sides', so every minimiser has it on the kink.
const HELD: f64 = 9.0;
/// Further than this from the kink, the rounded loss equals the exact one to nine digits.
const FELT: f64 = 20.0;
/// A start at zero has no row near the kink, so the interior-point method begins with a duality gap of this size.
const GAP_FROM_ZERO: f64 = 4.0;
/// Rows for each weight that screening keeps from one rounding to the next.
const ROWS_PER_WEIGHT: usize = 2;

impl Objective<'_> {
    pub(super) fn minimise_with_kink(&self, weights: &mut [f64], smoothing: f64, tol: f64) -> Result<Termination> {
        let (mut smoothing, mut margins) =
            (if smoothing > 0.0 { smoothing } else { FIRST_SMOOTHING }, self.margins(weights));
        let (norms, count, mut previous) = (self.row_norms(), weights.len(), None::<[Vec<f64>; 2]>);
        if self.fit.is_convex() && SMOOTHING_PER_TOL * tol < smoothing {
            // A heavy penalty shrinks the scores, and the kink must shrink with them.
            let (narrow, mut near) =
                ((SMOOTHING_PER_TOL * tol / self.fit.l2.max(1.0)).max(LAST_SMOOTHING), weights.to_vec());
            let gap = if weights.iter().all(|&weight| weight == 0.0) { GAP_FROM_ZERO } else { smoothing };
            let follow =
                |rows: &Objective, weights: &mut [f64]| rows.follow_central_path(weights, gap, SETTLED * narrow);
            // As in Portnoy and Koenker's rule, the rows in doubt grow more slowly than the table.
            let in_doubt = (self.rows.len() * count).isqrt().max(ROWS_PER_WEIGHT * count);
            let (screen, mut near_margins) = (Screen { count: in_doubt, reach: gap }, margins.clone());
            if self.screened(screen, &norms, &mut near, &mut near_margins, follow)? {
                weights.copy_from_slice(&near);
                (smoothing, margins) = (narrow, near_margins);
            }
        }
        loop {
            let screen = Screen { count: ROWS_PER_WEIGHT * count, reach: FELT * smoothing };
            let newton = |rows: &Objective, weights: &mut [f64]| {
                rows.newton(weights, smoothing, SETTLED * smoothing, MOST_STEPS)
            };
            let termination = self.screened(screen, &norms, weights, &mut margins, newton)?;
            if termination.status == Status::Unbounded || (termination.is_tied && termination.objective == 0.0) {
                return Ok(termination);
            }
            let value = self.value_at(&margins, weights);
            let is_last =
                smoothing <= LAST_SMOOTHING || convergence::is_gap_closed(self.gap(&margins, smoothing), value, tol);
            if termination.status != Status::Converged || is_last {
                let may_tie = termination.status == Status::Converged && self.fit.l2 == 0.0 && self.fit.is_convex();
                let is_tied =
                    may_tie && !self.is_held_by(&margins, |row, margin| row.distance(margin) < HELD * smoothing);
                return Ok(Termination { objective: value, is_tied, ..termination });
            }
            // Once the rows on the kink are known, the minima lie on a line, which gives the next a good start.
            if let Some([earlier_weights, earlier_margins]) = previous.replace([weights.to_vec(), margins.clone()]) {
                let values = weights.iter_mut().zip(earlier_weights).chain(margins.iter_mut().zip(earlier_margins));
                values.for_each(|(value, earlier)| *value += (*value - earlier) / NARROWING);
            }
            smoothing /= NARROWING;
        }
    }

    /// By how much the tangents of the rounded losses lie below the exact ones.
    fn gap(&self, margins: &[f64], smoothing: f64) -> f64 {
        let loss = self.fit.loss;
        let gap = |margin: f64, weight: f64| {
            weight.abs() * (loss.value(margin) + loss.at(margin, smoothing)[1] * (1.0 - margin))
        };
        let near =
            self.rows.iter().zip(margins).filter(|(row, margin)| row.distance(**margin) < 2.0 * FELT * smoothing);
        near.map(|(row, &margin)| gap(margin, row.own) + gap(-margin, row.mirrored)).sum()
    }

    /// The intercept is last and has no penalty, so a range of them can do equally well. This takes its middle.
    pub fn centre_intercept(&self, weights: &mut [f64]) {
        let (margins, mut ends) = (self.margins(weights), [f64::NEG_INFINITY, f64::INFINITY]);
        for (row, margin) in self.rows.iter().zip(&margins) {
            for kink in [1.0].into_iter().chain((row.mirrored != 0.0).then_some(-1.0)) {
                let shift = row.sign * (kink - margin);
                ends = if shift < 0.0 { [ends[0].max(shift), ends[1]] } else { [ends[0], ends[1].min(shift)] };
            }
        }
        let (shift, least) = (ends[0].midpoint(ends[1]), self.value_at(&margins, weights));
        let shifted: Vec<_> = self.rows.iter().zip(&margins).map(|(row, margin)| margin + row.sign * shift).collect();
        if shift.is_finite() && self.value_at(&shifted, weights) <= least + OBJECTIVE_ROUNDING * least.abs() {
            weights[weights.len() - 1] += shift;
        }
    }
}
