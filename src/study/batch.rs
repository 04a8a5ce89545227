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
use std::sync::Arc;

use faer::Mat;

use super::fit::FitSpec;
use super::stage::user_terms;
use crate::Result;
use crate::data::{LARGEST_VALUE, Table, row_weights};
use crate::error::require;
use crate::runtime::{Engine, Hardware, Worker, cut_at_multiples};
use crate::solver::{self, Backend, GROUP_LIMIT, Group, GroupData, Matrices, Problem, Status, StepRequest};

/// Rows that stay in cache while they are turned into columns.
const RUN_ROWS: usize = 64;

#[derive(Clone, Copy)]
pub struct Batch<'a, X> {
    /// `[trial][row][column]`.
    pub x: &'a [X],
    /// `[trial][fit][row]`: 1 for a positive, and either 0 or -1 for a negative.
    pub y: &'a [i8],
    pub n: usize,
    pub d: usize,
    /// The same for every fit.
    pub row_weights: Option<&'a [f64]>,
    /// `[trial][fit][d + 1]`, the intercept last. Without them fits start at zero.
    pub starts: Option<&'a [f64]>,
}

/// By `[trial][fit]`.
#[derive(Clone, Debug, Default)]
pub struct BatchResult {
    /// `None` for a fit whose matrix is not finite or whose labels are not valid. Its numbers are NaN.
    pub status: Vec<Option<Status>>,
    pub objective: Vec<f64>,
    /// `d + 1` for each fit, the intercept last.
    pub weights: Vec<f64>,
}

/// A fit's status, objective and weights.
type Found = (Status, f64, Vec<f64>);

/// Some fits of one trial.
struct Task {
    fits: usize,
    /// Whether it has a group. If not, the trial's matrix is not finite.
    solved: bool,
    /// Bits of the fits whose labels are not valid.
    invalid: u32,
}

impl BatchResult {
    /// `found` has the fits of the tasks that were solved.
    fn add(&mut self, tasks: &[Task], found: Vec<Found>, d: usize) {
        let mut found = found.into_iter();
        for (task, member) in tasks.iter().flat_map(|task| (0..task.fits).map(move |member| (task, member))) {
            let fit = task.solved.then(|| found.next()).flatten().filter(|_| (task.invalid >> member) & 1 == 0);
            self.status.push(fit.as_ref().map(|fit| fit.0));
            self.objective.push(fit.as_ref().map_or(f64::NAN, |fit| fit.1));
            self.weights.extend(fit.map_or_else(|| vec![f64::NAN; d + 1], |fit| fit.2));
        }
    }
}

