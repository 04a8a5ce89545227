//! The risk of any margin loss, for a normal score S.
//!
//! A loss is an even part plus an odd part, so the risk is E even(S) + E[Y odd(S)]. A straight line through
//! the odd part has an exact mean, and what is left is an integral of E[Y sign(S - s)] over s.

use super::half_planes::HalfPlanes;
use super::plane::Plane;
use crate::numeric::{normal, quadrature};
use crate::objective::Loss;

/// The tables are read out to this many standard deviations of the score.
const TABLE_REACH: f64 = 6.0;

/// The score `within . U + outside * Z + mean`, and how it goes with the label.
pub struct NormalScore {
    pub within: [f64; 2],
    pub outside: f64,
    pub mean: f64,
    pub spread: f64,
    /// E[Y S].
    pub mean_margin: f64,
    /// E[Y].
    pub label_mean: f64,
}

/// Losses turn near a score of zero, on a scale that a wide score's panels would step over.
fn breaks(mean: f64, spread: f64) -> Vec<f64> {
    let turns = [0.0, 1.0 - 1e-12, 1.0 + 1e-12, 3.0, 10.0, 100.0].into_iter().flat_map(|score| [-score, score]);
    quadrature::breaks(1.0, turns.map(|score| (score - mean) / spread).filter(|z| z.abs() < quadrature::REACH))
}

/// E f(mean + spread Z), by quadrature.
fn integrate_normal(f: impl Fn(f64) -> f64, mean: f64, spread: f64) -> f64 {
    quadrature::integrate(|z| normal::density(z) * f(mean + spread * z), &breaks(mean, spread), 1e-8, drop)
}

/// E loss(margin + spread Z), where it has a closed form.
fn normal_mean(loss: Loss, margin: f64, spread: f64) -> Option<f64> {
    if spread < 1e-9 {
        Some(loss.value(margin))
    } else {
        loss.properties().normal_mean.map(|mean| mean(margin, spread))
    }
}

impl NormalScore {
    /// The risk under `loss`. It is NaN if scores beyond the quadrature's reach could matter, which takes a loss that
    /// outgrows every polynomial.
    pub fn risk(&self, loss: Loss, tables: &[HalfPlanes; 2]) -> f64 {
        if loss.properties().growth.is_some() {
            return self.tabulated(loss, tables, 2.0);
        }
        let edge = self.mean.abs() + quadrature::REACH * self.spread;
        let beyond = normal::density(quadrature::REACH) * (loss.value(edge).abs() + loss.value(-edge).abs());
        let risk = if beyond < 1.0 { self.tabulated(loss, tables, TABLE_REACH) } else { f64::NAN };
        if beyond <= 1e-5 * (1.0 + risk.abs()) { risk } else { f64::NAN }
    }

    /// By the first of `tables` that is fine enough for scores within `reach` standard deviations, or else by direct
    /// integration.
    fn tabulated(&self, loss: Loss, tables: &[HalfPlanes; 2], reach: f64) -> f64 {
        let Self { mean, spread, .. } = *self;
        let odd_slope = |score: f64| loss.at(score, 0.0)[1].midpoint(loss.at(-score, 0.0)[1]);
        // The line takes the odd part's slope beyond any kink, so that under the hinge `rest` is constant from there on.
        let knee = (mean.abs() + spread).max(1.5);
        let line = odd_slope(knee);
        let rest = |score: f64| (loss.value(score) - loss.value(-score)) / 2.0 - line * score;
        let without_a_table = || self.even_mean(loss) + line * self.mean_margin + self.label_mean * rest(mean);
        if spread < 1e-9 || odd_slope(0.0) == line {
            return without_a_table();
        }

        // A table's error is multiplied by about the rise and fall of what is left of the odd part.
        let far = mean.abs() + reach * spread;
        let amplification = rest(knee.min(far)).abs() + (rest(far) - rest(knee.min(far))).abs();
        let Some(table) = tables.iter().find(|table| amplification <= table.fineness) else {
            return self.integrated(loss, &tables[0].plane);
        };
        let breaks = breaks(mean, spread);
        // E[Y sign(S - s)] tends to -E[Y] as s grows, and to E[Y] as it falls. Without those limits the integrand dies out.
        let remainder = |side: f64| {
            let agreement = |z: f64| table.agreement(self.within, self.outside, -side * spread * z);
            let integrand = |z: f64| match odd_slope(mean + side * spread * z) - line {
                slope if slope.abs() < 1e-12 || z > TABLE_REACH => 0.0,
                slope => slope * spread * (agreement(z) + side * self.label_mean) / 2.0,
            };
            let mut breaks: Vec<_> = breaks.iter().map(|z| side * z).filter(|&z| z >= 0.0).collect();
            breaks.sort_by(f64::total_cmp);
            quadrature::integrate(integrand, &breaks, 2e-6, drop)
        };
        without_a_table() + remainder(1.0) + remainder(-1.0)
    }

    fn even_mean(&self, loss: Loss) -> f64 {
        let Self { mean, spread, .. } = *self;
        if let [Some(own), Some(mirrored)] = [mean, -mean].map(|margin| normal_mean(loss, margin, spread)) {
            return own.midpoint(mirrored);
        }
        let even = |score: f64| loss.value(score).midpoint(loss.value(-score));
        integrate_normal(even, mean, spread)
    }

    /// The risk by direct integration, in which no terms cancel. It is slower than a table.
    fn integrated(&self, loss: Loss, plane: &Plane) -> f64 {
        let length = self.within[0].hypot(self.within[1]);
        let heading = if length > 0.0 { self.within.map(|entry| entry / length) } else { [1.0, 0.0] };
        let cost = |margin: f64| {
            normal_mean(loss, margin, self.outside)
                .unwrap_or_else(|| integrate_normal(|margin| loss.value(margin), margin, self.outside))
        };
        let at = |t: f64| {
            let (chance, score) = ((1.0 + plane.label_mean(heading, t, 1e-9)) / 2.0, length * t + self.mean);
            normal::density(t) * (chance * cost(score) + (1.0 - chance) * cost(-score))
        };
        let mut breaks = [breaks(self.mean, length), plane.breaks(heading, 0.5)].concat();
        breaks.sort_by(f64::total_cmp);
        let risk_to = |tolerance: f64| quadrature::integrate(at, &breaks, tolerance, drop);
        // A rough pass finds the risk's size, which can be anything.
        risk_to(1e-8 * (1.0 + risk_to(f64::INFINITY).abs()))
    }
}
