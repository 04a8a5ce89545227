//! Does a minimiser exist? Under a loss that only tends to zero, it does unless some scorer separates rows.
//!
//! docs/threshold.md has the proofs. `enclosure` is the certificate for tables, and `exact::separation` finds
//! the scorer that separates only some rows.

use super::convergence::Precision;
use super::{Group, Problem, Report, Status};
use crate::objective::FitObjective;

/// A costless fit's weights are scaled to this least margin, which is clear of the kink.
pub const COSTLESS_MARGIN: f64 = 1.001;
/// How many roundings of a dot product the least margin must lie above zero.
const ROUNDINGS: f64 = 8.0;
/// The largest tilt that is tried. A larger one too often makes the objective unbounded below.
const LARGEST_TILT: f64 = 1e-3;
/// The first tilt certifies a gradient this many times the converged fit's.
const FIRST_TILT_ROOM: f64 = 8.0;
/// A tilt is of no use unless it certifies a gradient this many times its rounding.
const LEAST_TILT_ROOM: f64 = 1.5;
/// The gradient must be below this share of the norm that would just prove existence.
const SAFETY: f64 = 0.9;

/// How a fit ends at a point that puts every row on its own side, if that ends it: its infimum is then zero.
#[inline]
pub fn by_separation(
    fit: &FitObjective,
    least_margin: f64,
    weight_norm: f64,
    width: usize,
    epsilon: f64,
) -> Option<Status> {
    (least_margin > 0.0 && least_margin > ROUNDINGS * epsilon * (width as f64).sqrt() * weight_norm).then_some(())?;
    if fit.can_separate() { Some(Status::Separable) } else { fit.can_cost_nothing().then_some(Status::Converged) }
}

/// Proves existence on drawn data. If the gradient of mean(loss(m) - tilt m) is shorter than tilt times `floor` at some
/// point, no vector separates the rows.
#[derive(Clone, Copy)]
pub struct Tilt {
    precision: Precision,
    /// A lower bound on mean(row weight * |x . v|) over unit vectors v.
    floor: f64,
}

impl Tilt {
    pub fn new(problem: &Problem, group: &Group, precision: Precision) -> Self {
        let floor =
            problem.source().map_or(0.0, |source| source.features.least_mean_projection(problem.rows, problem.width));
        let least_weight = group.row_weights.iter().flat_map(|weights| weights.iter().copied()).fold(1.0, f64::min);
        Self { precision, floor: floor * least_weight }
    }

    /// A tilted gradient shorter than this proves that the untilted loss has a minimiser.
    fn certifying_norm(&self, fit: &FitObjective, tilt: f64) -> f64 {
        SAFETY * tilt * self.floor * fit.weighting.own[0].min(fit.weighting.own[1])
    }

    pub fn certifies(&self, fit: &FitObjective, report: &Report, tilt: f64) -> bool {
        self.precision.gradient_bound(fit, report) < self.certifying_norm(fit, tilt)
    }

    /// The smaller the tilt the less it moves the minimiser, so the first is just well clear of the gradient.
    pub fn first(&self, fit: &FitObjective, converged: &Report) -> Option<f64> {
        let tilt = FIRST_TILT_ROOM * self.precision.gradient_bound(fit, converged) / self.certifying_norm(fit, 1.0);
        self.usable(fit, converged.objective, tilt.min(LARGEST_TILT))
    }

    pub fn usable(&self, fit: &FitObjective, objective: f64, tilt: f64) -> Option<f64> {
        let rounding = self.precision.of_gradient_norm(fit, objective);
        (self.floor > 0.0 && self.certifying_norm(fit, tilt) > LEAST_TILT_ROOM * rounding).then_some(tilt)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objective::Loss;

    #[test]
    fn a_separating_point_ends_only_the_fits_whose_infimum_is_then_zero() {
        let at = |loss, l2, least_margin| by_separation(&FitObjective::plain(loss, l2), least_margin, 10.0, 4, 1e-7);
        assert_eq!(at(Loss::Logistic, 0.0, 1e-3), Some(Status::Separable));
        assert_eq!(at(Loss::SquaredHinge, 0.0, 1e-3), Some(Status::Converged));
        assert_eq!(at(Loss::Logistic, 0.0, 1e-6), None, "within rounding");
        assert_eq!([at(Loss::Logistic, 1e-12, 1.0), at(Loss::Square, 0.0, 1.0)], [None; 2]);
    }

    #[test]
    fn a_tilt_certifies_only_a_gradient_below_its_share_of_the_floor() {
        let (fit, precision) =
            (FitObjective::plain(Loss::Logistic, 0.0), Precision { epsilon: 1e-7, floor: 0.0, width: 4 });
        let (tilt, report) =
            (Tilt { precision, floor: 0.5 }, |gradient_norm| Report { gradient_norm, ..Report::default() });
        assert!(tilt.certifies(&fit, &report(4e-5), 1e-4) && !tilt.certifies(&fit, &report(4.5e-5), 1e-4));
        assert_eq!(tilt.usable(&fit, 0.5, 1e-7), None);
        assert_eq!(Tilt { precision, floor: -0.1 }.first(&fit, &report(1e-6)), None);
    }
}
