//! The logistic loss log(1 + exp(-margin)), in float64 and without overflow.

pub fn loss(margin: f64) -> f64 {
    (-margin.abs()).exp().ln_1p() + (-margin).max(0.0)
}

pub fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

/// The loss's second derivative is greatest at margin zero, where it is this.
pub const GREATEST_CURVATURE: f64 = 0.25;
