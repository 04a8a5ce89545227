//! Closed forms on Gaussian features, for a loss that is E max(0, N - margin) with N a scale mixture of normals.
//!
//! The logistic loss is one. With the score S = w . X + c, the risk is R(|w|, c) - E[Y S] / 2, where
//! R = E |S + N| / 2 is Lee and Barber's regulariser: a short sum over the mixture.

use std::f64::consts::TAU;

use super::Minimum;
use crate::data::Labels;
use crate::numeric::{normal, roots};
use crate::objective::Loss;
use crate::objective::loss::Components;

/// The mixture N of one loss.
#[derive(Clone, Copy)]
pub struct NormalMixture(Components);

impl NormalMixture {
    pub fn of(loss: Loss) -> Option<Self> {
        loss.properties().normal_mixture.map(|mixture| Self(mixture()))
    }

    /// The mean over the mixture of `f(the standard deviation of S + N)`.
    fn mean(self, norm: f64, f: impl Fn(f64) -> f64) -> f64 {
        self.0.iter().map(|(variance, probability)| probability * f((norm * norm + variance).sqrt())).sum()
    }

    /// R(|w|, c).
    pub fn regulariser(self, norm: f64, intercept: f64) -> f64 {
        if intercept == 0.0 {
            return self.mean(norm, |spread| spread) / TAU.sqrt();
        }
        intercept.abs() / 2.0 + self.mean(norm, |spread| spread * normal::excess(intercept.abs() / spread))
    }
}

/// |E[Y X]| and E[Y], which are all that the risk along E[Y X] depends on.
#[derive(Clone, Copy)]
pub struct Moments {
    pub correlation: f64,
    pub mean: f64,
    pub labels: Labels,
}

impl Moments {
    /// The minimiser of the penalised risk under symmetric noise at rate `rho`. It points along E[Y X].
    pub fn minimum(&self, mixture: NormalMixture, rho: f64, l2: f64, with_intercept: bool) -> Minimum {
        let infimum = Minimum::SEPARATED;
        let (correlation, mean) = ((1.0 - 2.0 * rho) * self.correlation, (1.0 - 2.0 * rho) * self.mean);
        if with_intercept && 1.0 - mean.abs() <= 1e-10 {
            return infimum;
        }
        let best_intercept = |norm: f64| {
            let slope = |c: f64| mixture.mean(norm, |spread| 0.5 - normal::tail(c / spread)) - mean / 2.0;
            let bound = 10.0 * (norm + 5.0);
            if with_intercept { roots::between(slope, -bound, bound).unwrap_or(bound.copysign(mean)) } else { 0.0 }
        };
        let slope = |norm: f64| {
            let intercept = best_intercept(norm);
            mixture.mean(norm, |spread| norm / spread * normal::density(intercept / spread)) + l2 * norm
                - correlation / 2.0
        };
        // The slope of a separable population is about -1 / norm^2, which the moments' error hides beyond 1e5.
        let longest = if self.labels == Labels::Sign && rho == 0.0 && l2 == 0.0 { 1e5 } else { 1e9 };
        let found = if correlation == 0.0 { Some(0.0) } else { roots::between(slope, 0.0, longest) };
        found.map_or(infimum, |norm| {
            let intercept = best_intercept(norm);
            let risk = mixture.regulariser(norm, intercept) - (norm * self.correlation + intercept * self.mean) / 2.0;
            Minimum { norm: Some(norm), intercept, risk: risk.max(0.0), risk_se: None }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mixture_agrees_with_direct_integration() {
        for (norm, intercept) in
            [(0.0, 0.0), (0.0, 3.0), (0.3, -1.0), (2.0, 0.0), (5.0, 20.0), (50.0, -7.0), (1000.0, 0.0)]
        {
            let step = 1e-4;
            let at = |z: f64| {
                normal::density(z)
                    * Loss::Logistic.value(norm * z + intercept).midpoint(Loss::Logistic.value(-norm * z - intercept))
            };
            let direct: f64 = (-100_000..=100_000).map(|index| step * at(f64::from(index) * step)).sum();
            approx::assert_abs_diff_eq!(
                NormalMixture::of(Loss::Logistic).unwrap().regulariser(norm, intercept),
                direct,
                epsilon = 5e-8
            );
        }
    }
}
