//! What a fit minimises:
//!
//! mean(row weight * (own * loss(margin) + mirrored * loss(-margin))) + l2 / 2 * |w|^2,
//!
//! where the margin is y (w . x + intercept). The estimator and the class weights set `own` and `mirrored`. With
//! own = 1 and mirrored = 0 this is equation 2 of Lee and Barber. Only a linear loss has its intercept penalised.

mod class_weights;
mod estimator;
pub mod loss;

use loss::Growth;

use crate::Result;
use crate::error::require;

pub use class_weights::ClassWeights;
pub use estimator::Estimator;
pub use loss::{Loss, Weighting};

/// One fit's objective.
#[derive(Clone, Copy, Debug)]
pub struct FitObjective {
    pub loss: Loss,
    pub l2: f64,
    pub weighting: Weighting,
    /// For data that a backend draws: the `noise::flip_threshold` of clean negatives and of clean positives.
    pub flips: [u32; 2],
}

impl FitObjective {
    pub fn plain(loss: Loss, l2: f64) -> Self {
        Self { loss, l2, weighting: Weighting::PLAIN, flips: [0; 2] }
    }

    /// A typical second derivative of a row's cost.
    pub fn curvature(&self) -> f64 {
        let Weighting { own, mirrored } = self.weighting;
        self.loss.properties().typical_curvature * (own[0] + own[1] + mirrored[0] + mirrored[1]) / 2.0
    }

    /// Whether separable data leaves the objective without a minimiser.
    pub fn can_separate(&self) -> bool {
        self.loss.vanishes() && self.l2 == 0.0 && !self.weighting.is_two_sided()
    }

    /// Whether separable data lets the objective reach zero.
    pub fn can_cost_nothing(&self) -> bool {
        self.loss.has_flat_tail() && self.l2 == 0.0 && !self.weighting.is_two_sided()
    }

    /// Whether the objective is known to be convex. A negative weight spoils that, unless the loss is linear-odd and
    /// each class's own weight makes up for it.
    #[inline]
    pub fn is_convex(&self) -> bool {
        let Weighting { own, mirrored } = self.weighting;
        let made_up =
            || self.loss.properties().odd_slope.is_some() && (0..2).all(|class| own[class] + mirrored[class] >= 0.0);
        (self.loss.is_convex() && (!self.has_negative_weight() || made_up())) || self.loss.is_linear()
    }

    /// Whether a vanishing gradient is enough to show a minimum. That takes convexity, and a tail that is known:
    /// along an unknown one the gradient may vanish while the weights run away.
    pub fn is_settled_by_gradient(&self) -> bool {
        self.is_convex() && self.loss.properties().tail.is_some()
    }

    pub fn has_negative_weight(&self) -> bool {
        self.weighting.mirrored.iter().any(|&weight| weight < 0.0)
    }

    /// Whether a negative weight falls on a loss that is not known to grow alike on both sides.
    #[inline]
    pub fn can_be_unbounded(&self) -> bool {
        self.has_negative_weight() && self.loss.properties().growth != Some(Growth::Balanced)
    }
}

pub fn check_l2(l2: f64) -> Result<()> {
    require(l2 == 0.0 || (1e-12..=1e9).contains(&l2), "l2", format!("{l2:?}"), "it must be 0, or from 1e-12 to 1e9")
}

/// A linear loss's minimiser and minimum, from `moments`, which is minus the gradient, and the objective at zero.
/// Without a penalty the objective is unbounded below, and the direction of steepest descent stands in.
pub fn linear_minimiser(mut moments: Vec<f64>, l2: f64, at_zero: f64) -> (Vec<f64>, f64) {
    if l2 == 0.0 {
        return (moments, f64::NEG_INFINITY);
    }
    let objective = at_zero - moments.iter().map(|moment| moment * moment).sum::<f64>() / (2.0 * l2);
    moments.iter_mut().for_each(|moment| *moment /= l2);
    (moments, objective)
}
