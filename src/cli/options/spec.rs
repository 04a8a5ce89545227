//! The options that make up a spec. Those that are not given keep the defaults that fit the data.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{ColumnOptions, Frames, Inputs, one_of, quote, spell};
use crate::data::{Labels, Scale};
use crate::error::require;
use crate::io::Manifest;
use crate::objective::{ClassWeights, Estimator, Loss};
use crate::options::axis;
use crate::solver::{Method, SolverSettings};
use crate::study::{Design, FeatureKind, Kernel, Noise, Spec, Study, SweepData, Threshold};
use crate::{Error, Result};

// Aliases, so that clap reads one argument into a list.
type Sizes = Vec<usize>;
type Reals = Vec<f64>;

/// Overwrites each named field of `$spec` for which `$options` has a value.
macro_rules! apply {
    ($options:expr, $spec:expr; $($field:ident),*) => {
        $(if let Some(value) = $options.$field.clone() { $spec.$field = value.into(); })*
    };
}
pub(in crate::cli) use apply;

#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Solver")]
pub struct SolverOptions {
    /// L-BFGS or plain gradient descent, both with Armijo steps [default: lbfgs]
    #[arg(long, value_parser = one_of::<Method>())]
    method: Option<Method>,
    /// The largest gradient entry of a converged fit [default: 1e-5]
    #[arg(long, allow_hyphen_values = true)]
    tol: Option<f64>,
    /// The most rounds of descent before Newton's method finishes a fit in float64 [default: 1000]
    #[arg(long)]
    max_rounds: Option<u32>,
    /// Fit an intercept, which is not penalised [default: for files only]
    #[arg(long, overrides_with = "no_intercept", help_heading = "Objective")]
    intercept: bool,
    /// Fit no intercept
    #[arg(long, help_heading = "Objective")]
    no_intercept: bool,
}

impl SolverOptions {
    pub fn apply(&self, settings: &mut SolverSettings, intercept: &mut bool) {
        apply!(self, settings; method, tol, max_rounds);
        *intercept = self.intercept || (*intercept && !self.no_intercept);
    }
}

/// For every study of trials.
#[derive(Args, Clone, Default, PartialEq)]
#[command(allow_negative_numbers = true, next_help_heading = "Trials")]
pub struct TrialOptions {
    /// Training rows: a list (400,2000), a range (100:500:100) or a log range (log:100:1e4:5) [default: 400,2000; a file: all; threshold: 250,500,1000,2000]
    #[arg(long, value_parser = axis::sizes, allow_hyphen_values = true)]
    n: Option<Sizes>,
    /// Features: a list or range [default: 50; threshold: 25,50]
    #[arg(long, value_parser = axis::sizes, allow_hyphen_values = true)]
    d: Option<Sizes>,
    /// A polynomial in x1, x2, ... that the labels depend on [default: 3*x1+0.5*x2^3; threshold: x1]
    #[arg(long, allow_hyphen_values = true, value_name = "POLYNOMIAL")]
    signal: Option<String>,
    /// Positive with probability sigmoid(signal), or where the signal is positive [default: logistic; threshold: sign]
    #[arg(long, value_parser = one_of::<Labels>())]
    labels: Option<Labels>,
    /// Flip rates from 0 to 0.5: a list or range [default: 0:0.2:0.01; threshold: a grid around the boundary]
    #[arg(long, value_parser = axis::reals, allow_hyphen_values = true)]
    rho: Option<Reals>,
    /// Draw afresh for each rate, instead of nested flips of one data set
    #[arg(long)]
    independent: bool,
    /// Trials in each cell, over all splits [default: 1000; verify: 10]
    #[arg(long, value_parser = axis::count)]
    trials: Option<usize>,
    /// The number of the first trial, to replay one [default: 0]
    #[arg(long, value_parser = axis::count)]
    first_trial: Option<usize>,
    /// Fixes the data on every backend [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    solver: SolverOptions,
}

impl TrialOptions {
    pub fn over(&self, mut spec: Spec) -> Spec {
        apply!(self, spec; n, d, signal, labels, rho, trials, first_trial, seed);
        self.solver.apply(&mut spec.solver, &mut spec.intercept);
        Spec { independent: self.independent || spec.independent, ..spec }
    }
}

