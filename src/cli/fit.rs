//! `flipfit fit`.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::options::{ColumnOptions, Frames, HardwareOptions, ModelOptions, SolverOptions, apply, one_of};
use super::output::{self, Format, OutputOptions, warn};
use crate::Result;
use crate::data::unused_name;
use crate::io::data::Encoding;
use crate::io::plot::short;
use crate::io::{self, Model};
use crate::objective::{Estimator, Loss};
use crate::runtime::BackendChoice;
use crate::solver::Status;
use crate::study::Kernel;
use crate::study::fit::{Diagnosis, FitSpec, FittedModel, Scorer};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// A CSV, TSV, Parquet, NumPy or LIBSVM file
    file: PathBuf,
    #[command(flatten)]
    columns: ColumnOptions,
    /// [default: logistic]
    #[arg(long, value_parser = one_of::<Loss>(), help_heading = "Objective")]
    loss: Option<Loss>,
    /// Add L2 / 2 * |w|^2 to the mean loss [default: 0]
    #[arg(long, help_heading = "Objective")]
    l2: Option<f64>,
    /// `corrected` takes the labels to be flipped at --rho, and `smoothed` fits as if they were [default: plain]
    #[arg(long, value_parser = one_of::<Estimator>(), help_heading = "Objective")]
    estimator: Option<Estimator>,
    /// The flip rate that the estimator allows for [default: 0]
    #[arg(long, help_heading = "Objective")]
    rho: Option<f64>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    solver: SolverOptions,
    /// Fixes the random starts [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    pub hardware: HardwareOptions,
    #[command(flatten)]
    output: OutputOptions,
    /// Save the model here, for `flipfit predict`
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report {
    status: Status,
    loss: Loss,
    /// Null where it has no lower bound.
    objective: f64,
    objective_is_infimum: bool,
    /// Null without a minimiser, and for a kernel scorer.
    coefficients: Option<Map<String, Value>>,
    intercept: Option<f64>,
    positive_label: Value,
    rows: usize,
    train_error: f64,
    train_auc: f64,
    threshold: Option<f64>,
    bandwidth: Option<f64>,
    mmd: Option<f64>,
    separating_columns: Vec<String>,
    diverging: Map<String, Value>,
    /// The weights that have a limit, under quasi-complete separation.
    finite_limits: Map<String, Value>,
    /// From 1.
    separated_rows: Vec<usize>,
    warnings: Vec<String>,
}

impl Arguments {
    pub fn spec(&self) -> FitSpec {
        let mut spec = FitSpec::default();
        if self.model.kernel == Some(Kernel::Rbf) {
            (spec.loss, spec.intercept) = (Loss::Unhinged, false);
        }
        apply!(self, spec; loss, l2, estimator, rho, seed);
        apply!(self.model, spec; class_weights, kernel, bandwidth, starts, scale, threshold);
        self.solver.apply(&mut spec.solver, &mut spec.intercept);
        spec
    }
}

pub fn run(arguments: Arguments) -> Result<bool> {
    let (spec, mut notes) = (arguments.spec(), Vec::new());
    arguments.hardware.limit_threads();
    arguments.out.iter().try_for_each(|path| io::check_writable("out", path, || Model::load(path).is_ok()))?;
    let (data, encoding) =
        arguments.columns.load((&arguments.file, None), Frames::default(), None, spec.intercept, &mut notes)?;
    let fitted = spec.run(&data.rows, &arguments.hardware.or_backend(BackendChoice::Auto))?;
    notes.extend(warnings(&spec, &fitted, &encoding));
    let report = Report::new(&spec, &fitted, &encoding, data.rows.rows(), notes.clone());

    let terms = report
        .coefficients
        .iter()
        .chain([&report.diverging, &report.finite_limits])
        .flatten()
        .map(|(name, value)| (name.clone(), value.clone()));
    let terms = terms.chain(report.intercept.map(|value| (unused_name("intercept", &encoding.names()), value.into())));
    let terms: Vec<_> = terms.map(|(term, coefficient)| json!({ "term": term, "coefficient": coefficient })).collect();
    let printed = match arguments.output.format {
        Format::Json => output::print(&io::to_json(&report)),
        _ => arguments.output.rows(&terms, || report.table(&terms)),
    };
    warn(notes);
    arguments.out.map_or(Ok(()), |path| Model::new(spec, encoding, &fitted).save(&path)).and(printed)?;
    Ok(fitted.status != Status::Unfinished)
}

