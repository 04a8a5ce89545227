//! One model on a user's data, finished exactly, with a diagnosis of whatever is wrong with the data.

mod diagnosis;
mod scorer;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::design::checks;
use super::stage::{coefficient, random_start, user_terms};
use super::{Kernel, Threshold};
use crate::Result;
use crate::backend::cpu::Cpu;
use crate::data::stream::Address;
use crate::data::{Dataset, Scale, Scaling, Table, row_weights};
use crate::error::require;
use crate::estimate::kernel_sums;
use crate::numeric::Interrupt;
use crate::objective::loss::Kind;
use crate::objective::{self, ClassWeights, Estimator, FitObjective, Loss};
use crate::runtime::{Engine, Hardware};
use crate::solver::{self, FitResult, GROUP_LIMIT, Group, GroupData, Matrices, Problem, SolverSettings, Status};
use crate::statistics::ranking::{Ranked, Ranking, Ties};

pub use diagnosis::Diagnosis;
pub use scorer::{Probability, Scorer};

/// Under a loss with a corner, a coefficient that moves scores by less than this share of the most is residue.
const RESIDUE: f64 = 1e-7;

/// Each field is the command line's option of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FitSpec {
    pub loss: Loss,
    pub l2: f64,
    pub estimator: Estimator,
    /// The rate that the estimator allows for. Labels are fitted as they are.
    pub rho: f64,
    pub class_weights: ClassWeights,
    pub intercept: bool,
    pub scale: Scale,
    pub threshold: Threshold,
    pub kernel: Kernel,
    pub bandwidth: Option<f64>,
    pub starts: usize,
    pub seed: u64,
    #[serde(flatten)]
    pub solver: SolverSettings,
}

