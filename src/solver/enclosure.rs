//! Proves that a smooth, convex fit to a table has one minimiser, and that it is near descent's weights.
//!
//! If the Hessian is at least |g| / r throughout the ball of radius r, the objective rises outwards all over the
//! ball's surface, so the minimiser is inside. A table is white, so its Hessian is at least c (I - F), where F is the
//! Gram matrix of the rows whose curvature can fall below c within the ball. Those rows are usually few.

use faer::{Mat, Side};

use super::Fit;
use crate::model::Table;
use crate::model::products::gram_of;

/// The ball's radius, over |w|.
const RADIUS: f64 = 1e-2;
/// c over the curvature that is needed. F may then hold up to three quarters of any direction.
const SURPLUS: f64 = 4.0;
/// No margin that matters is larger.
const FAR: f64 = 1e6;

/// One fit, at the point where descent stopped.
pub struct Candidate<'a> {
    pub fit: &'a Fit,
    pub weight_norm: f64,
    pub gradient_bound: f64,
}

impl Candidate<'_> {
    pub fn encloses_minimiser(
        &self,
        table: &Table,
        row_weights: Option<&[f64]>,
        margins: impl Iterator<Item = f64>,
    ) -> bool {
        let radius = RADIUS * self.weight_norm;
        let needed = self.gradient_bound / radius;
        let curvature = SURPLUS * needed;
        if !curvature.is_finite() {
            return false;
        }
        let [low, high] = [-1.0, 1.0].map(|side| side * curved_up_to(self.fit, curvature, side));
        let is_flat = |(_, (margin, norm)): &(usize, (f64, &f64))| {
            !(low < margin - radius * *norm && margin + radius * *norm < high)
        };
        let flat: Vec<_> = margins.zip(&table.norms).enumerate().filter(is_flat).map(|(row, _)| row).collect();
        let share = |row: usize| row_weights.map_or(1.0, |weights| weights[row]) / table.rows as f64;

        // The trace bounds F's largest eigenvalue, and mostly spares forming it.
        let trace: f64 = flat.iter().map(|&row| share(row) * table.norms[row].powi(2)).sum();
        curvature * (1.0 - trace) > needed || {
            let (matrix, roots): (_, Vec<_>) = (table.matrix(), flat.iter().map(|&row| share(row).sqrt()).collect());
            let rows =
                Mat::from_fn(table.width, flat.len(), |column, index| roots[index] * matrix[(flat[index], column)]);
            let mut room = -curvature * gram_of(rows.transpose());
            for (column, penalty) in table.penalties.iter().enumerate() {
                room[(column, column)] += curvature + self.fit.l2 * penalty - needed;
            }
            room.llt(Side::Lower).is_ok()
        }
    }
}

/// How far from zero, on one `side`, a margin keeps a row's curvature above `least`. Curvature falls off away from zero.
fn curved_up_to(fit: &Fit, least: f64, side: f64) -> f64 {
    let is_curved = |distance: f64| {
        let [own, mirrored] = [side, -side].map(|side| fit.loss.at(side * distance, 0.0)[2]);
        (0..2).all(|class| fit.weighting.own[class] * own + fit.weighting.mirrored[class] * mirrored >= least)
    };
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
    use crate::model::Loss;

    #[test]
    fn the_curved_range_is_the_losses_own() {
        // sigmoid'(m) = 0.01 at m = 4.585.
        assert!((4.5..4.585).contains(&curved_up_to(&Fit::plain(Loss::Logistic, 0.0), 0.01, -1.0)));
        let squared_hinge = |side| curved_up_to(&Fit::plain(Loss::SquaredHinge, 0.0), 0.01, side);
        assert!((0.99..1.0).contains(&squared_hinge(1.0)) && squared_hinge(-1.0) == FAR);
    }

    #[test]
    fn a_rare_level_whose_rows_are_all_far_out_leaves_doubt_unless_a_penalty_holds_it() {
        let matrix =
            Mat::from_fn(100, 2, |row, column| if column == 0 { f64::from(row < 3) } else { (row as f64).sin() });
        let table = Table::new(matrix, None, true, true, 0);
        let encloses = |l2, far: std::ops::Range<usize>| {
            let candidate = Candidate { fit: &Fit::plain(Loss::Logistic, l2), weight_norm: 2.0, gradient_bound: 1e-5 };
            candidate.encloses_minimiser(&table, None, (0..100).map(|row| if far.contains(&row) { 15.0 } else { 0.5 }))
        };
        assert!(encloses(0.0, 0..0) && encloses(0.0, 2..50));
        assert!(!encloses(0.0, 0..3) && encloses(0.01, 0..3));
    }
}