/// For sweeps and single fits.
#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Objective")]
pub struct ModelOptions {
    /// Weights of the classes' losses: NEGATIVE,POSITIVE, or `balanced` [default: 1,1]
    #[arg(long, value_name = "WEIGHTS")]
    pub class_weights: Option<ClassWeights>,
    /// `rbf` gives the unhinged loss a Gaussian kernel [default: linear]
    #[arg(long, value_parser = one_of::<Kernel>())]
    pub kernel: Option<Kernel>,
    /// The kernel's standard deviation [default: the root of the columns' summed variances]
    #[arg(long, allow_hyphen_values = true)]
    pub bandwidth: Option<f64>,
    /// For objectives that are not convex: the best of a start at zero and K - 1 random ones [default: 1]
    #[arg(long, value_name = "K")]
    pub starts: Option<usize>,
    /// Scale columns, as fitted on the training rows [default: standard for a sweep on a file, else none]
    #[arg(long, value_parser = one_of::<Scale>())]
    pub scale: Option<Scale>,
    /// Classify at a score of zero, or at the one most accurate on the training labels [default: zero]
    #[arg(long, value_parser = one_of::<Threshold>())]
    pub threshold: Option<Threshold>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Preset {
    /// Three points, all positive
    LongServedio,
    /// Twenty Gaussian features, positive where the first five add up to more than 2.5
    Mease,
}

#[derive(Args, Clone, Default, PartialEq)]
pub struct SweepOptions {
    #[command(flatten)]
    trials: TrialOptions,
    /// A CSV, TSV, Parquet, NumPy or LIBSVM file, instead of synthetic data
    #[arg(long, value_name = "FILE", conflicts_with_all = ["d", "signal", "labels", "features", "source", "gamma", "masses"], help_heading = "Data")]
    data: Option<PathBuf>,
    /// A file of test rows, instead of splits
    #[arg(long, value_name = "FILE", requires = "data", conflicts_with = "test_fraction", help_heading = "Data")]
    test: Option<PathBuf>,
    /// The share of each class that a split holds out [default: 0.2]
    #[arg(long, requires = "data", allow_hyphen_values = true, help_heading = "Data")]
    test_fraction: Option<f64>,
    /// Splits, over which the trials are spread [default: 100]
    #[arg(long, help_heading = "Data")]
    splits: Option<usize>,
    /// A distribution from the papers, which sets the defaults of --n, --d, --signal and --labels
    #[arg(long, value_enum, help_heading = "Data")]
    source: Option<Preset>,
    /// The distribution of synthetic features. Uniform is on [0, 1] [default: gaussian]
    #[arg(long, value_parser = one_of::<FeatureKind>(), help_heading = "Data")]
    features: Option<FeatureKind>,
    /// Long and Servedio's points are (1, 0), (g, 5g) and (g, -g) [default: 1/12]
    #[arg(long, value_parser = axis::fraction, help_heading = "Data")]
    gamma: Option<f64>,
    /// Their three masses [default: 0.25,0.5,0.25]
    #[arg(long, value_parser = masses, help_heading = "Data")]
    masses: Option<[f64; 3]>,
    /// Score synthetic fits on this many held-out rows, as a file's are
    #[arg(long, value_parser = axis::count, value_name = "ROWS", help_heading = "Data")]
    test_size: Option<usize>,
    #[command(flatten)]
    columns: ColumnOptions,

    /// How flips depend on the row [default: symmetric, or as --rho-negative or --rate-column imply]
    #[arg(long, value_parser = one_of::<Noise>(), help_heading = "Noise")]
    noise: Option<Noise>,
    /// Class-dependent noise: the rates for negatives. --rho is then for positives
    #[arg(long, value_parser = axis::reals, allow_hyphen_values = true, help_heading = "Noise")]
    rho_negative: Option<Reals>,
    /// How far boundary noise reaches, over the root mean square distance [default: 0.5]
    #[arg(long, allow_hyphen_values = true, help_heading = "Noise")]
    boundary_width: Option<f64>,
    /// A column of each row's flip rate. --rho then multiplies it [its default: 0,1]
    #[arg(long, value_name = "COLUMN", requires = "data", help_heading = "Noise")]
    rate_column: Option<String>,
    /// The share of training rows that are known to be clean [default: 0]
    #[arg(long, allow_hyphen_values = true, help_heading = "Noise")]
    clean_fraction: Option<f64>,
    /// The weight of the other rows beside those [default: 1]
    #[arg(long, allow_hyphen_values = true, help_heading = "Noise")]
    noisy_weight: Option<f64>,

    /// A list of losses [default: logistic]
    #[arg(long, value_parser = one_of::<Loss>(), value_delimiter = ',', help_heading = "Objective")]
    loss: Option<Vec<Loss>>,
    /// A list of estimators [default: plain]
    #[arg(long, value_parser = one_of::<Estimator>(), value_delimiter = ',', help_heading = "Objective")]
    estimator: Option<Vec<Estimator>>,
    /// Add L2 / 2 * |w|^2 to the mean loss: a list or range [default: 0]
    #[arg(long, value_parser = axis::reals, allow_hyphen_values = true, help_heading = "Objective")]
    l2: Option<Reals>,
    #[command(flatten)]
    model: ModelOptions,
}

fn masses(text: &str) -> std::result::Result<[f64; 3], String> {
    let masses = text.split(',').map(axis::fraction).collect::<std::result::Result<Vec<_>, _>>()?;
    masses.try_into().map_err(|_| "there are three points".into())
}

/// A checked request.
pub struct Loaded {
    pub design: Design,
    pub data: Option<SweepData>,
    /// What the user should know of how it was read.
    pub notes: Vec<String>,
    /// `Inputs`, for the run's folder. Null for synthetic data.
    pub inputs: serde_json::Value,
}

impl SweepOptions {
    /// The defaults that the choice of data, noise and kernel imply.
    fn defaults(&self) -> Spec {
        let mut spec = match (self.source, self.features) {
            _ if self.data.is_some() => Spec::for_data(),
            (Some(Preset::Mease), _) => Spec::mease(),
            (Some(Preset::LongServedio), _) | (_, Some(FeatureKind::LongServedio)) => Spec::long_servedio(),
            _ => Spec::default(),
        };
        if self.rate_column.is_some() {
            (spec.noise, spec.rho) = (Noise::Column, vec![0.0, 1.0]);
        } else if self.rho_negative.is_some() {
            spec.noise = Noise::Class;
        }
        if self.model.kernel == Some(Kernel::Rbf) {
            (spec.loss, spec.intercept) = (vec![Loss::Unhinged], false);
        }
        spec
    }

