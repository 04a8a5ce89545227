//! One scenario at work: forms the tasks of its trials, fits them, and scores each fit.

mod export;
mod held_out;
mod population;
mod split;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use split::Split;

use super::design::{PlannedFit, Shape};
use super::{Design, SweepData};
use crate::Result;
use crate::data::row_weights;
use crate::data::stream::Address;
use crate::estimate::{Fitter, Task};
use crate::numeric::Interrupt;
use crate::objective::Loss;
use crate::solver::{FitResult, Problem};
use crate::statistics::{Metric, Metrics};

/// A fit with its metrics.
#[derive(Clone, Debug)]
pub struct ScoredFit {
    pub result: FitResult,
    pub metrics: Metrics,
    /// On the user's columns, then any intercept. They are kept only on request.
    pub weights: Option<Box<[f64]>>,
}

impl ScoredFit {
    fn new(result: FitResult) -> Self {
        let mut metrics = Metrics::NONE;
        metrics[Metric::Costless] = f64::from(result.costless);
        Self { result, metrics, weights: None }
    }

    fn set_norm(&mut self, norm: f64) {
        (self.metrics[Metric::Norm], self.metrics[Metric::Constant]) = (norm, f64::from(norm == 0.0));
    }
}

/// Which fits go into one task.
#[derive(Clone)]
pub struct GroupPlan {
    /// The scenario's trial that the members count from.
    pub first_trial: usize,
    pub members: Arc<[PlannedFit]>,
}

/// One shape, or one split of it, ready for its trials.
pub struct Scenario<'a> {
    pub design: &'a Design,
    pub shape: &'a Shape,
    pub index: usize,
    pub problem: Problem,
    /// With a mean of one.
    row_weights: Option<Arc<[f64]>>,
    pub(super) split: Option<Split>,
    /// By cell: the fits without flips, which all trials of a split share.
    noiseless: Mutex<Option<Arc<[Option<ScoredFit>]>>>,
}

impl<'a> Scenario<'a> {
    pub fn new(design: &'a Design, data: Option<&SweepData>, index: usize, interrupt: &Interrupt) -> Self {
        let (shape, noise) = (design.shape_of(index), &design.noise);
        let mut problem = design.problem(shape, interrupt);
        let mut row_weights = noise.weights_rows().then(|| row_weights::normalised(noise.row_weights(shape.n)));
        let split =
            design.sampling.held_out().map(|held_out| Split::new(design, held_out, data, index, row_weights.clone()));
        if let Some(Split { training, .. }) = &split {
            problem.width = training.table().map_or(problem.width, |table| table.width);
            row_weights.clone_from(&training.weights);
        } else {
            // Setting up the risks shares work among threads, so it must not happen inside shared work.
            shape.risks();
        }
        Self { design, shape, index, problem, row_weights, split, noiseless: Mutex::default() }
    }

    /// The address of the random draws for a member of the block that starts at `first_trial`.
    fn address(&self, first_trial: usize, member: &PlannedFit) -> Address {
        Address {
            seed: self.design.fitting.seed,
            n: self.shape.n as u32,
            d: self.shape.d as u32,
            rate: self.design.noise.stream_rate(&self.shape.cells[member.cell]),
            trial: self.design.trial(self.index, first_trial + member.trial) as u32,
        }
    }

    /// The groups of `trials` that have flips, loss by loss.
    fn noisy_plans(&self, trials: Range<usize>) -> impl Iterator<Item = GroupPlan> {
        let block = self.shape.block;
        self.shape.groups.iter().flat_map(move |members| {
            let trials = trials.clone();
            (trials.start / block * block..trials.end).step_by(block).filter_map(move |first_trial| {
                let is_whole = trials.start <= first_trial && first_trial + block <= trials.end;
                let wanted = members.iter().copied().filter(|member| trials.contains(&(first_trial + member.trial)));
                let members = if is_whole { members.clone() } else { wanted.collect() };
                (!members.is_empty()).then_some(GroupPlan { first_trial, members })
            })
        })
    }

