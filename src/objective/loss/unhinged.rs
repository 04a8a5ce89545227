//! 1 - margin (van Rooyen, Menon and Williamson). With class weights it is their "whinge" loss, up to a constant.

use fearless_simd::prelude::{*};

use crate::numeric::lanes::{Lanes, Real, splat};
use super::{Formula, Growth, Kind, Terms, Traits};

pub struct Unhinged;

impl Formula for Unhinged {
    const TRAITS: Traits = Traits {
        curvature: 1.0,
        convex: true,
        linear_odd: true,
        flat: false,
        kind: Kind::Linear,
        growth: Growth::Neither,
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
