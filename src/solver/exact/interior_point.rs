//! Mehrotra's predictor-corrector method for a convex objective under the hinge. It finds the rows on the kink in
//! about a dozen steps, where narrowing a rounded kink would take a hundred.
//!
//! Each hinge has margin - 1 = excess - shortfall, and a slope of minus its multiplier. On the central path
//! multiplier * excess = (1 - multiplier) * shortfall = gap, and at the minimum that gap is zero.

use super::Objective;
use super::hessian::Hessian;
use crate::Result;

const MOST_STEPS: usize = 50;
/// The share of the way to the boundary that a step goes.
const REACH: f64 = 0.995;
/// Far from the path the predictor misleads, and a step this short gives way to one that only leads back to the path.
const SHORT: f64 = 0.05;
/// After a shorter step it is stuck at the boundary, and joins the path again at this many times the gap.
const JAMMED: f64 = 1e-2;
const RETREAT: f64 = 10.0;

/// One side of one row's cost.
struct Hinge {
    row: usize,
    /// One for the row's own margin, and minus one for its mirror image.
    side: f64,
    weight: f64,
    /// The multiplier and its complement, then the excess and the shortfall.
    values: [f64; 4],
    /// The change in `values` over a unit step in the last direction.
    changes: [f64; 4],
}

impl Hinge {
    /// A hinge at `margin`, with its values on the central path at `gap`.
    fn new(row: usize, side: f64, weight: f64, margin: f64, gap: f64) -> Self {
        let past = side * margin - 1.0;
        let larger = gap + (past.abs() + past.hypot(2.0 * gap)) / 2.0;
        let smaller = gap * larger / (larger - gap);
        let [excess, shortfall] = if past > 0.0 { [larger, smaller] } else { [smaller, larger] };
        Self { row, side, weight, values: [gap / excess, gap / shortfall, excess, shortfall], changes: [0.0; 4] }
    }

    fn curvature(&self) -> f64 {
        let [multiplier, complement, excess, shortfall] = self.values;
        multiplier * complement / (excess * complement + shortfall * multiplier)
    }

    /// The changes in excess and shortfall that lead to `gap` if the multiplier stays, allowing for the last direction.
    fn targets(&self, gap: f64) -> [f64; 2] {
        [0, 1].map(|k| (gap - self.changes[k] * self.changes[k + 2]) / self.values[k] - self.values[k + 2])
    }

    fn gap_after(&self, length: f64) -> f64 {
        let at = |k: usize| self.values[k] + length * self.changes[k];
        self.weight * (at(0) * at(2)).midpoint(at(1) * at(3))
    }
}

impl Objective<'_> {
    /// Follows the central path from `gap` down to `last_gap`. Says whether it got there.
    pub(super) fn follow_central_path(&self, weights: &mut [f64], mut gap: f64, last_gap: f64) -> Result<bool> {
        let mut hinges = self.hinges_on_path(weights, gap);
        let total: f64 = hinges.iter().map(|hinge| hinge.weight).sum();
        let mean_gap =
            |hinges: &[Hinge], length| hinges.iter().map(|hinge| hinge.gap_after(length)).sum::<f64>() / total;
        for _ in 0..MOST_STEPS {
            self.interrupt.check()?;
            let mut terms = vec![[0.0; 3]; self.rows.len()];
            for hinge in &mut hinges {
                terms[hinge.row][2] += hinge.weight * hinge.curvature();
                hinge.changes = [0.0; 4];
            }
            let Some(hessian) = Hessian::new(self, &terms)? else { break };
            let (_, predicted) = self.towards(0.0, weights, &hessian, &mut hinges);
            let target = gap * (mean_gap(&hinges, predicted.min(1.0)) / gap).powi(3);
            let (mut direction, mut room) = self.towards(target, weights, &hessian, &mut hinges);
            if room < SHORT {
                hinges.iter_mut().for_each(|hinge| hinge.changes = [0.0; 4]);
                (direction, room) = self.towards(gap, weights, &hessian, &mut hinges);
            }
            let length = (REACH * room).min(1.0);
            if length < JAMMED {
                gap *= RETREAT;
                hinges = self.hinges_on_path(weights, gap);
                continue;
            }
            gap = mean_gap(&hinges, length);
            if !gap.is_finite() {
                break;
            }
            weights.iter_mut().zip(direction).for_each(|(weight, change)| *weight += length * change);
            for Hinge { values, changes, .. } in &mut hinges {
                (0..4).for_each(|k| values[k] += length * changes[k]);
            }
            if gap <= last_gap {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn hinges_on_path(&self, weights: &[f64], gap: f64) -> Vec<Hinge> {
        let mut hinges = Vec::with_capacity(self.rows.len());
        for (index, (row, margin)) in self.rows.iter().zip(self.margins(weights)).enumerate() {
            let sides = [(1.0, row.own), (-1.0, row.mirrored)].into_iter().filter(|(_, weight)| *weight > 0.0);
            hinges.extend(sides.map(|(side, weight)| Hinge::new(index, side, weight, margin, gap)));
        }
        hinges
    }

    /// Newton's direction towards the point of the path at `gap`, and the length at which it meets the boundary.
    fn towards(&self, gap: f64, weights: &[f64], hessian: &Hessian, hinges: &mut [Hinge]) -> (Vec<f64>, f64) {
        let mut terms = vec![[0.0; 3]; self.rows.len()];
        let targets: Vec<_> = hinges.iter().map(|hinge| (hinge.targets(gap), hinge.curvature())).collect();
        for (hinge, ([excess, shortfall], curvature)) in hinges.iter().zip(&targets) {
            terms[hinge.row][1] -= hinge.side * hinge.weight * (hinge.values[0] + curvature * (excess - shortfall));
        }
        let direction = hessian.direction(&self.gradient_from(&terms, weights));
        let (shifts, mut fastest_fall) = (self.margins(&direction), 0.0);
        for (hinge, ([excess, shortfall], curvature)) in hinges.iter_mut().zip(targets) {
            let (values, change) = (hinge.values, curvature * (excess - shortfall - hinge.side * shifts[hinge.row]));
            let shares = [change / values[0], -change / values[1]];
            hinge.changes = [change, -change, excess - values[2] * shares[0], shortfall - values[3] * shares[1]];
            let falls = [-shares[0], -shares[1], -hinge.changes[2] / values[2], -hinge.changes[3] / values[3]];
            fastest_fall = falls.into_iter().fold(fastest_fall, f64::max);
        }
        (direction, fastest_fall.recip())
    }
}
