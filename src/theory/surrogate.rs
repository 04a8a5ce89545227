//! The risk of any margin loss, for a normal score S.
//!
//! A loss is an even part plus an odd part, so the risk is E even(S) + E[Y odd(S)]. A straight line through
//! the odd part has an exact mean, and what is left is an integral of E[Y sign(S - s)] over s.

use super::plane::Plane;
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

/// The table's error is multiplied by about this much at most. Beyond it the risk is integrated directly.
const LARGEST_AMPLIFICATION: f64 = 2.0;

/// Losses turn near a score of zero, on a scale that a wide score's panels would step over.
fn breaks(mean: f64, spread: f64) -> Vec<f64> {
    let turns = [0.0, 1.0 - 1e-12, 1.0 + 1e-12, 3.0, 10.0, 100.0].into_iter().flat_map(|score| [-score, score]);
    quadrature::breaks(1.0, turns.map(|score| (score - mean) / spread).filter(|z| z.abs() < quadrature::REACH))
}

/// The risk of the score `within . U + outside * Z + intercept`. No terms cancel here, but it takes a millisecond.
pub fn integrated(plane: &Plane, loss: Loss, within: [f64; 2], outside: f64, intercept: f64) -> f64 {
    let length = within[0].hypot(within[1]);
    let heading = if length > 0.0 { within.map(|entry| entry / length) } else { [1.0, 0.0] };
    let at = |t: f64, tolerance: f64| {
        let (chance, score) = ((1.0 + plane.label_mean(heading, t, 1e-9)) / 2.0, length * t + intercept);
        let cost = |score: f64| chance * loss.value(score) + (1.0 - chance) * loss.value(-score);
        let over_noise = |z: f64| normal::density(z) * cost(score + outside * z);
        let mean = || quadrature::integrate(over_noise, &breaks(score, outside), tolerance / normal::density(t), drop);
        normal::density(t) * if outside > 1e-9 { mean() } else { cost(score) }
    };
    let mut breaks = [breaks(intercept, length), plane.breaks(heading, 0.5)].concat();
    breaks.sort_by(f64::total_cmp);
    let risk_to = |tolerance: f64| quadrature::integrate(|t| at(t, tolerance), &breaks, tolerance, drop);
    // A rough pass finds the risk's size, which can be anything.
    risk_to(1e-8 * (1.0 + risk_to(f64::INFINITY).abs()))
}

impl<A: Fn(f64) -> f64> NormalScore<A> {
    /// `None` where the table of agreements is too coarse for this loss and score.
    pub fn risk(&self, loss: Loss) -> Option<f64> {
        let Self { mean, spread, .. } = *self;
        let even = |score: f64| loss.value(score).midpoint(loss.value(-score));
        let odd_slope = |score: f64| loss.at(score, 0.0)[1].midpoint(loss.at(-score, 0.0)[1]);
        // Past the hinge's corners, so that for it nothing is left of the odd part there.
        let line = odd_slope(1.5);
        if (odd_slope(mean.abs() + 2.0 * spread) - line).abs() * spread > LARGEST_AMPLIFICATION {
            return None;
        }
        let rest = |score: f64| (loss.value(score) - loss.value(-score)) / 2.0 - line * score;
        if spread < 1e-9 {
            return Some(even(mean) + line * self.mean_margin + self.label_mean * rest(mean));
        }
        let breaks = breaks(mean, spread);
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
        Some(symmetric + line * self.mean_margin + self.label_mean * rest(mean) + remainder(1.0) + remainder(-1.0))
    }
}
