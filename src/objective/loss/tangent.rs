//! (2 atan(margin) - 1)^2: the loss of TangentBoost (Masnadi-Shirazi, Mahadevan and Vasconcelos).

use fearless_simd::prelude::*;

use super::{Formula, Growth, Properties, Tail, Terms};
use crate::numeric::lanes::{Lanes, Real, atan};

pub struct Tangent;

impl Formula for Tangent {
    const PROPERTIES: Properties = Properties {
        typical_curvature: 8.0,
        convex: Some(false),
        tail: Some(Tail::Rising),
        growth: Some(Growth::Balanced),
        ..Properties::UNKNOWN
    };

    #[inline]
    fn at(margin: f64, _: f64) -> [f64; 3] {
        let (miss, rate) = (2.0 * margin.atan() - 1.0, 1.0 / (1.0 + margin * margin));
        [miss * miss, 4.0 * miss * rate, 8.0 * (1.0 - margin * miss) * rate * rate]
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, _: T) -> Terms<Lanes<T, S>> {
        let miss = atan::<T, S>(simd, margin).mul_add(T::of(2.0), T::of(-1.0));
        Terms {
            value: miss * miss,
            factor: None,
            slope: miss * T::of(4.0) / margin.mul_add(margin, T::of(1.0)),
            gap: None,
        }
    }
}
