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
use crate::runtime::{Engine, Worker};
use crate::solver::{self, Backend, FitResult, Group, Problem, StepRequest};

pub use fitting::{Fitting, Kernel, Model};
pub use kernel::KernelTask;
pub use scorer::{KernelScorer, Probability, Scorer};
pub use task::{Preparation, Task, TrainingSet};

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
    problem: &'a Problem,
    /// `None` for a kernel model, which needs none.
    pub backend: Option<&'a mut dyn Backend>,
}

impl<'a> Fitter<'a> {
    /// With room for up to `capacity` tasks. The worker's backend is used again if it was made for the same `key`.
    pub fn new<'engine: 'a>(
        worker: &'a mut Worker<'engine>,
        key: usize,
        problem: &'a Problem,
        model: Model,
        capacity: usize,
    ) -> Result<Self> {
        let engine = worker.engine;
        let backend = (!model.is_kernel()).then(|| worker.backend(key, problem, capacity)).transpose()?;
        Ok(Self { engine, problem, backend })
    }

    /// The most tasks that `fit` takes at once.
    pub fn capacity(&self) -> usize {
        self.backend.as_ref().map_or(1, |backend| backend.capacity())
    }

    /// `tasks` share one loss.
    pub fn fit(&mut self, tasks: &[Task]) -> Result<Vec<Estimates>> {
        let Some(backend) = self.backend.as_deref_mut() else {
            return Ok(tasks.iter().filter_map(Task::as_kernel).map(KernelTask::fit).collect());
        };
        let groups: Vec<_> = tasks.iter().filter_map(Task::as_group).cloned().collect();
        fit_linear(backend, self.problem, &groups)
    }

    /// The objective of each linear fit at its starting point.
    pub fn evaluate(&mut self, tasks: &[Task]) -> Result<Vec<f64>> {
        let (groups, mut reports) = (Vec::from_iter(tasks.iter().filter_map(Task::as_group).cloned()), Vec::new());
        if let Some(backend) = self.backend.as_deref_mut().filter(|_| !groups.is_empty()) {
            backend.load(&groups)?;
            solver::set_starts(backend, self.problem, &groups)?;
            backend.round(&StepRequest::evaluate_all(self.problem, &groups, 0.0), &mut reports)?;
        }
        Ok(reports.iter().map(|report| report.objective).collect())
    }
}

/// Fits `groups`, which share one loss.
pub fn fit_linear(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<Vec<Estimates>> {
    let Some(first) = groups.first() else { return Ok(Vec::new()) };
    let method = if first.fits[0].loss.is_linear() { closed_form::fit } else { iterative::fit };
    let mut estimates = method(backend, problem, groups)?;
    if problem.source().is_some() {
        let flips = backend.flips()?;
        estimates
            .iter_mut()
            .zip(flips.chunks(problem.group_size))
            .for_each(|(group, flips)| group.flips = flips.into());
    }
    Ok(estimates)
}
