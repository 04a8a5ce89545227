//! The standard normal distribution.

use std::f64::consts::{SQRT_2, TAU};

/// The density at z.
pub fn density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / TAU.sqrt()
}

/// P(Z > z).
pub fn tail(z: f64) -> f64 {
    0.5 * libm::erfc(z / SQRT_2)
}

/// E max(Z - z, 0).
pub fn excess(z: f64) -> f64 {
    density(z) - z * tail(z)
}
