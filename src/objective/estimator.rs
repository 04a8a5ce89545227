//! Estimators, which differ only in how they weight loss(margin) and loss(-margin).

use super::Weighting;
use crate::Result;
use crate::error::require;
use crate::options::named;

named!(
    "snake_case",
    /// How a fit allows for label noise.
    pub enum Estimator {
        /// The loss on corrupted labels (Lee and Barber, equation 2).
        Plain,
        /// The plain objective's mean over the flips, on clean labels (their section 2.1).
        Smoothed,
        /// Unbiased for the clean loss, on corrupted labels (van Rooyen et al., appendix E.1).
        Corrected,
    }
);

impl Estimator {
    /// At the flip rate `rho`, with these weights on the negative and the positive class.
    pub(crate) fn weighting(self, rho: f64, classes: [f64; 2]) -> Weighting {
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

    pub(crate) fn check(self, rho: f64) -> Result<()> {
        require((0.0..=0.5).contains(&rho), "rho", rho, "a flip rate must be from 0 to 0.5")?;
        require(
            self != Self::Corrected || rho <= 0.4999,
            "rho",
            rho,
            "the corrected estimator divides by 1 - 2 rho, so it needs rho <= 0.4999",
        )
    }
}
