//! What a user asks for: every option that can change a result, declared once. `Design` checks a `Spec`.

mod declare;

pub use declare::Overrides;
use declare::specs;
use serde::{Deserialize, Serialize};

use super::DataSummary;
use crate::data::{FeatureKind, Labels, Scale};
use crate::error::{require, require_count, require_within};
use crate::estimate::{Fitting, Kernel, Model};
use crate::objective::{ClassWeights, Estimator, Loss};
use crate::options::named;
use crate::solver::{Method, SolverSettings};
use crate::statistics::Threshold;
use crate::{Error, Result};

specs! {
    trials {
        "Trials" {
            /// Training rows: a list (400,2000), a range (100:500:100) or a log range (log:100:1e4:5)
            /// [default: 400,2000; a file: all; threshold: 250,500,1000,2000]
            n: Vec<usize> = vec![400, 2000];
            /// Features: a list or range [default: 50; threshold: 25,50]
            d: Vec<usize> = vec![50];
            /// A polynomial in x1, x2, ... that the labels depend on [default: 3*x1+0.5*x2^3; threshold: x1]
            signal: String = "3*x1+0.5*x2^3".into(), "POLYNOMIAL";
            /// Positive with probability sigmoid(signal), or where the signal is positive [default: logistic;
            /// threshold: sign]
            labels: Labels = Labels::Logistic;
            /// Flip rates from 0 to 0.5: a list or range [default: 0:0.2:0.01; threshold: a grid around the boundary]
            rho: Vec<f64> = (0..=20).map(|percent| f64::from(percent) / 100.0).collect();
            /// Draw afresh for each rate, instead of nested flips of one data set
            independent: bool = false;
            /// Trials in each cell, over all splits [default: 1000; verify: 10]
            trials: usize = 1000;
            /// The number of the first trial, to replay one [default: 0]
            first_trial: usize = 0;
        }
    }
    sweep {
        "Objective" {
            /// A list of losses [default: logistic]
            loss: Vec<Loss> = vec![Loss::Logistic];
            /// A list of estimators [default: plain]
            estimator: Vec<Estimator> = vec![Estimator::Plain];
            /// Add L2 / 2 * |w|^2 to the mean loss: a list or range [default: 0]
            l2: Vec<f64> = vec![0.0];
        }
        "Data" {
            /// The share of each class that a split holds out [default: 0.2]
            test_fraction: f64 = 0.2;
            /// Splits, over which the trials are spread [default: 100]
            splits: usize = 100;
            /// The distribution of synthetic features. Uniform is on [0, 1] [default: gaussian]
            features: FeatureKind = FeatureKind::Gaussian;
            /// Long and Servedio's points are (1, 0), (g, 5g) and (g, -g) [default: 1/12]
            gamma: f64 = 1.0 / 12.0;
            /// The masses of Long and Servedio's three points [default: 0.25,0.5,0.25]
            masses: [f64; 3] = [0.25, 0.5, 0.25];
            /// Score synthetic fits on this many held-out rows, as a file's are
            test_size: Option<usize> = None, "ROWS";
        }
        "Noise" {
            /// How flips depend on the row [default: symmetric, or as --rho-negative or --rate-column imply]
            noise: Noise = Noise::Symmetric;
            /// Class-dependent noise: the rates for negatives. --rho is then for positives
            rho_negative: Vec<f64> = Vec::new();
            /// How far boundary noise reaches, over the root mean square distance [default: 0.5]
            boundary_width: f64 = 0.5;
            /// The share of training rows that are known to be clean [default: 0]
            clean_fraction: f64 = 0.0;
            /// The weight of a row that is not known to be clean, beside one that is [default: 1]
            noisy_weight: f64 = 1.0;
        }
    }
    fit {
        "Objective" {
            /// The loss to minimise [default: logistic]
            loss: Loss = Loss::Logistic;
            /// Add L2 / 2 * |w|^2 to the mean loss [default: 0]
            l2: f64 = 0.0;
            /// `corrected` takes the labels to be flipped at --rho, and `smoothed` fits as if they were [default:
            /// plain]
            estimator: Estimator = Estimator::Plain;
            /// The flip rate that the estimator allows for [default: 0]
            rho: f64 = 0.0;
        }
    }
    model {
        "Objective" {
            /// Weights of the classes' losses: NEGATIVE,POSITIVE, or `balanced` [default: 1,1]
            class_weights: ClassWeights = ClassWeights::EQUAL, "WEIGHTS";
            /// `rbf` gives the unhinged loss a Gaussian kernel [default: linear]
            kernel: Kernel = Kernel::Linear;
            /// The kernel's standard deviation [default: the root of the columns' summed variances]
            bandwidth: Option<f64> = None;
            /// For objectives that are not convex: the best of a start at zero and K - 1 random ones [default: 1]
            starts: usize = 1, "K";
            /// Scale columns, as fitted on the training rows [default: standard for a sweep on a file, else none]
            scale: Scale = Scale::None;
            /// Classify at a score of zero, or at the one most accurate on the training labels [default: zero]
            threshold: Threshold = Threshold::Zero;
        }
    }
    solver {
        "Solver" {
            /// Fixes whatever is random, on every backend: synthetic data, flips, splits and starting points [default: 0]
            seed: u64 = 0;
            /// L-BFGS or plain gradient descent, both with Armijo steps [default: lbfgs]
            method: Method = Method::Lbfgs;
            /// The largest gradient entry of a converged fit [default: 1e-5]
            tol: f64 = 1e-5;
            /// The most rounds of descent before Newton's method finishes a fit in float64 [default: 1000]
            max_rounds: usize = 1000;
        }
        "Objective" {
            /// Fit an intercept, which is not penalised. --no-intercept fits none [default: for files only]
            intercept: bool = false;
        }
    }
}

