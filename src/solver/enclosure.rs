//! Proves that a smooth, convex fit to a table has one minimiser, and that it is near descent's weights.
//!
//! If the Hessian is at least |g| / r throughout the ball of radius r, the objective rises outwards all over the
//! ball's surface, so the minimiser is inside. A table is white, so its Hessian would be at least c I if every row's
//! curvature were at least c. Only the few rows whose curvature can fall below c within the ball need a closer look.

use faer::{Mat, Side};

use crate::data::Table;
use crate::numeric::products::gram_of;
use crate::objective::FitObjective;

/// The ball's radius, over |w|.
const RADIUS: f64 = 1e-2;
/// The curvature c of the proof, as a share of the loss's typical curvature.
const CURVED: f64 = 0.125;
/// The most by which a whitened table's covariance differs from the identity.
const WHITENESS: f64 = 1e-6;
/// Stands in for an infinite margin.
const FAR: f64 = 1e6;

/// One fit, at the point where descent stopped.
pub struct Candidate<'a> {
    pub fit: &'a FitObjective,
    pub weight_norm: f64,
    pub gradient_bound: f64,
}

impl Candidate<'_> {
    pub fn encloses_minimiser(
        &self,
        table: &Table,
        row_weights: Option<&[f64]>,
        scores: &[f64],
        positive: impl Fn(usize) -> bool,
    ) -> bool {
        let (fit, radius) = (self.fit, RADIUS * self.weight_norm);
        let curvature = CURVED * fit.curvature();
        let needed = self.gradient_bound / radius + WHITENESS * curvature;
        let [low, high] = [-1.0, 1.0].map(|side| side * curved_up_to(fit, curvature, side));
        // The rows whose curvature can fall below `curvature` within the ball, each with its weight times that shortfall.
        let mut short = Vec::new();
        for (row, (score, norm)) in scores.iter().zip(&table.norms).enumerate() {
            let margin = score * f64::from(2 * i8::from(positive(row)) - 1);
            let ends = [margin - radius * norm, margin + radius * norm];
            if ends[0] <= low || high <= ends[1] {
                let least = ends
                    .map(|end| row_curvature(fit, usize::from(positive(row)), end))
                    .into_iter()
                    .fold(curvature, f64::min);
                short.push((
                    row,
                    (curvature - least) * row_weights.map_or(1.0, |weights| weights[row]) / table.rows as f64,
                ));
            }
        }
        // The trace bounds what they take from any direction, and mostly spares forming the matrix.
        let trace: f64 = short.iter().map(|&(row, loss)| loss * table.norms[row].powi(2)).sum();
        needed.is_finite()
            && (curvature - trace > needed || {
                let mut rows = Mat::zeros(table.width, short.len());
                for (index, &(row, loss)) in short.iter().enumerate() {
                    let (root, values) = (loss.sqrt(), &table.values[row * table.width..]);
                    rows.col_as_slice_mut(index).iter_mut().zip(values).for_each(|(entry, x)| *entry = root * x);
                }
                let mut room = -gram_of(rows.transpose());
                for (column, penalty) in table.penalties.iter().enumerate() {
                    room[(column, column)] += curvature + fit.l2 * penalty - needed;
                }
                room.llt(Side::Lower).is_ok()
            })
    }
}

fn row_curvature(fit: &FitObjective, class: usize, margin: f64) -> f64 {
    let sides = [(fit.weighting.own[class], margin), (fit.weighting.mirrored[class], -margin)];
    sides
        .into_iter()
        .filter(|(weight, _)| *weight != 0.0)
        .map(|(weight, margin)| weight * fit.loss.at(margin, 0.0)[2])
        .sum()
}

/// How far from zero, on one `side`, a margin keeps a row's curvature above `least`. Curvature falls off away from
/// zero.
fn curved_up_to(fit: &FitObjective, least: f64, side: f64) -> f64 {
    let is_curved = |distance: f64| (0..2).all(|class| row_curvature(fit, class, side * distance) >= least);
    if is_curved(FAR) {
        return FAR;
    }
    // Bisection on distance / (1 + distance), which is finest near zero.
    let distance = |share: f64| share / (1.0 - share);
    let advance = |share: f64, halvings: i32| {
        Some(share + 0.5f64.powi(halvings)).filter(|&next| is_curved(distance(next))).unwrap_or(share)
    };
    distance((1..=10).fold(0.0, advance))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objective::Loss;

    #[test]
    fn the_curved_range_is_the_losses_own() {
        // sigmoid'(m) = 0.01 at m = 4.585.
        assert!((4.5..4.585).contains(&curved_up_to(&FitObjective::plain(Loss::Logistic, 0.0), 0.01, -1.0)));
        let squared_hinge = |side| curved_up_to(&FitObjective::plain(Loss::SquaredHinge, 0.0), 0.01, side);
        assert!((0.99..1.0).contains(&squared_hinge(1.0)) && squared_hinge(-1.0) == FAR);
    }

    #[test]
    fn a_rare_level_whose_rows_are_all_far_out_leaves_doubt_unless_a_penalty_holds_it() {
        let matrix =
            Mat::from_fn(100, 2, |row, column| if column == 0 { f64::from(row < 3) } else { (row as f64).sin() });
        let table = Table::new(matrix, None, true, true, 0);
        let encloses = |l2, far: std::ops::Range<usize>| {
            let candidate =
                Candidate { fit: &FitObjective::plain(Loss::Logistic, l2), weight_norm: 2.0, gradient_bound: 1e-5 };
            let scores: Vec<_> = (0..100).map(|row| if far.contains(&row) { 15.0 } else { 0.5 }).collect();
            candidate.encloses_minimiser(&table, None, &scores, |_| true)
        };
        assert!(encloses(0.0, 0..0) && encloses(0.0, 2..50));
        assert!(!encloses(0.0, 0..3) && encloses(0.01, 0..3));
    }
}
