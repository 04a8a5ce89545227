//! (1 - margin)^2.

use fearless_simd::prelude::{*};

use crate::numeric::lanes::{Lanes, Real};
use super::{Formula, Growth, Kind, Terms, Traits};

pub struct Square;

impl Formula for Square {
    const TRAITS: Traits = Traits {
        curvature: 2.0,
        convex: true,
        linear_odd: true,
        flat: false,
        kind: Kind::Attained,
        growth: Growth::Neither,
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
