//! `fit`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::inputs::read_rows;
use crate::Result;
use crate::data::unused_name;
use crate::estimate::Scorer;
use crate::io::data::{Encoding, Selection};
use crate::io::{self, ModelFile};
use crate::objective::Loss;
use crate::options::options;
use crate::runtime::Hardware;
use crate::solver::Status;
use crate::study::spec::{ModelOptions, ObjectiveOptions, Overrides, SolverOptions};
use crate::study::{Diagnosis, FitSpec, FittedModel};

options! {
    /// Everything that says which fit is meant, and where it runs.
    pub struct FitOptions {
        including {
            objective: ObjectiveOptions;
            model: ModelOptions;
            solver: SolverOptions;
            hardware: Hardware;
        }
    }
}

impl FitOptions {
    pub fn spec(&self) -> FitSpec {
        let mut spec = FitSpec::default();
        (spec.loss, spec.intercept) = self.model.implied_defaults().unwrap_or((spec.loss, spec.intercept));
        self.objective.apply(&mut spec);
        self.model.apply(&mut spec);
        self.solver.apply(&mut spec);
        spec
    }
}

options! {
    pub struct FitRequest {
        including {
            columns: Selection;
            fit: FitOptions;
        }
        "Output" {
            /// Save the model here, for `flipfit predict`
            out: Option<PathBuf>, "FILE";
        }
    }
}

impl FitRequest {
    /// Fits the rows of `file`. The report comes with whether the model could be saved, so that a failure loses no
    /// result.
    pub fn run(&self, file: &Path) -> Result<(FitReport, Result<()>)> {
        let (spec, mut notes) = (self.fit.spec(), Vec::new());
        self.out.iter().try_for_each(|path| io::check_writable("out", path, || ModelFile::load(path).is_ok()))?;
        let (rows, encoding) = read_rows(file, &self.columns, spec.intercept, &mut notes)?;
        let fitted = spec.run(&rows, &self.fit.hardware)?;
        notes.extend(warnings(&fitted, &encoding));
        let report = FitReport::new(&spec, &fitted, &encoding, rows.rows(), notes);
        Ok((report, self.out.as_ref().map_or(Ok(()), |path| ModelFile::new(spec, encoding, &fitted).save(path))))
    }
}

/// A fit in the names of the user's columns. docs/data.md describes the fields.
#[derive(Serialize)]
pub struct FitReport {
    pub status: Status,
    pub loss: Loss,
    /// Null where it is unbounded below.
    pub objective: f64,
    pub objective_is_infimum: bool,
    /// Null without a minimiser, and for a kernel scorer.
    pub coefficients: Option<Map<String, Value>>,
    pub intercept: Option<f64>,
    pub positive_label: Value,
    pub rows: usize,
    pub train_error: f64,
    pub train_auc: f64,
    pub threshold: Option<f64>,
    pub bandwidth: Option<f64>,
    pub mmd: Option<f64>,
    pub separating_columns: Vec<String>,
    pub diverging: Map<String, Value>,
    /// The weights that have a limit, under quasi-complete separation.
    pub finite_limits: Map<String, Value>,
    /// Numbered from 1.
    pub separated_rows: Vec<usize>,
    pub warnings: Vec<String>,
    /// What the intercept is called beside the columns.
    #[serde(skip)]
    intercept_name: String,
}

impl FitReport {
    fn new(spec: &FitSpec, fitted: &FittedModel, encoding: &Encoding, rows: usize, warnings: Vec<String>) -> Self {
        let (Diagnosis { separating, diverging, finite_limits, separated_rows, .. }, mut names) =
            (&fitted.diagnosis, encoding.names());
        let (weights, intercept, bandwidth) = match &fitted.scorer {
            Scorer::Linear { weights, intercept } => (Some(weights), *intercept, None),
            Scorer::Kernel(scorer) => (None, scorer.intercept, Some(scorer.bandwidth)),
        };
        let has_weights = fitted.status == Status::Converged || fitted.is_direction;
        let coefficients = weights
            .filter(|_| has_weights)
            .map(|weights| names.iter().cloned().zip(weights.iter().map(|&weight| json!(weight))).collect());
        let intercept_name = unused_name("intercept", &names);
        names.extend(spec.intercept.then(|| intercept_name.clone()));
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
            intercept_name,
        }
    }

    /// A row for each term, with its coefficient or the infinity that it tends to.
    pub fn terms(&self) -> Vec<Value> {
        let named = self.coefficients.iter().chain([&self.diverging, &self.finite_limits]).flatten();
        let term = |name: &String, coefficient: &Value| json!({ "term": name, "coefficient": coefficient });
        let intercept = self.intercept.map(|value| term(&self.intercept_name, &value.into()));
        named.map(|(name, coefficient)| term(name, coefficient)).chain(intercept).collect()
    }
}

fn warnings(fitted: &FittedModel, encoding: &Encoding) -> Vec<String> {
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
        Status::Unbounded if fitted.is_direction => {
            Some("without --l2 the unhinged loss has no minimiser, and this is only its direction".into())
        }
        Status::Unbounded => Some("the objective has no lower bound: try --l2, or a smaller --rho".into()),
        Status::Unfinished => Some("the fit did not settle: try a small --l2, or a larger --max-rounds".into()),
        Status::Converged => None,
    });
    warnings
}
