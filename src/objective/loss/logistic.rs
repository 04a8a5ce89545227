//! log(1 + exp(-margin)).

use std::f64::consts::{PI, TAU};
use std::sync::LazyLock;

use fearless_simd::prelude::*;

use super::{Formula, Growth, Properties, Tail, Terms};
use crate::numeric::lanes::{Lanes, Real, exp_minus, splat};

pub struct Logistic;

/// A logistic variable is 2 K Z, for a standard normal Z and K from Kolmogorov's distribution (Andrews and Mallows).
/// These are (4 K^2, probability) on an even grid in log K, where the trapezoid rule is good to 1e-9.
static MIXTURE: LazyLock<[(f64, f64); 20]> = LazyLock::new(|| {
    const STEP: f64 = 0.15;
    std::array::from_fn(|index| {
        let k = 0.21 * (STEP * index as f64).exp();
        let term = |odd: f64| {
            let exponent = (odd * PI / k).powi(2) / 8.0;
            (2.0 * exponent - 1.0) * (-exponent).exp()
        };
        (4.0 * k * k, STEP * TAU.sqrt() / k * (0..12).map(|j| term(f64::from(2 * j + 1))).sum::<f64>())
    })
});

pub fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

impl Formula for Logistic {
    const PROPERTIES: Properties = Properties {
        typical_curvature: 0.25,
        convex: Some(true),
        tail: Some(Tail::Vanishing),
        growth: Some(Growth::Linear),
        odd_slope: Some(-0.5),
        fits_log_odds: Some(true),
        normal_mixture: Some(|| &*MIXTURE),
        ..Properties::UNKNOWN
    };

    #[inline]
    fn at(margin: f64, _: f64) -> [f64; 3] {
        // An exp that underflows is slow.
        let e = if margin.abs() > 700.0 { 0.0 } else { (-margin.abs()).exp() };
        let (sum, share) = (1.0 + e, 1.0 / (1.0 + e));
        // This is ln_1p(e) in a third of the time: the second term puts back what the sum has rounded away.
        let tail = sum.ln() + (e - (sum - 1.0)) * share;
        let doubt = if margin < 0.0 { 1.0 } else { e } * share;
        [tail + (-margin).max(0.0), -doubt, e * share * share]
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, _: T) -> Terms<Lanes<T, S>> {
        let (zero, one) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
        let e = exp_minus::<T, S>(simd, margin.abs());
        let slope = margin.simd_lt(zero).select(one, e) / (-one - e);
        Terms { value: -margin.min(zero), factor: Some(one + e), slope, gap: None }
    }
}

#[cfg(test)]
pub struct Unclaimed;

#[cfg(test)]
impl Formula for Unclaimed {
    const PROPERTIES: Properties = Properties::UNKNOWN;

    fn at(margin: f64, smoothing: f64) -> [f64; 3] {
        Logistic::at(margin, smoothing)
    }

    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, smoothing: T) -> Terms<Lanes<T, S>> {
        Logistic::lanes::<T, S>(simd, margin, smoothing)
    }
}
