//! max(0, 1 - margin)^2.

use fearless_simd::prelude::*;

use super::{Formula, Growth, Properties, Tail, Terms};
use crate::numeric::lanes::{Lanes, Real, splat};
use crate::numeric::normal;

pub struct SquaredHinge;

impl Formula for SquaredHinge {
    const PROPERTIES: Properties = Properties {
        typical_curvature: 2.0,
        convex: Some(true),
        tail: Some(Tail::Flat),
        growth: Some(Growth::Quadratic),
        normal_mean: Some(|margin, spread| {
            let z = (margin - 1.0) / spread;
            spread * spread * (normal::tail(z) - z * normal::excess(z))
        }),
        ..Properties::UNKNOWN
    };

    #[inline]
    fn at(margin: f64, _: f64) -> [f64; 3] {
        let short = (1.0 - margin).max(0.0);
        [short * short, -2.0 * short, if short > 0.0 { 2.0 } else { 0.0 }]
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, _: T) -> Terms<Lanes<T, S>> {
        let past = (margin - T::of(1.0)).min(splat::<T, S>(simd, 0.0));
        Terms { value: past * past, factor: None, slope: past + past, gap: None }
    }
}