impl<X: Copy + Into<f64> + Sync> Batch<'_, X> {
    /// `progress` hears the share of the work that is done.
    pub fn fit(&self, spec: &FitSpec, hardware: &Hardware, progress: &mut dyn FnMut(f64)) -> Result<BatchResult> {
        require(spec.starts == 1, "starts", spec.starts, "a batch takes its starts as weights")?;
        self.run(spec, hardware, progress, |backend, problem, groups| {
            let solution = solver::solve(backend, problem, groups)?;
            let of_group = |(index, group): (usize, &Group)| {
                let fits = group.fits.iter().enumerate().map(|(member, fit)| {
                    let (result, weights) = solution.fit(index, member);
                    let (result, weights) = user_terms(group.table().expect("the data is given"), fit, result, weights);
                    (result.status, result.objective, weights)
                });
                fits.collect::<Vec<_>>()
            };
            Ok(groups.iter().enumerate().flat_map(of_group).collect())
        })
    }

    /// The objective of each fit at its start, without fitting.
    pub fn evaluate(&self, spec: &FitSpec, hardware: &Hardware) -> Result<Vec<f64>> {
        let fits = self.run(spec, hardware, &mut |_| (), |backend, problem, groups| {
            backend.load(groups)?;
            solver::set_starts(backend, problem, groups)?;
            let mut reports = Vec::new();
            backend.round(&StepRequest::stay_all(problem, groups, 0.0), &mut reports)?;
            Ok(reports.iter().map(|report| (Status::Unfinished, report.objective, Vec::new())).collect())
        })?;
        Ok(fits.objective)
    }

    /// The numbers of trials and of fits in each.
    fn counts(&self) -> Result<(usize, usize)> {
        let Self { x, y, n, d, .. } = *self;
        require(
            n > 0 && d > 0 && !x.is_empty() && x.len() % (n * d) == 0,
            "x",
            x.len(),
            "it must hold whole matrices, with a row and a column at least",
        )?;
        super::design::checks::whole("d", d, 16_384)?;
        let trials = x.len() / (n * d);
        require(
            !y.is_empty() && y.len() % (trials * n) == 0,
            "y",
            y.len(),
            format!("it must hold whole vectors of {n} labels for each of {trials} trials"),
        )?;
        let valid_starts = self
            .starts
            .is_none_or(|starts| starts.len() == y.len() / n * (d + 1) && starts.iter().all(|start| start.is_finite()));
        require(
            valid_starts,
            "starts",
            self.starts.map_or(0, <[_]>::len),
            "it must hold d + 1 finite weights for each fit",
        )?;
        row_weights::check(self.row_weights, n)?;
        Ok((trials, y.len() / (trials * n)))
    }

    fn run(
        &self,
        spec: &FitSpec,
        hardware: &Hardware,
        progress: &mut dyn FnMut(f64),
        solve: impl Fn(&mut dyn Backend, &Problem, &[Group]) -> Result<Vec<Found>> + Sync,
    ) -> Result<BatchResult> {
        let (trials, fits) = self.counts()?;
        require(spec.kernel == super::Kernel::Linear, "kernel", spec.kernel, "a batch is of linear fits")?;
        let per_trial = fits.div_ceil(GROUP_LIMIT);
        let mut problem = spec.problem(self.n, self.d, self.row_weights, &hardware.interrupt)?;
        (problem.group_size, problem.matrices) =
            (fits.div_ceil(per_trial), if trials == 1 { Matrices::Shared } else { Matrices::PerGroup });
        let group_work = (self.n * problem.width * problem.group_size) as f64;
        let engine = Engine::open(hardware, std::slice::from_ref(&problem), group_work * (trials * per_trial) as f64)?;
        let plan = engine.plan(&problem, trials * per_trial);
        let only_table = (trials == 1).then(|| self.table(0, spec, &problem));

        let work = |worker: &mut Worker, numbers: Range<usize>| {
            let (backend, mut all) = (worker.backend(0, &problem, plan.capacity)?, BatchResult::default());
            let mut table = only_table.clone().flatten();
            for numbers in cut_at_multiples(numbers, 1, backend.capacity()) {
                let (mut tasks, mut groups) = (Vec::new(), Vec::new());
                for (trial, first) in
                    numbers.map(|number| (number / per_trial, number % per_trial * problem.group_size))
                {
                    if trials > 1 && first == 0 {
                        table = self.table(trial, spec, &problem);
                    }
                    let [first, end] = [first, first + problem.group_size].map(|fit| trial * fits + fit.min(fits));
                    let (task, group) = self.task(spec, &problem, table.clone(), first..end);
                    tasks.push(task);
                    groups.extend(group);
                }
                let found = if groups.is_empty() { Vec::new() } else { solve(backend, &problem, &groups)? };
                all.add(&tasks, found, self.d);
            }
            Ok(all)
        };
        let (unit, mut all) = (if trials == 1 { 1 } else { per_trial }, BatchResult::default());
        let pieces =
            plan.pieces(0..trials * per_trial, unit, unit, unit * problem.group_size, unit as f64 * group_work);
        engine.run(plan.workers, pieces, work, |piece| {
            if let Some(BatchResult { status, objective, weights }) = piece {
                all.status.extend(status);
                all.objective.extend(objective);
                all.weights.extend(weights);
            }
            progress(all.status.len() as f64 / (trials * fits) as f64);
            Ok(())
        })?;
        Ok(all)
    }

    fn table(&self, trial: usize, spec: &FitSpec, problem: &Problem) -> Option<Arc<Table>> {
        let x = &self.x[trial * self.n * self.d..][..self.n * self.d];
        let mut matrix = Mat::zeros(self.n, self.d);
        for (first, rows) in (0..).step_by(RUN_ROWS).zip(x.chunks(RUN_ROWS * self.d)) {
            for column in 0..self.d {
                let entries = matrix.col_as_slice_mut(column)[first..].iter_mut().zip(rows.chunks_exact(self.d));
                entries.for_each(|(entry, row)| *entry = row[column].into());
            }
        }
        let largest = matrix.norm_max();
        let in_range = largest == 0.0 || (1.0 / LARGEST_VALUE..=LARGEST_VALUE).contains(&largest);
        (in_range && matrix.sum().is_finite()).then(|| {
            Arc::new(Table::new(
                matrix,
                problem.row_weights.as_deref(),
                problem.intercept,
                spec.l2 > 0.0,
                problem.width,
            ))
        })
    }

    fn task(
        &self,
        spec: &FitSpec,
        problem: &Problem,
        table: Option<Arc<Table>>,
        fits: Range<usize>,
    ) -> (Task, Option<Group>) {
        let (mut bits, mut invalid) = (vec![0; self.n], 0);
        let members =
            self.y[fits.start * self.n..fits.end * self.n].chunks(self.n).enumerate().map(|(member, labels)| {
                bits.iter_mut().zip(labels).for_each(|(bits, &label)| *bits |= u32::from(label > 0) << member);
                let three_classes = labels.contains(&-1) && labels.contains(&0);
                let out_of_range = labels.iter().fold(false, |bad, label| bad | (label.unsigned_abs() > 1));
                invalid |= u32::from(three_classes || out_of_range) << member;
                spec.fit(labels.iter().map(|&label| label > 0), problem)
            });
        let members: Arc<[_]> = members.collect();
        let group = table.filter(|_| !members.is_empty()).map(|table| {
            let starts =
                self.starts.map(|starts| starts[fits.start * (self.d + 1)..fits.end * (self.d + 1)].chunks(self.d + 1));
            let starts = starts.map(|starts| starts.flat_map(|start| table.whitened_weights(start)).collect());
            Group { data: GroupData::Given { table, labels: bits }, fits: members, starts }
        });
        (Task { fits: fits.len(), solved: group.is_some(), invalid }, group)
    }
}
