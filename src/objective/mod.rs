//! What a fit minimises.

mod class_weights;
mod estimator;
pub mod loss;

use loss::{Growth, Kind};

use crate::Result;
use crate::error::require;

pub use class_weights::ClassWeights;
pub use estimator::Estimator;
pub use loss::{Loss, Weighting};

#[derive(Clone, Copy, Debug)]
pub struct FitObjective {
    pub loss: Loss,
    pub l2: f64,
    pub weighting: Weighting,
    /// For drawn data: the flip thresholds of clean negatives and of clean positives.
    pub flips: [u32; 2],
}

impl FitObjective {
    pub fn plain(loss: Loss, l2: f64) -> Self {
        Self { loss, l2, weighting: Weighting::PLAIN, flips: [0; 2] }
    }

    /// A typical second derivative of a row's cost.
    pub fn curvature(&self) -> f64 {
        let Weighting { own, mirrored } = self.weighting;
        self.loss.traits().curvature * (own[0] + own[1] + mirrored[0] + mirrored[1]) / 2.0
    }

    /// Whether separable data leaves it without a minimiser.
    pub fn can_separate(&self) -> bool {
        self.loss.traits().kind == Kind::Vanishing && self.l2 == 0.0 && !self.weighting.is_two_sided()
    }

    /// Whether separable labels give it an objective of zero.
    pub fn can_cost_nothing(&self) -> bool {
        self.loss.traits().flat && self.l2 == 0.0 && !self.weighting.is_two_sided()
    }

    /// A negative weight spoils convexity, unless the loss is linear-odd and each class's own weight makes up for it.
    pub fn is_convex(&self) -> bool {
        let (Weighting { own, mirrored }, traits) = (self.weighting, self.loss.traits());
        let made_up = traits.linear_odd && (0..2).all(|class| own[class] + mirrored[class] >= 0.0);
        traits.kind == Kind::Linear || (traits.convex && (made_up || !self.has_negative_weight()))
    }

    pub fn has_negative_weight(&self) -> bool {
        self.weighting.mirrored.iter().any(|&weight| weight < 0.0)
    }

    /// Whether a negative weight falls on a loss that grows faster on one side than on the other.
    pub fn can_be_unbounded(&self) -> bool {
        self.loss.traits().growth != Growth::Neither && self.has_negative_weight()
    }
}

pub fn check_l2(l2: f64) -> Result<()> {
    require(l2 == 0.0 || (1e-12..=1e9).contains(&l2), "l2", format!("{l2:?}"), "it must be 0, or from 1e-12 to 1e9")
}

/// The unhinged loss's minimiser and objective, from the mean of y times the row and the objective at zero.
/// Without a penalty there is only its direction.
pub fn unhinged(mut moments: Vec<f64>, l2: f64, at_zero: f64) -> (Vec<f64>, f64) {
    if l2 == 0.0 {
        return (moments, f64::NEG_INFINITY);
    }
    let objective = at_zero - moments.iter().map(|moment| moment * moment).sum::<f64>() / (2.0 * l2);
    moments.iter_mut().for_each(|moment| *moment /= l2);
    (moments, objective)
}
