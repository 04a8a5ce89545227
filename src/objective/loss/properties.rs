//! What is known of a loss. Code outside this folder asks these questions, and never which loss it has.

use super::Loss;

/// Each is a claim that the solver or the theory relies on. `None` claims nothing, and is always safe: such fits are
/// confirmed in float64 or left `unfinished`, and their risks are integrated numerically.
#[derive(Clone, Copy, Debug)]
pub struct Properties {
    /// A typical second derivative, which sizes the first step.
    pub typical_curvature: f64,
    /// Whether the slope jumps at a margin of one. The formula must then round that kink over the width `smoothing`.
    pub has_kink: bool,
    pub convex: Option<bool>,
    pub tail: Option<Tail>,
    pub growth: Option<Growth>,
    /// The constant s for which loss(m) - loss(-m) = 2 s m. Such a "linear-odd" loss curves alike at m and at -m.
    pub odd_slope: Option<f64>,
    /// Whether the score that minimises the risk is the log-odds of the positive class.
    pub fits_log_odds: Option<bool>,
    /// E loss(margin + spread Z) for a standard normal Z, as a function of the margin and the spread.
    pub normal_mean: Option<fn(f64, f64) -> f64>,
    /// A scale mixture of normals N for which loss(m) = E max(0, N - m).
    pub normal_mixture: Option<fn() -> Components>,
}

/// The (variance, probability) pairs of a scale mixture of normals.
pub type Components = &'static [(f64, f64)];

impl Properties {
    /// A smooth loss of which nothing else is known.
    pub const UNKNOWN: Self = Self {
        typical_curvature: 1.0,
        has_kink: false,
        convex: None,
        tail: None,
        growth: None,
        odd_slope: None,
        fits_log_odds: None,
        normal_mean: None,
        normal_mixture: None,
    };
}

/// What the loss does as the margin grows, which decides whether a fit must have a minimiser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// It tends to zero without reaching it, so separable data has no minimiser.
    Vanishing,
    /// It is zero from a margin of one on, so a minimiser need not be unique.
    Flat,
    /// It has a least value, and rises beyond it.
    Rising,
    /// The whole loss is a straight line, so a penalised fit has a closed form.
    Linear,
}

/// How loss(-m) - loss(m) grows with m. Under a negative weight it decides whether the objective is bounded below.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Growth {
    /// Neither side outgrows the other, or a closed form makes the question needless.
    Balanced,
    Logarithmic,
    Linear,
    Quadratic,
}

/// Each is true only if it is known to be.
impl Loss {
    pub(crate) fn is_convex(self) -> bool {
        self.properties().convex == Some(true)
    }

    pub(crate) fn has_kink(self) -> bool {
        self.properties().has_kink
    }

    pub(crate) fn vanishes(self) -> bool {
        self.properties().tail == Some(Tail::Vanishing)
    }

    pub(crate) fn has_flat_tail(self) -> bool {
        self.properties().tail == Some(Tail::Flat)
    }

    pub(crate) fn is_linear(self) -> bool {
        self.properties().tail == Some(Tail::Linear)
    }

    pub(crate) fn grows_quadratically(self) -> bool {
        self.properties().growth == Some(Growth::Quadratic)
    }

    /// Whether the sigmoid of a fitted score estimates the probability of the positive class.
    pub fn fits_log_odds(self) -> bool {
        self.properties().fits_log_odds == Some(true)
    }
}
