//! Many fits at once on a caller's own matrices and labels: simulations, bootstraps and permutation tests.
//!
//! ```
//! use flipfit::{Batch, FitSpec, Hardware, solver::Status};
//!
//! // One matrix of four rows, and two label vectors for it.
//! let (x, y) = ([1.0, 2.0, 3.0, 4.0], [0, 1, 0, 1, 0, 0, 1, 1]);
//! let batch = Batch { x: &x, y: &y, n: 4, d: 1, row_weights: None, starts: None };
//! let fits = batch.fit(&FitSpec::default(), &Hardware::default(), &mut |_done| ())?;
//! assert_eq!(fits.status, [Some(Status::Converged), Some(Status::Separable)]);
//! # Ok::<(), flipfit::Error>(())
//! ```

use std::ops::Range;

use faer::Mat;

use super::FitSpec;
use super::design::MAX_FEATURES;
use crate::Result;
use crate::data::{LARGEST_VALUE, Scale, row_weights};
use crate::error::require;
use crate::estimate::{Estimates, Fitter, Fitting, Kernel, Preparation, Task, TrainingSet};
use crate::runtime::{Engine, Hardware, Plan, Worker, cut_at_multiples};
use crate::solver::{GROUP_LIMIT, Matrices, Problem, Status};
use crate::statistics::Threshold;

/// Rows that stay in cache while they are turned into columns.
const RUN_ROWS: usize = 64;

/// Matrices, each with any number of label vectors. Every label vector gets a linear fit.
#[derive(Clone, Copy)]
pub struct Batch<'a, X> {
    /// The matrices, as `[trial][row][column]`.
    pub x: &'a [X],
    /// The labels, as `[trial][fit][row]`: 1 for a positive, and either 0 or -1 for a negative.
    pub y: &'a [i8],
    /// The number of rows in a matrix.
    pub n: usize,
    /// The number of columns in a matrix.
    pub d: usize,
    /// The rows' weights: `[row]` for all fits, or `[trial][row]`, or `[trial][fit][row]`.
    pub row_weights: Option<&'a [f64]>,
    /// Starting points, as `[trial][fit][d + 1]` with the intercept last. Without them fits start at zero.
    pub starts: Option<&'a [f64]>,
}

/// The fits of a `Batch`, by `[trial][fit]`.
#[derive(Clone, Debug, Default)]
pub struct BatchResult {
    /// `None` for a fit whose matrix is not finite or whose labels are not valid. Its numbers are NaN.
    pub status: Vec<Option<Status>>,
    /// The minimum, or the infimum where there is no minimiser.
    pub objective: Vec<f64>,
    /// `d + 1` for each fit, the intercept last.
    pub weights: Vec<f64>,
}