named!(
    "snake_case",
    /// Which summary is made of a run's fits.
    pub enum Study {
        /// Risks and errors for each flip rate.
        Sweep,
        /// Where the logistic minimiser begins to exist.
        Threshold,
    }
);

named!(
    "snake_case",
    /// How the chance of a flip depends on the row.
    pub enum Noise {
        /// Every row is flipped at `rho`.
        Symmetric,
        /// Positives are flipped at `rho`, and negatives at `rho_negative`.
        Class,
        /// At `rho` on the boundary, and less with the distance from it.
        Boundary,
        /// At `rho` times each row's own rate.
        Column,
    }
);

impl Default for Spec {
    fn default() -> Self {
        Self::declared_defaults()
    }
}

impl Default for FitSpec {
    fn default() -> Self {
        Self { intercept: true, ..Self::declared_defaults() }
    }
}

impl ModelOptions {
    /// The default loss, and whether there is an intercept by default, where the kernel decides them.
    pub fn implied_defaults(&self) -> Option<(Loss, bool)> {
        (self.kernel == Some(Kernel::Rbf)).then_some((Loss::Unhinged, false))
    }
}

impl SharedSpec {
    /// Checks the fields for fits of these `losses`.
    pub fn fitting(&self, losses: &[Loss]) -> Result<Fitting> {
        let Self { kernel, bandwidth, starts, class_weights, method, tol, max_rounds, intercept, seed, .. } = *self;
        class_weights.check()?;
        require_within("tol", tol, 1e-12, 0.01)?;
        require_count("max-rounds", max_rounds, 1_000_000_000)?;
        require_count("starts", starts, 1000)?;
        if let Some(bandwidth) = bandwidth {
            require(kernel == Kernel::Rbf, "bandwidth", bandwidth, "it needs --kernel rbf")?;
            require_within("bandwidth", bandwidth, 1e-100, 1e100)?;
        }
        let model = match (kernel, losses.iter().find(|loss| !loss.is_linear())) {
            (Kernel::Linear, _) => Model::Linear { starts },
            (Kernel::Rbf, None) => Model::Kernel { bandwidth },
            (Kernel::Rbf, Some(loss)) => {
                return Err(Error::input("loss", loss, "--kernel rbf is for the unhinged loss only"));
            }
        };
        let solver = SolverSettings { method, tol, max_rounds: max_rounds as u32 };
        Ok(Fitting { model, intercept, class_weights, solver, seed })
    }
}

impl Spec {
    /// The defaults of a threshold study.
    pub fn threshold() -> Self {
        let (n, d) = (vec![250, 500, 1000, 2000], vec![25, 50]);
        Self {
            study: Study::Threshold,
            n,
            d,
            signal: "x1".into(),
            labels: Labels::Sign,
            rho: Vec::new(),
            ..Self::default()
        }
    }

    /// The defaults of a sweep on a user's data.
    pub fn for_data() -> Self {
        Self { n: Vec::new(), scale: Scale::Standard, intercept: true, ..Self::default() }
    }

    /// Long and Servedio's three points, all positive.
    pub fn long_servedio() -> Self {
        Self {
            n: vec![800],
            d: vec![2],
            features: FeatureKind::LongServedio,
            signal: "1".into(),
            labels: Labels::Sign,
            ..Self::default()
        }
    }

    /// Mease and Wyner's sparse hyperplane, on the Gaussian features that van Rooyen et al.'s numbers point to.
    pub fn mease() -> Self {
        Self {
            n: vec![800],
            d: vec![20],
            signal: "x1+x2+x3+x4+x5-2.5".into(),
            labels: Labels::Sign,
            intercept: true,
            ..Self::default()
        }
    }

    /// Whether fits are scored on held-out rows, split by split.
    pub(crate) fn is_held_out(&self) -> bool {
        self.data.is_some() || self.test_size.is_some()
    }
}
