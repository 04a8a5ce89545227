//! What a user asks for. `Spec` fixes the results; `Hardware` only says where to compute them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::Labels;
use crate::solver::Settings;

/// The default is Figure 1 of Lee and Barber, with ten times the trials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub n: Vec<usize>,
    pub d: Vec<usize>,
    /// A polynomial in x1, x2, and so on.
    pub signal: String,
    pub labels: Labels,
    pub rho: Vec<f64>,
    /// Fresh data for each rate, instead of nested flips of one data set.
    pub independent: bool,
    pub l2: f64,
    pub intercept: bool,
    #[serde(flatten)]
    pub solver: Settings,
    pub trials: usize,
    pub first_trial: usize,
    pub seed: u64,
}

impl Default for Spec {
    fn default() -> Self {
        Self {
            n: vec![400, 2000],
            d: vec![50],
            signal: "3*x1+0.5*x2^3".into(),
            labels: Labels::Logistic,
            rho: (0..=20).map(|percent| f64::from(percent) / 100.0).collect(),
            independent: false,
            l2: 0.0,
            intercept: false,
            solver: Settings::default(),
            trials: 1000,
            first_trial: 0,
            seed: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum BackendChoice {
    /// A hardware GPU if there is one and the job repays its start, else `Cpu`.
    #[default]
    Auto,
    Gpu,
    Cpu,
    /// The CPU in float64.
    Reference,
}

#[derive(Clone, Debug, Default)]
pub struct Hardware {
    pub backend: BackendChoice,
    /// An adapter's number or part of its name.
    pub device: Option<String>,
    /// Bytes for all batches in flight.
    pub memory: Option<u64>,
    pub threads: Option<usize>,
    /// A folder of edited shaders to use instead of the built-in ones.
    pub shaders: Option<PathBuf>,
}
