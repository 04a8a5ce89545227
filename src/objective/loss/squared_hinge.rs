//! max(0, 1 - margin)^2.

use fearless_simd::prelude::{*};

use crate::numeric::lanes::{Lanes, Real, splat};
use super::{Formula, Growth, Kind, Terms, Traits};

pub struct SquaredHinge;

impl Formula for SquaredHinge {
    const TRAITS: Traits = Traits {
        curvature: 2.0,
        convex: true,
        linear_odd: false,
        flat: true,
        kind: Kind::Attained,
        growth: Growth::Quadratic,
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
