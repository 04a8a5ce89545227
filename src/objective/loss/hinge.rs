//! max(0, 1 - margin), rounded as width * softplus((1 - margin) / width).

use fearless_simd::prelude::{*};

use crate::numeric::lanes::{Lanes, Real, exp_minus, ln, splat};
use super::{Formula, Growth, Kind, Terms, Traits};
use super::logistic::{Logistic};

pub struct Hinge;

/// Stands for a width of zero.
const SHARP: f64 = 1e-18;

impl Formula for Hinge {
    const TRAITS: Traits = Traits {
        curvature: 0.5,
        convex: true,
        linear_odd: false,
        flat: true,
        kind: Kind::Cornered,
        growth: Growth::Linear,
    };

    #[inline]
    fn at(margin: f64, width: f64) -> [f64; 3] {
        let width = width.max(SHARP);
        match (margin - 1.0) / width {
            ..-40.0 => [1.0 - margin, -1.0, 0.0],
            40.0.. => [0.0; 3],
            beyond => {
                let [value, slope, curvature] = Logistic::at(beyond, 0.0);
                [width * value, slope, curvature / width]
            }
        }
    }

    #[inline(always)]
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, width: T) -> Terms<Lanes<T, S>> {
        let (zero, one) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
        let short = one - margin;
        let e = exp_minus::<T, S>(simd, short.abs() * T::of(1.0 / width.into().max(SHARP)));
        let share = one / (one + e);
        Terms {
            value: ln::<T, S>(simd, one + e).mul_add(width, short.max(zero)),
            factor: None,
            slope: -short.simd_gt(zero).select(one, e) * share,
            gap: Some(short.abs() * e * share),
        }
    }
}
