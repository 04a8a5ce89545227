//! What a user asks for. `Spec` fixes the results; `Hardware` only says where to compute them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::{Dataset, Labels, Scale, row_weights};
use crate::objective::{ClassWeights, Estimator, Loss};
use crate::options::named;
use crate::solver::SolverSettings;

named!(
    "snake_case",
    pub enum Study {
        Sweep,
        Threshold,
    }
);

named!(
    "kebab-case",
    pub enum FeatureKind {
        Gaussian,
        Uniform,
        LongServedio,
    }
);

named!(
    "snake_case",
    pub enum Noise {
        Symmetric,
        /// Positives are flipped at `rho`, negatives at `rho_negative`.
        Class,
        /// At `rho` on the boundary, and less with the distance from it.
        Boundary,
        /// At `rho` times each row's own rate.
        Column,
    }
);

named!(
    "snake_case",
    /// The score above which a row is called positive.
    pub enum Threshold {
        Zero,
        /// The most accurate on the training labels that the fit saw.
        Tuned,
    }
);

named!(
    "snake_case",
    pub enum Kernel {
        Linear,
        Rbf,
    }
);

/// Each field is the command line's option of the same name.
/// The default is Figure 1 of Lee and Barber, with ten times the trials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub study: Study,
    /// With data, empty means all rows that are not held out.
    pub n: Vec<usize>,
    pub d: Vec<usize>,
    pub features: FeatureKind,
    pub gamma: f64,
    pub masses: [f64; 3],
    /// A polynomial in x1, x2, and so on.
    pub signal: String,
    pub labels: Labels,
    /// Set by `Sweep::with_data`.
    pub data: Option<DataSummary>,

    /// Scores synthetic fits on this many held-out rows, as a file's are.
    pub test_size: Option<usize>,
    pub test_fraction: f64,
    pub splits: usize,
    pub scale: Scale,
    pub threshold: Threshold,

    /// For a threshold study, empty means a grid around each shape's boundary.
    pub rho: Vec<f64>,
    pub noise: Noise,
    pub rho_negative: Vec<f64>,
    pub boundary_width: f64,
    pub clean_fraction: f64,
    pub noisy_weight: f64,
    /// Fresh draws for each rate, instead of nested flips of one data set.
    pub independent: bool,

    pub loss: Vec<Loss>,
    pub estimator: Vec<Estimator>,
    pub l2: Vec<f64>,
    pub class_weights: ClassWeights,
    pub intercept: bool,
    pub kernel: Kernel,
    pub bandwidth: Option<f64>,
    pub starts: usize,

    #[serde(flatten)]
    pub solver: SolverSettings,
    pub trials: usize,
    pub first_trial: usize,
    pub seed: u64,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            study: Study::Sweep,
            n: vec![400, 2000],
            d: vec![50],
            features: FeatureKind::Gaussian,
            gamma: 1.0 / 12.0,
            masses: [0.25, 0.5, 0.25],
            signal: "3*x1+0.5*x2^3".into(),
            labels: Labels::Logistic,
            data: None,
            test_size: None,
            test_fraction: 0.2,
            splits: 100,
            scale: Scale::None,
            threshold: Threshold::Zero,
            rho: (0..=20).map(|percent| f64::from(percent) / 100.0).collect(),
            noise: Noise::Symmetric,
            rho_negative: Vec::new(),
            boundary_width: 0.5,
            clean_fraction: 0.0,
            noisy_weight: 1.0,
            independent: false,
            loss: vec![Loss::Logistic],
            estimator: vec![Estimator::Plain],
            l2: vec![0.0],
            class_weights: ClassWeights::EQUAL,
            intercept: false,
            kernel: Kernel::Linear,
            bandwidth: None,
            starts: 1,
            solver: SolverSettings::default(),
            trials: 1000,
            first_trial: 0,
            seed: 0,
        }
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
    pub fn is_held_out(&self) -> bool {
        self.data.is_some() || self.test_size.is_some()
    }
}

/// A user's data.
#[derive(Clone, Debug)]
pub struct SweepData {
    pub rows: Dataset,
    /// Without it, rows are held out at random.
    pub test: Option<Dataset>,
}

/// What a spec records of its data: enough to plan the run, and to know the data again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataSummary {
    pub columns: usize,
    /// Negatives and positives.
    pub classes: [usize; 2],
    pub test_rows: Option<usize>,
    pub has_rates: bool,
    pub has_weights: bool,
    pub fingerprint: String,
}

impl SweepData {
    /// Without the rows of weight zero, which are absent.
    pub fn present(self) -> Result<Self> {
        let present = |rows: Dataset| {
            rows.check()?;
            row_weights::check(rows.weights.as_deref(), rows.rows())?;
            let present = rows.present_rows();
            Ok(if present.len() < rows.rows() { rows.select(&present) } else { rows })
        };
        Ok(Self { rows: present(self.rows)?, test: self.test.map(present).transpose()? })
    }

    pub fn note(&self) -> DataSummary {
        let positives = self.rows.labels.iter().filter(|&&label| label).count();
        DataSummary {
            columns: self.rows.columns.len(),
            classes: [self.rows.rows() - positives, positives],
            test_rows: self.test.as_ref().map(Dataset::rows),
            has_rates: self.rows.exposures.is_some(),
            has_weights: self.rows.weights.is_some(),
            fingerprint: [&self.rows]
                .into_iter()
                .chain(&self.test)
                .map(|rows| format!("{:08x}", rows.fingerprint()))
                .collect(),
        }
    }
}
