//! The one path from rows and objectives to fitted scorers, which sweeps, single fits and batches all take.
//!
//! A caller prepares a `TrainingSet`, or names rows that the backend will draw. It puts the fits that share those rows
//! into a `Task`. A `Fitter` turns tasks into `Estimates` by one of three methods: `iterative`, `closed_form` or
//! `kernel`.

mod closed_form;
mod fitting;
mod iterative;
mod kernel;
pub mod kernel_sums;
mod scorer;
mod task;

use faer::{Mat, MatRef};

use crate::Result;
use crate::data::Scaling;
use crate::numeric::products::{columns_of, product};
use crate::runtime::{Engine, Plan, Worker};
use crate::solver::{self, Backend, FitResult, Group, Problem};

pub use fitting::{Fitting, Kernel, Model};
pub use kernel::KernelTask;
pub use scorer::{KernelScorer, Probability, Scorer};
pub use task::{Preparation, Task, TrainingSet};

/// About what it costs a caller to take up one fit, in `parallel`'s steps. Most score it.
const FIT_STEPS: usize = 400;

/// The fits of one task, in its order.
pub struct Estimates {
    pub results: Vec<FitResult>,
    /// For drawn rows: how many labels each fit saw flipped.
    pub flips: Vec<u32>,
    scorers: Scorers,
}

enum Scorers {
    /// `[fit][column]`, on the caller's own columns. A training set's fits always end with an intercept, if only zero.
    Linear(Vec<f64>),
    Kernel(KernelTask),
}

impl Estimates {
    fn linear(results: Vec<FitResult>, weights: Vec<f64>) -> Self {
        Self { results, flips: Vec::new(), scorers: Scorers::Linear(weights) }
    }

    /// The weights of a linear fit.
    pub fn weights(&self, member: usize) -> Option<&[f64]> {
        let Scorers::Linear(weights) = &self.scorers else { return None };
        weights.chunks(weights.len() / self.results.len()).nth(member)
    }

    /// For fits to a training set: the scores of `rows`, with a column for each fit.
    pub fn scores(&self, engine: &Engine, rows: &Mat<f64>) -> Result<Mat<f64>> {
        let weights = match &self.scorers {
            Scorers::Linear(weights) => MatRef::from_column_major_slice(weights, rows.ncols() + 1, self.results.len()),
            Scorers::Kernel(task) => return task.scores(engine, rows),
        };
        let mut scores = product(rows.as_ref(), weights.get(..rows.ncols(), ..));
        for (scores, intercept) in columns_of(&mut scores).zip(weights.row(rows.ncols()).iter()) {
            scores.iter_mut().for_each(|score| *score += intercept);
        }
        Ok(scores)
    }

    /// For a fit to a training set: its scorer, on the columns as they were before `scaling`.
    pub fn scorer(&self, member: usize, scaling: &Scaling) -> Scorer {
        match &self.scorers {
            Scorers::Kernel(task) => Scorer::Kernel(task.scorer(member, scaling)),
            Scorers::Linear(_) => {
                let mut weights = self.raw_weights(member, scaling).expect("the fit is linear");
                let intercept = weights.pop().expect("the intercept is last");
                Scorer::Linear { weights, intercept }
            }
        }
    }

    /// The weights of a linear fit to a training set, on the columns as they were before `scaling`.
    pub fn raw_weights(&self, member: usize, scaling: &Scaling) -> Option<Vec<f64>> {
        let mut weights = self.weights(member)?.to_vec();
        scaling.undo(&mut weights);
        Some(weights)
    }
}

/// Fits the tasks of one problem.
pub struct Fitter<'a> {
    pub engine: &'a Engine,
    pub problem: &'a Problem,
    /// `None` for a kernel model, which needs none.
    pub backend: Option<&'a mut dyn Backend>,
    /// The most tasks that are worth giving `fit` at once.
    pub most_tasks: usize,
}

impl<'a> Fitter<'a> {
    /// With a backend as in `plan`. The worker's is used again if it was made for the same `key` and width.
    pub fn new<'engine: 'a>(
        worker: &'a mut Worker<'engine>,
        key: usize,
        problem: &'a Problem,
        model: Model,
        plan: Plan,
    ) -> Result<Self> {
        let engine = worker.engine;
        let backend = (!model.is_kernel()).then(|| worker.backend(key, problem, plan.capacity)).transpose()?;
        let most_tasks = backend.as_ref().map_or(1, |backend| backend.capacity() * plan.fills);
        Ok(Self { engine, problem, backend, most_tasks })
    }

    /// Fits `tasks`, which share one loss. Returns what `then` makes of each one's number and estimates.
    pub fn fit<T: Send>(
        &mut self,
        tasks: &[Task],
        then: impl Fn(usize, Estimates) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let Some(backend) = self.backend.as_deref_mut() else {
            let estimates = tasks.iter().filter_map(Task::as_kernel).map(KernelTask::fit);
            return estimates.enumerate().map(|(number, estimates)| then(number, estimates)).collect();
        };
        fit_linear(backend, self.problem, &Vec::from_iter(tasks.iter().filter_map(Task::as_group)), then)
    }

    /// The objective of each linear fit at its starting point.
    pub fn evaluate(&mut self, tasks: &[Task]) -> Result<Vec<f64>> {
        let (groups, mut objectives) = (Vec::from_iter(tasks.iter().filter_map(Task::as_group)), Vec::new());
        if let Some(backend) = self.backend.as_deref_mut() {
            for groups in groups.chunks(backend.capacity()) {
                objectives.extend(solver::evaluate(backend, self.problem, groups)?.concat());
            }
        }
        Ok(objectives)
    }
}

/// As `Fitter::fit`.
pub fn fit_linear<T: Send>(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[&Group],
    then: impl Fn(usize, Estimates) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    match groups.first() {
        None => Ok(Vec::new()),
        Some(first) if first.fits[0].loss.is_linear() => closed_form::fit(backend, problem, groups, then),
        Some(_) => iterative::fit(backend, problem, groups, then),
    }
}