impl Default for FitSpec {
    fn default() -> Self {
        Self {
            loss: Loss::Logistic,
            l2: 0.0,
            estimator: Estimator::Plain,
            rho: 0.0,
            class_weights: ClassWeights::EQUAL,
            intercept: true,
            scale: Scale::None,
            threshold: Threshold::Zero,
            kernel: Kernel::Linear,
            bandwidth: None,
            starts: 1,
            seed: 0,
            solver: SolverSettings::default(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct FittedModel {
    pub status: Status,
    /// The infimum where there is no minimiser.
    pub objective: f64,
    /// Without one minimiser this is the scorer that docs/sweep.md defines.
    /// If the fit is unbounded or unfinished, it is the last point that the solver accepted.
    pub scorer: Scorer,
    /// `None` for zero.
    pub threshold: Option<f64>,
    pub train: Ranking,
    pub diagnosis: Diagnosis,
    /// For a kernel scorer: the maximum mean discrepancy between the classes.
    pub mmd: Option<f64>,
}

impl FitSpec {
    /// Checks the spec too.
    pub(super) fn problem(
        &self,
        rows: usize,
        d: usize,
        row_weights: Option<&[f64]>,
        interrupt: &Interrupt,
    ) -> Result<Problem> {
        self.estimator.check(self.rho)?;
        require(
            self.rho == 0.0 || self.estimator != Estimator::Plain,
            "rho",
            self.rho,
            "a single fit flips no labels: a rate is for --estimator smoothed or corrected",
        )?;
        objective::check_l2(self.l2)?;
        self.class_weights.check()?;
        checks::kernel(self.kernel, self.bandwidth, self.loss)?;
        checks::solver(&self.solver)?;
        checks::whole("starts", self.starts, 1000)?;
        let two_sided = self.rho > 0.0;
        Ok(Problem {
            matrices: Matrices::Shared,
            rows,
            width: d + usize::from(self.intercept),
            intercept: self.intercept,
            row_weights: row_weights.map(|weights| row_weights::normalised(weights.iter().copied())),
            weighted: two_sided || row_weights.is_some() || self.class_weights != ClassWeights::EQUAL,
            two_sided,
            certify: false,
            exact: false,
            reference: Cpu::<f64>::boxed,
            group_size: self.starts.min(GROUP_LIMIT),
            settings: self.solver,
            interrupt: interrupt.clone(),
        })
    }

    pub(super) fn fit(&self, labels: impl Iterator<Item = bool>, problem: &Problem) -> FitObjective {
        let classes = self.class_weights.given(|| row_weights::positive_share(labels, problem.row_weights.as_deref()));
        FitObjective {
            weighting: self.estimator.weighting(self.rho, classes),
            ..FitObjective::plain(self.loss, self.l2)
        }
    }

    pub fn run(&self, data: &Dataset, hardware: &Hardware) -> Result<FittedModel> {
        data.check()?;
        row_weights::check(data.weights.as_deref(), data.rows())?;
        let counted = data.present_rows();
        if counted.len() < data.rows() {
            let mut fitted = self.run(&data.select(&counted), hardware)?;
            fitted.diagnosis.separated_rows.iter_mut().for_each(|row| *row = counted[*row]);
            return Ok(fitted);
        }
        let mut problem =
            self.problem(data.rows(), data.columns.len(), data.weights.as_deref(), &hardware.interrupt)?;
        problem.exact = true;
        let weights = problem.row_weights.clone();
        let per_row = if self.kernel == Kernel::Rbf { data.rows() } else { self.starts };
        let engine = Engine::open(
            hardware,
            std::slice::from_ref(&problem),
            (data.rows() * problem.width) as f64 * per_row as f64 / 10.0,
        )?;
        let fit = self.fit(data.labels.iter().copied(), &problem);
        let (scaling, scaled) = Scaling::new(self.scale, &data.columns, &counted, weights.as_deref(), self.intercept);

        let mut fitted = if self.kernel == Kernel::Rbf {
            self.by_kernel(&engine, data, &problem, &fit, scaling, scaled)?
        } else {
            let table = Arc::new(Table::new(scaled, weights.as_deref(), self.intercept, self.l2 > 0.0, 0));
            problem.width = table.width;
            let (result, weights) = self.minimise(&engine, data, &problem, &fit, &table)?;
            let diagnosis = Diagnosis::new(self, data, &table, &scaling, result.status, hardware)?;
            let (result, mut weights) = user_terms(&table, &fit, result, &weights);
            if self.loss.traits().kind == Kind::Cornered {
                table.drop_negligible(&mut weights, RESIDUE);
            }
            scaling.undo(&mut weights);
            let intercept = weights.pop().expect("the intercept is last");
            FittedModel::unscored(result.status, result.objective, Scorer::Linear { weights, intercept }, diagnosis)
        };
        let scores = fitted.scorer.scores(&engine, &data.columns)?;
        let ties = if self.kernel == Kernel::Rbf { Ties::Exact } else { Ties::WithinResidue };
        let ranked = Ranked::new(&scores, &data.labels, data.weights.as_deref(), ties);
        fitted.threshold =
            (self.threshold == Threshold::Tuned).then(|| ranked.tuned_threshold().clamp(f64::MIN, f64::MAX));
        fitted.train = ranked.metrics(fitted.threshold);
        Ok(fitted)
    }

    /// The best start's result and weights.
    fn minimise(
        &self,
        engine: &Engine,
        data: &Dataset,
        problem: &Problem,
        fit: &FitObjective,
        table: &Arc<Table>,
    ) -> Result<(FitResult, Vec<f64>)> {
        let (mut backend, starts) = (engine.workspace(problem, 1)?, Vec::from_iter(0..self.starts));
        let labels: Vec<_> = data.labels.iter().map(|&label| if label { u32::MAX } else { 0 }).collect();
        let mut found = Vec::new();
        for starts in starts.chunks(problem.group_size) {
            let points = starts
                .iter()
                .flat_map(|&start| random_start(Address { seed: self.seed, ..Address::default() }, start, table.width));
            let group = Group {
                data: GroupData::Given { table: table.clone(), labels: labels.clone() },
                fits: vec![*fit; starts.len()].into(),
                starts: Some(points.collect()),
            };
            let solution = solver::solve(&mut *backend, problem, &[group])?;
            found.extend(
                (0..starts.len())
                    .map(|member| solution.fit(0, member))
                    .map(|(result, weights)| (result, weights.to_vec())),
            );
        }
        Ok(found
            .into_iter()
            .reduce(|best, next| if next.0.beats(&best.0) { next } else { best })
            .expect("there is a start"))
    }

    fn by_kernel(
        &self,
        engine: &Engine,
        data: &Dataset,
        problem: &Problem,
        fit: &FitObjective,
        scaling: Scaling,
        points: faer::Mat<f64>,
    ) -> Result<FittedModel> {
        let bandwidth =
            self.bandwidth.unwrap_or_else(|| kernel_sums::default_bandwidth(&points, problem.row_weights.as_deref()));
        let share = |row: usize| problem.row_weights.as_ref().map_or(1.0, |weights| weights[row]) / data.rows() as f64;
        let class_coefficients = [false, true].map(|label| coefficient(fit, label));
        let masses: Vec<_> = (0..data.rows()).map(share).collect();
        let intercept: f64 =
            masses.iter().zip(&data.labels).map(|(mass, &label)| mass * class_coefficients[usize::from(label)]).sum();
        let scorer = scorer::KernelScorer {
            bandwidth,
            scaling,
            points: points.row_iter().map(|row| row.iter().copied().collect()).collect(),
            labels: data.labels.clone(),
            masses,
            class_coefficients,
            intercept: if self.intercept { intercept } else { 0.0 },
        };
        let (squared_norm, mmd) = scorer.norms(engine, &data.columns)?;
        let at_zero = (0..data.rows()).map(|row| {
            share(row)
                * [fit.weighting.own, fit.weighting.mirrored]
                    .map(|side| side[usize::from(data.labels[row])])
                    .iter()
                    .sum::<f64>()
        });
        let (status, objective) = if self.l2 > 0.0 {
            (Status::Converged, at_zero.sum::<f64>() - self.l2 * squared_norm / 2.0)
        } else {
            (Status::Unbounded, f64::NEG_INFINITY)
        };
        Ok(FittedModel {
            mmd,
            ..FittedModel::unscored(status, objective, Scorer::Kernel(scorer), Diagnosis::default())
        })
    }
}

impl FittedModel {
    fn unscored(status: Status, objective: f64, scorer: Scorer, diagnosis: Diagnosis) -> Self {
        let train = Ranking { error: f64::NAN, balanced_error: f64::NAN, auc: f64::NAN };
        Self { status, objective, scorer, threshold: None, train, diagnosis, mmd: None }
    }
}
