//! Is the objective unbounded below?
//!
//! Far out along a vector the objective goes like its *growth*: each row's weight on the side where the loss is
//! high, times that side's power of the margin. A vector of negative growth is the proof.

use super::Report;
use crate::objective::FitObjective;
use crate::objective::loss::Growth;

/// How many roundings of its terms' sizes a growth must lie below zero.
const ROUNDINGS: f64 = 64.0;
/// Float64 sums run over all rows in one order, and whitening has rounded the rows.
const FLOAT64_EPSILON: f64 = 1e-13;

/// The power of the margin that leads far out, unless a penalty outgrows it or the loss has no such term.
fn leading_power(fit: &FitObjective) -> Option<i32> {
    match fit.loss.properties().growth? {
        Growth::Quadratic => Some(2),
        _ if fit.l2 > 0.0 => None,
        Growth::Linear => Some(1),
        Growth::Logarithmic => Some(0),
        Growth::Balanced => None,
    }
}

fn is_negative(growth: f64, size: f64, epsilon: f64) -> bool {
    growth < -ROUNDINGS * epsilon * size
}

/// Whether a backend's report shows negative growth at its point.
#[inline]
pub fn by_report(fit: &FitObjective, report: &Report, epsilon: f64) -> bool {
    let size = |power| report.weight_norm.powi(power) * fit.weighting.own[0].max(fit.weighting.own[1]);
    fit.can_be_unbounded() && leading_power(fit).is_some_and(|power| is_negative(report.growth, size(power), epsilon))
}

/// Whether a vector has negative growth, in float64, from its penalty and each row's own weight, mirrored weight and
/// margin.
pub fn by_margins(fit: &FitObjective, rows: impl Iterator<Item = [f64; 3]>, penalty: f64) -> bool {
    // The square loss is as high on both sides, so both weights count.
    let parabola = fit.loss.properties().growth == Some(Growth::Balanced) && fit.loss.is_convex() && !fit.is_convex();
    let power = if parabola { Some(2) } else { leading_power(fit).filter(|_| fit.can_be_unbounded()) };
    let Some(power) = power else { return false };
    let term = |[own, mirrored, margin]: [f64; 3]| {
        let high_side = if margin < 0.0 { own } else { mirrored };
        margin.abs().powi(power) * if parabola { own + mirrored } else { high_side }
    };
    let terms = rows.filter(|row| row[2] != 0.0).map(term);
    let (growth, size) = terms.fold((penalty, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
    is_negative(growth, size, FLOAT64_EPSILON)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objective::Loss;
    use crate::objective::loss::Weighting;

    /// The corrected estimator at rho = 1/4.
    fn corrected(loss: Loss, l2: f64) -> FitObjective {
        FitObjective { weighting: Weighting { own: [1.5; 2], mirrored: [-0.5; 2] }, ..FitObjective::plain(loss, l2) }
    }

    fn rows(right: usize, wrong: usize) -> impl Iterator<Item = [f64; 3]> {
        std::iter::repeat_n(2.0, right).chain(std::iter::repeat_n(-2.0, wrong)).map(|margin| [1.5, -0.5, margin])
    }

    #[test]
    fn a_vector_with_fewer_errors_than_the_noise_is_a_proof() {
        for loss in [Loss::Logistic, Loss::Hinge, Loss::SquaredHinge, Loss::TLogistic] {
            assert!(by_margins(&corrected(loss, 0.0), rows(4, 1), 0.0));
            assert!(!by_margins(&corrected(loss, 0.0), rows(3, 1), 0.0), "zero growth proves nothing");
        }
        assert!(!by_margins(&corrected(Loss::Tangent, 0.0), rows(4, 0), 0.0));
    }

    #[test]
    fn only_a_quadratic_loss_can_outgrow_a_penalty() {
        assert!(!by_margins(&corrected(Loss::Hinge, 1e-9), rows(4, 0), 1e-9));
        assert!(by_margins(&corrected(Loss::SquaredHinge, 1.0), rows(4, 0), 7.9));
        assert!(!by_margins(&corrected(Loss::SquaredHinge, 1.0), rows(4, 0), 8.1));
    }

    #[test]
    fn a_growth_within_rounding_is_no_proof() {
        let report = |growth| Report { growth, weight_norm: 10.0, ..Report::default() };
        assert!(by_report(&corrected(Loss::Logistic, 0.0), &report(-1e-3), 1e-7));
        assert!(!by_report(&corrected(Loss::Logistic, 0.0), &report(-1e-5), 1e-7));
    }
}