    /// The spec of an `earlier` run, but for what `--source` says of the distribution.
    fn defaults_from(&self, earlier: &Spec) -> Spec {
        let (Spec { features, signal, labels, .. }, earlier) = (self.defaults(), earlier.clone());
        if self.source.is_some() { Spec { features, signal, labels, ..earlier } } else { earlier }
    }

    /// Options that are not given come from the `earlier` run in the folder, if there is one.
    pub fn load(&self, default_trials: usize, frames: Frames, earlier: Option<&Manifest>) -> Result<Loaded> {
        let earlier = earlier.filter(|earlier| {
            earlier.spec.study == Study::Sweep && (earlier.spec.data.is_some() || self.data.is_none())
        });
        let Self { data, test, rate_column, columns, .. } = self.clone();
        let remembered = earlier.and_then(|earlier| serde_json::from_value(earlier.inputs.clone()).ok());
        let inputs = Inputs { data, test, rate_column, columns }.or(remembered.unwrap_or_default());
        if inputs.data.is_none() && earlier.is_some_and(|earlier| earlier.spec.data.is_some()) {
            return Err(Error::file(
                "the folder in --out",
                "it does not record where its data is, so give --data again",
            ));
        }
        let defaults = earlier.map_or_else(
            || Spec { trials: default_trials, ..self.defaults() },
            |earlier| self.defaults_from(&earlier.spec),
        );
        let mut spec = self.trials.over(defaults);
        apply!(self, spec; test_fraction, splits, features, gamma, masses, test_size, loss, estimator, l2);
        apply!(self, spec; noise, rho_negative, boundary_width, clean_fraction, noisy_weight);
        apply!(self.model, spec; class_weights, kernel, bandwidth, starts, scale, threshold);
        let stray = spell(&self.columns, &ColumnOptions::default());
        require(inputs.data.is_some() || stray.is_empty(), "data", "", format!("{} needs a file", stray.join(" ")))?;
        let is_shaped = self.gamma.is_none() && self.masses.is_none();
        require(
            is_shaped || spec.features == FeatureKind::LongServedio,
            "features",
            spec.features,
            "--gamma and --masses are for --source long-servedio",
        )?;
        require(
            self.boundary_width.is_none() || spec.noise == Noise::Boundary,
            "noise",
            spec.noise,
            "--boundary-width is for --noise boundary",
        )?;

        let (mut notes, remembered) = (Vec::new(), inputs.data.as_ref().map(|_| inputs.to_remember(&frames)));
        let Inputs { data, test, rate_column, columns } = inputs;
        let load = |path: PathBuf| {
            columns.load((&path, test.as_deref()), frames, rate_column, spec.intercept, &mut notes)?.0.present()
        };
        let data = data.map(load).transpose()?;
        spec.data = data.as_ref().map(SweepData::note);
        Ok(Loaded { design: Design::new(&spec)?, data, notes, inputs: serde_json::json!(remembered) })
    }

    /// The options that give `spec`, on the same files as these.
    pub fn spell(&self, spec: &Spec) -> Vec<String> {
        let implied = Self { features: Some(spec.features), source: None, ..self.clone() };
        let mut defaults = Spec { n: Vec::new(), data: spec.data.clone(), ..implied.defaults() };
        (defaults.features, defaults.trials) = (FeatureKind::Gaussian, 0);
        defaults.d = if spec.data.is_some() { spec.d.clone() } else { Vec::new() };
        let paths = [("data", &self.data), ("test", &self.test)]
            .map(|(name, path)| path.as_ref().map(|path| format!("--{name} {}", quote(&path.to_string_lossy()))));
        let rates = self.rate_column.as_ref().map(|column| format!("--rate-column {}", quote(column)));
        [
            paths.into_iter().chain([rates]).flatten().collect(),
            spell(&self.columns, &ColumnOptions::default()),
            spell(spec, &defaults),
        ]
        .concat()
    }
}