impl Report {
    fn new(spec: &FitSpec, fitted: &FittedModel, encoding: &Encoding, rows: usize, warnings: Vec<String>) -> Self {
        let (Diagnosis { separating, diverging, finite_limits, separated_rows, .. }, mut names) =
            (&fitted.diagnosis, encoding.names());
        let (weights, intercept, bandwidth) = match &fitted.scorer {
            Scorer::Linear { weights, intercept } => (Some(weights), *intercept, None),
            Scorer::Kernel(scorer) => (None, scorer.intercept, Some(scorer.bandwidth)),
        };
        let has_weights = fitted.status == Status::Converged || spec.loss == Loss::Unhinged;
        let coefficients = weights
            .filter(|_| has_weights)
            .map(|weights| names.iter().cloned().zip(weights.iter().map(|&weight| json!(weight))).collect());
        names.extend(spec.intercept.then(|| unused_name("intercept", &names)));
        let label = |text: &str| {
            serde_json::from_str(text)
                .ok()
                .filter(|value: &Value| value.is_number() || value.is_boolean())
                .unwrap_or(text.into())
        };
        Self {
            status: fitted.status,
            loss: spec.loss,
            objective: fitted.objective,
            objective_is_infimum: matches!(fitted.status, Status::Separable | Status::QuasiSeparable),
            coefficients,
            intercept: (spec.intercept && has_weights).then_some(intercept),
            positive_label: label(&encoding.positive),
            rows,
            train_error: fitted.train.error,
            train_auc: fitted.train.auc,
            threshold: fitted.threshold,
            bandwidth,
            mmd: fitted.mmd,
            separating_columns: separating.iter().map(|&column| names[column].clone()).collect(),
            diverging: diverging
                .iter()
                .filter_map(|&(column, up)| Some((names.get(column)?.clone(), json!(if up { "+inf" } else { "-inf" }))))
                .collect(),
            finite_limits: finite_limits
                .iter()
                .filter_map(|&(column, limit)| Some((names.get(column)?.clone(), json!(limit))))
                .collect(),
            separated_rows: separated_rows.iter().map(|row| row + 1).collect(),
            warnings,
        }
    }

    fn table(&self, terms: &[Value]) -> String {
        let mut text = format!(
            "{} loss on {} rows, with {} as the positive label: {}\n{} {}, training error {}, training AUC {}\n",
            self.loss,
            self.rows,
            self.positive_label,
            self.status,
            if self.objective_is_infimum { "infimum" } else { "objective" },
            short(self.objective, 9),
            short(self.train_error, 4),
            short(self.train_auc, 4),
        );
        let extras = [("threshold", self.threshold), ("bandwidth", self.bandwidth), ("MMD", self.mmd)];
        text.extend(extras.into_iter().filter_map(|(name, value)| Some(format!("{name} {}\n", short(value?, 6)))));
        let show =
            |value: &Value| value.as_f64().map_or_else(|| value.as_str().unwrap_or("").into(), |value| short(value, 7));
        let columns = output::table(
            terms,
            &[("term", &|term| show(&term["term"])), ("coefficient", &|term| show(&term["coefficient"]))],
        );
        if terms.is_empty() { text } else { format!("{text}\n{columns}") }
    }
}

fn warnings(spec: &FitSpec, fitted: &FittedModel, encoding: &Encoding) -> Vec<String> {
    let (diagnosis, names) = (&fitted.diagnosis, encoding.names());
    let list = |columns: &mut dyn Iterator<Item = usize>| {
        columns.map(|column| names.get(column).map_or("the intercept", String::as_str)).collect::<Vec<_>>().join(", ")
    };
    let mut warnings = Vec::new();
    warnings.extend(
        (!diagnosis.constant.is_empty())
            .then(|| format!("constant columns: {}", list(&mut diagnosis.constant.iter().copied()))),
    );
    warnings.extend(
        diagnosis
            .duplicates
            .iter()
            .map(|&[column, earlier]| format!("column {} is a duplicate of {}", names[column], names[earlier])),
    );
    // A category's indicators always add up to the intercept's column, which is no news.
    let numeric = |column: &usize| {
        encoding.features.iter().any(|feature| feature.levels.is_none() && feature.column == names[*column])
    };
    if diagnosis.dependent.iter().any(numeric) {
        warnings.push(format!(
            "linearly dependent columns, which get the coefficients of least norm: {}",
            list(&mut diagnosis.dependent.iter().copied())
        ));
    }
    let remedy = "so there is no minimiser; a small --l2 gives one";
    warnings.extend(match fitted.status {
        Status::Separable if diagnosis.separating.is_empty() => {
            Some("the intercept alone runs away, so there is no minimiser".into())
        }
        Status::Separable => {
            Some(format!("complete separation by {}, {remedy}", list(&mut diagnosis.separating.iter().copied())))
        }
        Status::QuasiSeparable => {
            let columns = list(&mut diagnosis.diverging.iter().map(|&(column, _)| column));
            Some(format!("quasi-complete separation of {} rows by {columns}, {remedy}", diagnosis.separated_rows.len()))
        }
        Status::Unbounded if spec.loss == Loss::Unhinged => {
            Some("without --l2 the unhinged loss has no minimiser, and this is only its direction".into())
        }
        Status::Unbounded => Some("the objective has no lower bound: try --l2, or a smaller --rho".into()),
        Status::Unfinished => Some("the fit did not settle: try a small --l2, or a larger --max-rounds".into()),
        Status::Converged => None,
    });
    warnings
}
