//! Estimators and class weights, which both only weight the loss and its mirror image.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;
use crate::model::loss::Weighting;
use crate::model::named;

named!(
    "snake_case",
    pub enum Estimator {
        /// The loss on corrupted labels (Lee and Barber, equation 2).
        Plain,
        /// Its mean over the flips, on clean labels (their section 2.1).
        Smoothed,
        /// Unbiased for the clean loss, on corrupted labels (van Rooyen et al., appendix E.1).
        Corrected,
    }
);

impl Estimator {
    /// For class weights of negatives and positives.
    pub fn weighting(self, rho: f64, classes: [f64; 2]) -> Weighting {
        let (own, mirrored) = match self {
            Self::Plain => (1.0, 0.0),
            Self::Smoothed => (1.0 - rho, rho),
            Self::Corrected => ((1.0 - rho) / (1.0 - 2.0 * rho), -rho / (1.0 - 2.0 * rho)),
        };
        Weighting {
            own: classes.map(|weight| own * weight),
            mirrored: [classes[1], classes[0]].map(|weight| mirrored * weight),
        }
    }

    pub(super) fn check(self, rho: f64) -> Result<()> {
        require((0.0..=0.5).contains(&rho), "rho", rho, "a flip rate must be from 0 to 0.5")?;
        require(
            self != Self::Corrected || rho <= 0.4999,
            "rho",
            rho,
            "the corrected estimator divides by 1 - 2 rho, so it needs rho <= 0.4999",
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ClassWeights {
    /// Of negatives and of positives.
    Fixed([f64; 2]),
    /// Each class of the labels that the fit sees gets half of the weight.
    Balanced,
}

impl ClassWeights {
    pub const EQUAL: Self = Self::Fixed([1.0; 2]);

    pub fn given(self, positive_share: impl FnOnce() -> f64) -> [f64; 2] {
        match self {
            Self::Fixed(weights) => weights,
            Self::Balanced => {
                let share = positive_share();
                [1.0 - share, share].map(|share| if share > 1e-12 { 0.5 / share } else { 1.0 })
            }
        }
    }

    pub(super) fn check(self) -> Result<()> {
        let in_range = self.given(|| 0.5).iter().all(|weight| (1e-6..=1e6).contains(weight));
        require(in_range, "class-weights", String::from(self), "a weight must be from 1e-6 to 1e6")
    }
}

impl FromStr for ClassWeights {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match (text.trim(), super::axis::reals(text).as_deref()) {
            ("balanced", _) => Ok(Self::Balanced),
            (_, Ok(&[negative, positive])) => Ok(Self::Fixed([negative, positive])),
            _ => Err("write NEGATIVE,POSITIVE or balanced".into()),
        }
    }
}

impl TryFrom<String> for ClassWeights {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse()
    }
}

impl From<ClassWeights> for String {
    fn from(weights: ClassWeights) -> Self {
        if let ClassWeights::Fixed([negative, positive]) = weights {
            format!("{negative},{positive}")
        } else {
            "balanced".into()
        }
    }
}

/// The weighted share of `labels` that are positive.
pub(super) fn positive_share(labels: impl Iterator<Item = bool>, weights: Option<&[f64]>) -> f64 {
    let Some(weights) = weights else {
        let (positive, all) =
            labels.fold((0u32, 0u32), |(positive, all), label| (positive + u32::from(label), all + 1));
        return f64::from(positive) / f64::from(all);
    };
    let add = |(positive, all), (label, weight)| (positive + f64::from(label) * weight, all + weight);
    let (positive, all) = labels.zip(weights).fold((0.0, 0.0), add);
    positive / all
}

/// Scaled to a mean of one.
pub(super) fn normalised(weights: impl Iterator<Item = f64> + Clone) -> std::sync::Arc<[f64]> {
    let mean = weights.clone().sum::<f64>() / weights.clone().count() as f64;
    weights.map(|weight| weight / mean).collect()
}

/// The unhinged loss's minimiser and objective, from the mean of y times the row and the objective at zero.
/// Without a penalty there is only its direction.
pub(super) fn unhinged(mut moments: Vec<f64>, l2: f64, at_zero: f64) -> (Vec<f64>, f64) {
    if l2 == 0.0 {
        return (moments, f64::NEG_INFINITY);
    }
    let objective = at_zero - moments.iter().map(|moment| moment * moment).sum::<f64>() / (2.0 * l2);
    moments.iter_mut().for_each(|moment| *moment /= l2);
    (moments, objective)
}

pub(super) fn check_l2(l2: f64) -> Result<()> {
    require(l2 == 0.0 || (1e-12..=1e9).contains(&l2), "l2", format!("{l2:?}"), "it must be 0, or from 1e-12 to 1e9")
}

pub(super) fn check_row_weights(weights: Option<&[f64]>, rows: usize) -> Result<()> {
    let Some(weights) = weights else { return Ok(()) };
    require(
        weights.len() == rows,
        "weight-column",
        format!("{} weights", weights.len()),
        format!("there are {rows} rows"),
    )?;
    weights.iter().try_for_each(|weight| {
        require((0.0..=1e100).contains(weight), "weight-column", weight, "a weight must be finite and not negative")
    })?;
    require(weights.iter().any(|&weight| weight > 0.0), "weight-column", 0, "all weights are zero")
}
