//! 1 - margin (van Rooyen, Menon and Williamson). With class weights it is their "whinge" loss, up to a constant.

use fearless_simd::prelude::*;

use super::{Formula, Growth, Properties, Tail, Terms};
use crate::numeric::lanes::{Lanes, Real, splat};

pub struct Unhinged;

impl Formula for Unhinged {
    const PROPERTIES: Properties = Properties {
        convex: Some(true),
        tail: Some(Tail::Linear),
        growth: Some(Growth::Balanced),
        odd_slope: Some(-1.0),
        normal_mean: Some(|margin, _| 1.0 - margin),
        ..Properties::UNKNOWN
    };

    #[inline]
    fn at(margin: f64, _: f64) -> [f64; 3] {
        [1.0 - margin, -1.0, 0.0]
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, _: T) -> Terms<Lanes<T, S>> {
        let one = splat::<T, S>(simd, 1.0);
        Terms { value: one - margin, factor: None, slope: -one, gap: None }
    }
}