impl<X: Copy + Into<f64> + Sync> Batch<'_, X> {
    /// Fits them all. `progress` is told the share of the work that is done.
    pub fn fit(&self, spec: &FitSpec, hardware: &Hardware, progress: &mut dyn FnMut(f64)) -> Result<BatchResult> {
        let found = self.run(spec, hardware, progress, |fitter, tasks| {
            let fits = |_, estimates: Estimates| {
                let weights = |member| estimates.weights(member).expect("the fits are linear").to_vec();
                Ok(Vec::from_iter(
                    estimates.results.iter().enumerate().map(|(member, &result)| (result, weights(member))),
                ))
            };
            Ok(fitter.fit(tasks, fits)?.into_iter().flatten().collect())
        })?;
        let mut all = BatchResult::default();
        for fit in found {
            all.status.push(fit.as_ref().map(|(result, _)| result.status));
            all.objective.push(fit.as_ref().map_or(f64::NAN, |(result, _)| result.objective));
            all.weights.extend(fit.map_or_else(|| vec![f64::NAN; self.d + 1], |(_, weights)| weights));
        }
        Ok(all)
    }

    /// The objective of each fit at its starting point, without fitting.
    pub fn evaluate(&self, spec: &FitSpec, hardware: &Hardware) -> Result<Vec<f64>> {
        let objectives = self.run(spec, hardware, &mut |_| (), |fitter, tasks| fitter.evaluate(tasks))?;
        Ok(objectives.into_iter().map(|objective| objective.unwrap_or(f64::NAN)).collect())
    }

    /// Checks the sizes. Returns the number of training sets, which differ in matrix or row weights, and of fits to
    /// each.
    fn counts(&self) -> Result<(usize, usize)> {
        let Self { x, y, n, d, .. } = *self;
        let is_whole = n.checked_mul(d).is_some_and(|entries| entries > 0 && !x.is_empty() && x.len() % entries == 0);
        require(is_whole, "x", x.len(), "it must hold whole matrices, with a row and a column at least")?;
        require(d <= MAX_FEATURES, "x", format!("{d} columns"), format!("the limit is {MAX_FEATURES}"))?;
        let (trials, fits) = (x.len() / (n * d), y.len() / n);
        let whole_vectors = format!("it must hold whole vectors of {n} labels for each of {trials} trials");
        require(!y.is_empty() && y.len() % (trials * n) == 0, "y", y.len(), whole_vectors)?;
        if let Some(starts) = self.starts {
            let is_valid = starts.len() == fits * (d + 1) && starts.iter().all(|start| start.is_finite());
            require(is_valid, "starts", starts.len(), "it must hold d + 1 finite weights for each fit")?;
        }
        let Some(weights) = self.row_weights else { return Ok((trials, fits / trials)) };
        let lengths = format!("there must be {n} for all fits, for each trial, or for each fit");
        require(
            [n, trials * n, fits * n].contains(&weights.len()),
            "row-weights",
            format!("{} weights", weights.len()),
            lengths,
        )?;
        for (index, vector) in weights.chunks(n).enumerate() {
            let is_empty = weights.len() > n && vector.iter().all(|&weight| weight == 0.0);
            require(!is_empty, "row-weights", format!("vector {index}, from 0"), "all its weights are zero")?;
            row_weights::check("row-weights", Some(vector), n)?;
        }
        let sets = trials.max(weights.len() / n);
        Ok((sets, fits / sets))
    }

    /// What `solve` gives for each fit, or `None` for one that is not valid.
    fn run<T: Send>(
        &self,
        spec: &FitSpec,
        hardware: &Hardware,
        progress: &mut dyn FnMut(f64),
        solve: impl Fn(&mut Fitter, &[Task]) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<Option<T>>> {
        let (sets, fits) = self.counts()?;
        require(spec.starts == 1, "starts", spec.starts, "a batch has one starting point for each fit")?;
        require(spec.kernel == Kernel::Linear, "kernel", spec.kernel, "a batch is of linear fits")?;
        require(spec.scale == Scale::None, "scale", spec.scale, "a batch fits its columns as they are")?;
        require(spec.threshold == Threshold::Zero, "threshold", spec.threshold, "a batch classifies no rows")?;
        let (fitting, tasks_per_set) = (spec.fitting()?, fits.div_ceil(GROUP_LIMIT));
        let problem = Problem {
            group_size: fits.div_ceil(tasks_per_set),
            matrices: if sets == 1 { Matrices::Shared } else { Matrices::PerGroup },
            ..fitting.problem(self.n, self.d, self.row_weights.is_some(), spec.rho > 0.0, &hardware.interrupt)
        };
        let (tasks, task_work) = (sets * tasks_per_set, (self.n * problem.width * problem.group_size) as f64);
        let engine = Engine::open(hardware, std::slice::from_ref(&problem), task_work * tasks as f64)?;
        let preparation = Preparation { penalised: spec.l2 > 0.0, least_width: problem.width };
        let training_set = |set: usize| self.training_set(set, sets, &fitting, preparation);
        let only_set = (sets == 1).then(|| training_set(0));

        let work = |worker: &mut Worker, plan: Plan, numbers: Range<usize>| {
            let mut fitter = Fitter::new(worker, 0, &problem, fitting.model, plan)?;
            let (mut training, mut all) = (only_set.clone().flatten(), Vec::new());
            for numbers in cut_at_multiples(numbers, 1, fitter.most_tasks) {
                // For each fit: `None` if it is in no task, and otherwise whether its labels are valid.
                let (mut tasks, mut validity) = (Vec::new(), Vec::new());
                for (set, first) in
                    numbers.map(|number| (number / tasks_per_set, number % tasks_per_set * problem.group_size))
                {
                    if sets > 1 && first == 0 {
                        training = training_set(set);
                    }
                    let [first, end] = [first, first + problem.group_size].map(|fit| set * fits + fit.min(fits));
                    validity.extend((first..end).map(|fit| training.as_ref().map(|_| self.has_valid_labels(fit))));
                    tasks.extend(
                        training.as_ref().filter(|_| first < end).map(|training| self.task(spec, training, first..end)),
                    );
                }
                let mut found = solve(&mut fitter, &tasks)?.into_iter();
                all.extend(
                    validity
                        .into_iter()
                        .map(|is_valid| is_valid.and_then(|is_valid| found.next().filter(|_| is_valid))),
                );
            }
            Ok(all)
        };
        let (unit, mut done) = (if sets == 1 { 1 } else { tasks_per_set }, 0);
        let mut all = Vec::with_capacity(sets * fits);
        engine.recovering(|| {
            let plan = engine.plan(&problem, tasks);
            let pieces = plan.pieces(done..tasks, unit, unit, unit * problem.group_size, unit as f64 * task_work);
            let work = |worker: &mut Worker, numbers: Range<usize>| Ok((numbers.end, work(worker, plan, numbers)?));
            engine.run(plan.workers, pieces, work, |piece| {
                if let Some((end, found)) = piece {
                    done = end;
                    all.extend(found);
                }
                progress(all.len() as f64 / (sets * fits) as f64);
                Ok(())
            })
        })?;
        Ok(all)
    }

    /// Number `set` of `sets`. `None` if its matrix is not finite or is out of range.
    fn training_set(
        &self,
        set: usize,
        sets: usize,
        fitting: &Fitting,
        preparation: Preparation,
    ) -> Option<TrainingSet> {
        let Self { n, d, .. } = *self;
        let x = &self.x[set / (sets / (self.x.len() / (n * d))) * n * d..][..n * d];
        let mut matrix = Mat::zeros(n, d);
        for (first, rows) in (0..).step_by(RUN_ROWS).zip(x.chunks(RUN_ROWS * d)) {
            for column in 0..d {
                let entries = matrix.col_as_slice_mut(column)[first..].iter_mut().zip(rows.chunks_exact(d));
                entries.for_each(|(entry, row)| *entry = row[column].into());
            }
        }
        let weights =
            self.row_weights.map(|all| row_weights::normalised(all[set * n % all.len()..][..n].iter().copied()));
        let largest = matrix.norm_max();
        let in_range = largest == 0.0 || (1.0 / LARGEST_VALUE..=LARGEST_VALUE).contains(&largest);
        (in_range && matrix.sum().is_finite()).then(|| TrainingSet::new(matrix, weights, fitting, preparation))
    }

    fn labels(&self, fit: usize) -> &[i8] {
        &self.y[fit * self.n..][..self.n]
    }

    fn has_valid_labels(&self, fit: usize) -> bool {
        let labels = self.labels(fit);
        let out_of_range = labels.iter().fold(false, |bad, label| bad | (label.unsigned_abs() > 1));
        !(out_of_range || (labels.contains(&-1) && labels.contains(&0)))
    }

    fn task(&self, spec: &FitSpec, training: &TrainingSet, fits: Range<usize>) -> Task {
        let mut task = training.task();
        for positive in fits.clone().map(|fit| self.labels(fit).iter().map(|&label| label > 0)) {
            task.push(spec.objective(positive.clone(), training.weights.as_deref()), positive);
        }
        if let Some(starts) = self.starts {
            task.start_at(starts[fits.start * (self.d + 1)..fits.end * (self.d + 1)].chunks(self.d + 1));
        }
        task
    }
}
