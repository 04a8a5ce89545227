//! One model on a user's data, finished exactly, with a diagnosis of whatever is wrong with the data.

mod diagnosis;

use super::FitSpec;
use crate::Result;
use crate::data::stream::Address;
use crate::data::{Dataset, Scaling, row_weights};
use crate::error::require;
use crate::estimate::{Estimates, Fitter, Fitting, Preparation, Scorer, TrainingSet};
use crate::numeric::parallel;
use crate::objective::{Estimator, FitObjective, check_l2};
use crate::runtime::{Engine, Hardware, Plan, Worker};
use crate::solver::{GROUP_LIMIT, Problem, Status};
use crate::statistics::{Ranked, Ranking, Threshold, Ties};

pub use diagnosis::Diagnosis;

/// What `FitSpec::run` found.
#[derive(Clone, Debug)]
pub struct FittedModel {
    /// How the fit ended.
    pub status: Status,
    /// The minimum, or the infimum where there is no minimiser.
    pub objective: f64,
    /// Without one minimiser this is the scorer that docs/sweep.md defines.
    /// If the fit is unbounded or unfinished, it is the last point that the solver accepted, unless `is_direction`.
    pub scorer: Scorer,
    /// The loss is the unhinged one without a penalty, and the scorer is the direction in which it falls fastest.
    pub is_direction: bool,
    /// The score above which a row is called positive. `None` stands for zero.
    pub threshold: Option<f64>,
    /// How the scorer does on the training rows.
    pub train: Ranking,
    /// Redundant columns, and columns that separate the classes.
    pub diagnosis: Diagnosis,
    /// For a kernel scorer: the maximum mean discrepancy between the classes.
    pub mmd: Option<f64>,
}

impl FitSpec {
    /// Checks the spec.
    pub(super) fn fitting(&self) -> Result<Fitting> {
        self.estimator.check(self.rho)?;
        let no_rate = "a single fit flips no labels: a rate is for --estimator smoothed or --estimator corrected";
        require(self.rho == 0.0 || self.estimator != Estimator::Plain, "rho", self.rho, no_rate)?;
        check_l2(self.l2)?;
        self.shared().fitting(&[self.loss])
    }

    /// The objective for these `labels`, which balanced class weights depend on.
    pub(super) fn objective(&self, labels: impl Iterator<Item = bool>, row_weights: Option<&[f64]>) -> FitObjective {
        let classes = self.class_weights.given(|| row_weights::positive_share(labels, row_weights));
        FitObjective {
            weighting: self.estimator.weighting(self.rho, classes),
            ..FitObjective::plain(self.loss, self.l2)
        }
    }

    /// Fits one model to `data`, and finishes it in float64.
    pub fn run(&self, data: &Dataset, hardware: &Hardware) -> Result<FittedModel> {
        data.check()?;
        let counted = data.present_rows();
        if counted.len() < data.rows() {
            let mut fitted = self.run(&data.select(&counted), hardware)?;
            fitted.diagnosis.separated_rows.iter_mut().for_each(|row| *row = counted[*row]);
            return Ok(fitted);
        }
        let (fitting, rows) = (self.fitting()?, data.rows());
        let weights = data.weights.as_ref().map(|weights| row_weights::normalised(weights.iter().copied()));
        let starts = fitting.model.starts(self.loss);
        let mut problem = Problem {
            exact: true,
            group_size: starts.min(GROUP_LIMIT),
            ..fitting.problem(rows, data.columns.len(), weights.is_some(), self.rho > 0.0, &hardware.interrupt)
        };
        let work = (rows * problem.width) as f64 * if fitting.model.is_kernel() { rows } else { starts } as f64 / 10.0;
        let engine = Engine::open(hardware, std::slice::from_ref(&problem), work)?;

        let objective = self.objective(data.labels.iter().copied(), weights.as_deref());
        let (scaling, scaled) = Scaling::new(self.scale, &data.columns, &counted, weights.as_deref(), self.intercept);
        let training = TrainingSet::new(
            scaled,
            weights,
            &fitting,
            Preparation { penalised: self.l2 > 0.0, ..Preparation::default() },
        );
        problem.width = training.table().map_or(problem.width, |table| table.width);
        let of_fits = |_, estimates: Estimates| {
            let of_fit = |(member, &result)| (result, estimates.scorer(member, &scaling));
            Ok(Vec::from_iter(estimates.results.iter().enumerate().map(of_fit)))
        };
        let found = engine.recovering(|| {
            let (mut worker, mut found) = (Worker::new(&engine, 0), Vec::new());
            let mut fitter = Fitter::new(&mut worker, 0, &problem, fitting.model, Plan::SINGLE)?;
            for numbers in parallel::ranges(starts, problem.group_size) {
                let mut task = training.task();
                numbers.clone().for_each(|_| task.push(objective, data.labels.iter().copied()));
                task.start_at_random(Address { seed: fitting.seed, ..Address::default() }, numbers, problem.width);
                found.extend(fitter.fit(&[task], of_fits)?.into_iter().flatten());
            }
            worker.check().map(|()| found)
        })?;
        let (result, scorer) = found
            .into_iter()
            .reduce(|best, next| if next.0.beats(&best.0) { next } else { best })
            .expect("there is a start");

        let (objective, mmd) = match &scorer {
            Scorer::Kernel(scorer) => scorer.objective_and_mmd(&objective, &engine, &data.columns)?,
            Scorer::Linear { .. } => (result.objective, None),
        };
        let diagnosis =
            training.table().map(|table| Diagnosis::new(self, data, table, &scaling, result.status, hardware));
        let scores = scorer.scores_on(&engine, &data.columns)?;
        let ranked = Ranked::new(&scores, &data.labels, data.weights.as_deref(), Ties::of(fitting.model));
        let threshold =
            (self.threshold == Threshold::Tuned).then(|| ranked.tuned_threshold().clamp(f64::MIN, f64::MAX));
        Ok(FittedModel {
            status: result.status,
            objective,
            scorer,
            is_direction: result.is_direction,
            threshold,
            train: ranked.metrics(threshold),
            diagnosis: diagnosis.transpose()?.unwrap_or_default(),
            mmd,
        })
    }
}