    fn noiseless_plans(&self, first_trial: usize) -> impl Iterator<Item = GroupPlan> {
        self.shape.noiseless_groups.iter().map(move |members| GroupPlan { first_trial, members: members.clone() })
    }

    /// Every group of `trials`.
    pub fn plans(&self, trials: Range<usize>) -> Vec<GroupPlan> {
        self.noiseless_plans(trials.start).chain(self.noisy_plans(trials)).collect()
    }

    pub fn loss(&self, plan: &GroupPlan) -> Loss {
        self.shape.cells[plan.members[0].cell].loss
    }

    pub fn task(&self, plan: &GroupPlan) -> Task {
        let (mut task, first_trial) = match &self.split {
            // A split's trials share their starting points, so that fits without flips are the same in all.
            Some(split) => (self.held_out_task(split, plan), 0),
            None => (self.drawn_task(plan), plan.first_trial),
        };
        let address = Address { rate: 0, ..self.address(first_trial, &PlannedFit { trial: 0, ..plan.members[0] }) };
        task.start_at_random(address, plan.members.iter().map(|member| member.start), self.problem.width);
        task
    }

    /// Fits and scores every cell of `trials`, as `[trial][cell]`.
    pub fn solve(&self, fitter: &mut Fitter, trials: Range<usize>, keep_weights: bool) -> Result<Vec<ScoredFit>> {
        let noisy = self.best_fits(fitter, &Vec::from_iter(self.noisy_plans(trials.clone())), trials, keep_weights)?;
        let noiseless = self.noiseless_fits(fitter)?;
        let repeat =
            |fit: &ScoredFit| ScoredFit { weights: fit.weights.as_ref().filter(|_| keep_weights).cloned(), ..*fit };
        let either = |(noisy, noiseless): (Option<_>, &Option<_>)| noisy.or_else(|| noiseless.as_ref().map(repeat));
        Ok(noisy
            .into_iter()
            .zip(noiseless.iter().cycle())
            .map(|fits| either(fits).expect("every cell is fitted"))
            .collect())
    }

    /// By cell: the fits without flips. The first call solves them.
    pub(super) fn noiseless_fits(&self, fitter: &mut Fitter) -> Result<Arc<[Option<ScoredFit>]>> {
        let mut noiseless = self.noiseless.lock().expect("solving does not panic");
        let fits = match noiseless.take() {
            Some(fits) => fits,
            None => self.best_fits(fitter, &Vec::from_iter(self.noiseless_plans(0)), 0..1, true)?.into(),
        };
        Ok(noiseless.insert(fits).clone())
    }

    /// As `[trial][cell]`: the fit from the best starting point, for the cells that are in `plans`.
    fn best_fits(
        &self,
        fitter: &mut Fitter,
        plans: &[GroupPlan],
        trials: Range<usize>,
        keep_weights: bool,
    ) -> Result<Vec<Option<ScoredFit>>> {
        let (cells, most_tasks, engine) = (self.shape.cells.len(), fitter.most_tasks, fitter.engine);
        let mut best = vec![None::<ScoredFit>; trials.len() * cells];
        for batch in plans.chunk_by(|a, b| self.loss(a) == self.loss(b)).flat_map(|alike| alike.chunks(most_tasks)) {
            let tasks: Vec<_> = batch.iter().map(|plan| self.task(plan)).collect();
            let scored = fitter.fit(&tasks, |index, estimates| match &self.split {
                Some(split) => {
                    self.score_held_out(engine, split, &batch[index], &tasks[index], &estimates, keep_weights)
                }
                None => Ok(self.score_on_population(&batch[index], &estimates, keep_weights)),
            })?;
            for (plan, fits) in batch.iter().zip(scored) {
                for (member, fit) in plan.members.iter().zip(fits) {
                    let place = &mut best[(plan.first_trial + member.trial - trials.start) * cells + member.cell];
                    if place.as_ref().is_none_or(|held| fit.result.beats(&held.result)) {
                        *place = Some(fit);
                    }
                }
            }
        }
        Ok(best)
    }
}
