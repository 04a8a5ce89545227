//! (1 - margin)^2.

use fearless_simd::prelude::*;

use super::{Formula, Growth, Properties, Tail, Terms};
use crate::numeric::lanes::{Lanes, Real};

pub struct Square;

impl Formula for Square {
    const PROPERTIES: Properties = Properties {
        typical_curvature: 2.0,
        convex: Some(true),
        tail: Some(Tail::Rising),
        growth: Some(Growth::Balanced),
        odd_slope: Some(-2.0),
        normal_mean: Some(|margin, spread| (margin - 1.0).powi(2) + spread * spread),
        ..Properties::UNKNOWN
    };

    #[inline]
    fn at(margin: f64, _: f64) -> [f64; 3] {
        [(margin - 1.0).powi(2), 2.0 * (margin - 1.0), 2.0]
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(_: S, margin: Lanes<T, S>, _: T) -> Terms<Lanes<T, S>> {
        let past = margin - T::of(1.0);
        Terms { value: past * past, factor: None, slope: past + past, gap: None }
    }
}
