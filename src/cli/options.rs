//! The options that subcommands share, and their way into a spec and back.

use std::fmt::Display;

use bytesize::ByteSize;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use flipfit::model::Labels;
use flipfit::solver::{Method, Settings};
use flipfit::study::axis;
use flipfit::{BackendChoice, Hardware, Spec};
use strum::VariantArray;

// Aliases, so that clap reads one argument into a list.
type Sizes = Vec<usize>;
type Reals = Vec<f64>;

/// Unset options keep the subcommand's defaults.
#[derive(Args, Clone, Default, PartialEq)]
#[command(allow_negative_numbers = true)]
pub struct SpecOptions {
    /// Rows per trial: a list (400,2000), a range (100:500:100) or a log range (log:100:1e4:5) [default: 400,2000]
    #[arg(long, value_parser = axis::sizes, allow_hyphen_values = true, help_heading = "Data")]
    n: Option<Sizes>,
    /// Gaussian features per row: a list or range [default: 50]
    #[arg(long, value_parser = axis::sizes, allow_hyphen_values = true, help_heading = "Data")]
    d: Option<Sizes>,
    /// A polynomial in x1, x2, ... that the labels depend on [default: 3*x1+0.5*x2^3]
    #[arg(long, allow_hyphen_values = true, value_name = "POLYNOMIAL", help_heading = "Data")]
    signal: Option<String>,
    /// Positive with probability sigmoid(signal), or where the signal is positive [default: logistic]
    #[arg(long, value_parser = one_of::<Labels>(), help_heading = "Data")]
    labels: Option<Labels>,

    /// Flip rates from 0 to 0.5: a list or range [default: 0:0.2:0.01]
    #[arg(long, value_parser = axis::reals, allow_hyphen_values = true, help_heading = "Noise")]
    rho: Option<Reals>,
    /// Draw fresh data for each rate, instead of nested flips of one data set
    #[arg(long, help_heading = "Noise")]
    independent: bool,

    /// Add L2 / 2 * |w|^2 to the mean loss. The intercept is not penalised [default: 0]
    #[arg(long, allow_hyphen_values = true, help_heading = "Objective")]
    l2: Option<f64>,
    /// Fit an intercept
    #[arg(long, overrides_with = "no_intercept", help_heading = "Objective")]
    intercept: bool,
    /// Fit no intercept, which is the default
    #[arg(long, help_heading = "Objective")]
    no_intercept: bool,

    /// L-BFGS or plain gradient descent, both with Armijo steps [default: lbfgs]
    #[arg(long, value_parser = one_of::<Method>(), help_heading = "Solver")]
    method: Option<Method>,
    /// The largest gradient entry of a converged fit [default: 1e-5]
    #[arg(long, allow_hyphen_values = true, help_heading = "Solver")]
    tol: Option<f64>,
    /// Rounds of descent after which Newton's method finishes a fit in float64 [default: 1000]
    #[arg(long, help_heading = "Solver")]
    max_rounds: Option<u32>,

    /// Trials per shape [default: 1000; verify: 10]
    #[arg(long, value_parser = axis::count, help_heading = "Run")]
    trials: Option<usize>,
    /// The number of the first trial, to replay one or to go on after another run [default: 0]
    #[arg(long, value_parser = axis::count, help_heading = "Run")]
    first_trial: Option<usize>,
    /// Fixes the data on every backend [default: 0]
    #[arg(long, help_heading = "Run")]
    seed: Option<u64>,
}

impl SpecOptions {
    pub fn over(self, defaults: Spec) -> Spec {
        Spec {
            n: self.n.unwrap_or(defaults.n),
            d: self.d.unwrap_or(defaults.d),
            signal: self.signal.unwrap_or(defaults.signal),
            labels: self.labels.unwrap_or(defaults.labels),
            rho: self.rho.unwrap_or(defaults.rho),
            independent: self.independent,
            l2: self.l2.unwrap_or(defaults.l2),
            intercept: self.intercept,
            solver: Settings {
                method: self.method.unwrap_or(defaults.solver.method),
                tol: self.tol.unwrap_or(defaults.solver.tol),
                max_rounds: self.max_rounds.unwrap_or(defaults.solver.max_rounds),
            },
            trials: self.trials.unwrap_or(defaults.trials),
            first_trial: self.first_trial.unwrap_or(defaults.first_trial),
            seed: self.seed.unwrap_or(defaults.seed),
        }
    }
}

/// The options that give `spec`, where it differs from the default, quoted for a shell.
pub fn spell(spec: &Spec) -> String {
    use serde_json::{Value, json};
    let (defaults, spec) = (json!(Spec { n: vec![], d: vec![], ..Spec::default() }), json!(spec));
    let changed = spec.as_object().into_iter().flatten().filter(|(name, value)| defaults[name] != **value);
    let words = changed.map(|(name, value)| match (name.replace('_', "-"), value) {
        (name, Value::Bool(on)) => format!("--{}{name}", if *on { "" } else { "no-" }),
        (name, Value::String(text)) => format!("--{name} {}", quote(text)),
        (name, Value::Array(items)) => {
            format!("--{name} {}", items.iter().map(Value::to_string).collect::<Vec<_>>().join(","))
        }
        (name, number) => format!("--{name} {number}"),
    });
    words.collect::<Vec<_>>().join(" ")
}

pub fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

#[derive(Args)]
#[command(next_help_heading = "Hardware")]
pub struct HardwareOptions {
    /// `auto` takes a hardware GPU for a large job, else `cpu`. `reference` is float64 [default: auto; verify: gpu]
    #[arg(long, value_parser = one_of::<BackendChoice>())]
    backend: Option<BackendChoice>,
    /// A GPU, by its number in `flipfit devices` or part of its name
    #[arg(long)]
    device: Option<String>,
    /// Memory for all batches in flight, such as 500MB or 4GiB [default: 8GiB on a graphics card, else 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Host threads [default: one per core]
    #[arg(long)]
    threads: Option<usize>,
}

impl HardwareOptions {
    pub fn or_backend(self, default: BackendChoice) -> Hardware {
        Hardware {
            backend: self.backend.unwrap_or(default),
            device: self.device,
            memory: self.memory.map(|size| size.as_u64()),
            threads: self.threads,
            shaders: None,
        }
    }
}

/// Reads one of a library enum's names, and lists them in the help.
pub fn one_of<T: VariantArray + Display + Clone + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let named =
        |name: String| T::VARIANTS.iter().find(|variant| variant.to_string() == name).expect("clap checked it").clone();
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string)).map(named)
}
