//! The risk of any margin loss, for a normal score S.
//!
//! A loss is an even part plus an odd part, so the risk is E even(S) + E[Y odd(S)]. A straight line through
//! the odd part has an exact mean, and what is left is an integral of E[Y sign(S - s)] over s.

use super::quadrature;
use crate::model::{Loss, normal};

/// A normal score, and how it goes with the label.
pub struct NormalScore<A> {
    pub mean: f64,
    pub spread: f64,
    /// E[Y S].
    pub mean_margin: f64,
    /// E[Y].
    pub label_mean: f64,
    /// E[Y sign(S - s)] as a function of s.
    pub agreement: A,
}

impl<A: Fn(f64) -> f64> NormalScore<A> {
    pub fn risk(&self, loss: Loss) -> f64 {
        let Self { mean, spread, .. } = *self;
        let even = |score: f64| loss.value(score).midpoint(loss.value(-score));
        let odd_slope = |score: f64| loss.at(score, 0.0)[1].midpoint(loss.at(-score, 0.0)[1]);
        // Past the hinge's corners, so that for it nothing is left of the odd part there.
        let line = odd_slope(1.5);
        let rest = |score: f64| (loss.value(score) - loss.value(-score)) / 2.0 - line * score;
        if spread < 1e-9 {
            return even(mean) + line * self.mean_margin + self.label_mean * rest(mean);
        }
        // Losses turn near zero, on a scale that a wide score's panels would step over.
        let turns = [0.0, 1.0 - 1e-12, 1.0 + 1e-12, 3.0, 10.0, 100.0].into_iter().flat_map(|score| [-score, score]);
        let turns = turns.map(|score| (score - mean) / spread).filter(|z| z.abs() < quadrature::REACH);
        let breaks = quadrature::breaks(1.0, turns);
        let symmetric = quadrature::integrate(|z| normal::density(z) * even(mean + spread * z), &breaks, 1e-8, drop);

        // Taking off the step that a score fixed at its mean would give leaves an integrand that dies out.
        let remainder = |side: f64| {
            let integrand = |z: f64| match odd_slope(mean + side * spread * z) - line {
                slope if slope.abs() < 1e-12 || z > 6.0 => 0.0,
                slope => slope * spread * ((self.agreement)(mean + side * spread * z) + side * self.label_mean) / 2.0,
            };
            let mut breaks: Vec<_> = breaks.iter().map(|z| side * z).filter(|&z| z >= 0.0).collect();
            breaks.sort_by(f64::total_cmp);
            quadrature::integrate(integrand, &breaks, 2e-6, drop)
        };
        symmetric + line * self.mean_margin + self.label_mean * rest(mean) + remainder(1.0) + remainder(-1.0)
    }
}
