//! The mean of a logistic label along a line, by the trapezoid rule.
//!
//! On a smooth integrand the rule's error falls exponentially with the distance to the nearest pole,
//! which here is where the signal is i pi.

use std::f64::consts::PI;
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use crate::numeric::lanes::{Lanes, exp_minus, load, splat};
use crate::numeric::normal;

const SPACING: f64 = 1.0 / 32.0;
/// The number of nodes. They reach to 7, past which the normal has a mass of 3e-12.
const NODES: usize = 448;
/// A pole this far away leaves an error below 1e-10.
const CLEARANCE: f64 = 3.6 * SPACING;

/// The nodes, and their normal masses.
static RULE: LazyLock<[[f64; NODES]; 2]> = LazyLock::new(|| {
    let places = std::array::from_fn(|index| (index as f64 - (NODES - 1) as f64 / 2.0) * SPACING);
    [places, places.map(|place| SPACING * normal::density(place))]
});

/// E tanh(signal(Z) / 2) for a polynomial, or `None` if it is too steep on a mass of more than `tolerance`.
pub fn logistic_label_mean(signal: &[f64], tolerance: f64) -> Option<f64> {
    let (mean, steep_mass) = dispatch!(Level::new(), simd => sums(simd, signal));
    (steep_mass <= tolerance).then_some(mean)
}

#[simd]
fn sums<S: Simd>(simd: S, signal: &[f64]) -> (f64, f64) {
    let ([places, masses], zero, one) = (&*RULE, splat::<f64, S>(simd, 0.0), splat::<f64, S>(simd, 1.0));
    let (mut mean, mut steep_mass) = (zero, zero);
    for index in 0..NODES / Lanes::<f64, S>::LEN {
        let (place, mass): (Lanes<f64, S>, Lanes<f64, S>) = (load(simd, places, index), load(simd, masses, index));
        let (mut value, mut slope) = (zero, zero);
        for &coefficient in signal.iter().rev() {
            (value, slope) = (value.mul_add(place, coefficient), slope.mul_add(place, value));
        }
        let odds = exp_minus::<f64, S>(simd, value.abs());
        mean = ((one - odds) / (one + odds)).copysign(value).mul_add(mass, mean);
        steep_mass += (slope * slope * CLEARANCE.powi(2)).simd_gt(value.mul_add(value, PI * PI)).select(mass, zero);
    }
    (mean.reduce_sum(), steep_mass.reduce_sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::roots::evaluate;

    #[test]
    fn a_mean_is_right_or_refused() {
        let shapes = [&[0.3, 1.0][..], &[-0.2, 0.1, 1.0], &[1.0, 1.0, -0.3, 0.2], &[-1e-4, 0.0, 1.0]];
        for (shape, scale) in
            shapes.into_iter().flat_map(|shape| [0.1, 3.0, 12.0, 25.0, 1e5].map(|scale| (shape, scale)))
        {
            let signal: Vec<_> = shape.iter().map(|coefficient| scale * coefficient).collect();
            let at = |z: f64| 1e-3 * normal::density(z) * (evaluate(&signal, z) / 2.0).tanh();
            let direct: f64 = (-9000..=9000).map(|index| at(1e-3 * f64::from(index))).sum();
            match logistic_label_mean(&signal, 1e-9) {
                Some(mean) => assert!(scale < 1e5 && (mean - direct).abs() < 1e-9, "{signal:?}: {mean} for {direct}"),
                None => assert!(scale > 3.0, "{signal:?} is gentle"),
            }
        }
    }
}
