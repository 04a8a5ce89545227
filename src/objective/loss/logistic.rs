//! log(1 + exp(-margin)).

use fearless_simd::prelude::{*};

use crate::numeric::lanes::{Lanes, Real, exp_minus, splat};
use super::{Formula, Growth, Kind, Terms, Traits};

pub struct Logistic;

pub fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

impl Formula for Logistic {
    const TRAITS: Traits = Traits {
        curvature: 0.25,
        convex: true,
        linear_odd: true,
        flat: false,
        kind: Kind::Vanishing,
        growth: Growth::Linear,
    };

    #[inline]
    fn at(margin: f64, tilt: f64) -> [f64; 3] {
        // An exp that underflows is slow.
        let e = if margin.abs() > 700.0 { 0.0 } else { (-margin.abs()).exp() };
        let (sum, share) = (1.0 + e, 1.0 / (1.0 + e));
        // This is ln_1p(e) in a third of the time: the second term puts back what the sum has rounded away.
        let tail = sum.ln() + (e - (sum - 1.0)) * share;
        let doubt = if margin < 0.0 { 1.0 } else { e } * share;
        [tail + (-margin).max(0.0) - tilt * margin, -doubt - tilt, e * share * share]
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, tilt: T) -> Terms<Lanes<T, S>> {
        let (zero, one) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
        let e = exp_minus::<T, S>(simd, margin.abs());
        let slope = margin.simd_lt(zero).select(one, e) / (-one - e) - tilt;
        Terms { value: margin.mul_sub(-tilt, margin.min(zero)), factor: Some(one + e), slope, gap: None }
    }
}
