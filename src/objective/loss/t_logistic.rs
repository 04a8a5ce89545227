//! log(1 - margin + sqrt(1 + margin^2)): Ding and Vishwanathan's loss at t = 2, as van Rooyen et al. write it.
//! For a positive margin that form cancels, so sqrt(1 + m^2) - m is taken as 1 / (sqrt(1 + m^2) + m).

use fearless_simd::prelude::*;

use super::{Formula, Growth, Properties, Tail, Terms};
use crate::numeric::lanes::{Lanes, Real, ln, splat};

pub struct TLogistic;

impl Formula for TLogistic {
    const PROPERTIES: Properties = Properties {
        typical_curvature: 0.25,
        convex: Some(false),
        tail: Some(Tail::Vanishing),
        growth: Some(Growth::Logarithmic),
        ..Properties::UNKNOWN
    };

    #[inline]
    fn at(margin: f64, _: f64) -> [f64; 3] {
        let root = (1.0 + margin * margin).sqrt();
        let odds = if margin > 0.0 { 1.0 / (root + margin) } else { root - margin };
        let fall = odds / (root * (1.0 + odds));
        [odds.ln_1p(), -fall, fall * (1.0 / (1.0 + odds) + margin / root) / root]
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, _: T) -> Terms<Lanes<T, S>> {
        let one = splat::<T, S>(simd, 1.0);
        let root = margin.mul_add(margin, one).sqrt();
        let large = root + margin.abs();
        let odds = margin.simd_gt(splat::<T, S>(simd, 0.0)).select(one / large, large);
        Terms { value: ln::<T, S>(simd, one + odds), factor: None, slope: -odds / odds.mul_add(root, root), gap: None }
    }
}
