//! max(0, 1 - margin), rounded as smoothing * softplus((1 - margin) / smoothing).

use fearless_simd::prelude::*;

use super::logistic::Logistic;
use super::{Formula, Growth, Properties, Tail, Terms};
use crate::numeric::lanes::{Lanes, Real, exp_minus, ln, splat};
use crate::numeric::normal;

pub struct Hinge;

/// Stands in for a smoothing of zero, which cannot be divided by.
const SHARP: f64 = 1e-18;

impl Formula for Hinge {
    const PROPERTIES: Properties = Properties {
        typical_curvature: 0.5,
        has_kink: true,
        convex: Some(true),
        tail: Some(Tail::Flat),
        growth: Some(Growth::Linear),
        normal_mean: Some(|margin, spread| spread * normal::excess((margin - 1.0) / spread)),
        ..Properties::UNKNOWN
    };

    #[inline]
    fn at(margin: f64, smoothing: f64) -> [f64; 3] {
        let smoothing = smoothing.max(SHARP);
        match (margin - 1.0) / smoothing {
            ..-40.0 => [1.0 - margin, -1.0, 0.0],
            40.0.. => [0.0; 3],
            beyond => {
                let [value, slope, curvature] = Logistic::at(beyond, 0.0);
                [smoothing * value, slope, curvature / smoothing]
            }
        }
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, smoothing: T) -> Terms<Lanes<T, S>> {
        let (zero, one) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
        let short = one - margin;
        let e = exp_minus::<T, S>(simd, short.abs() * T::of(1.0 / smoothing.into().max(SHARP)));
        let share = one / (one + e);
        Terms {
            value: ln::<T, S>(simd, one + e).mul_add(smoothing, short.max(zero)),
            factor: None,
            slope: -short.simd_gt(zero).select(one, e) * share,
            gap: Some(short.abs() * e * share),
        }
    }
}
