//! Cuts a sweep's trials into pieces, and hands them to the workers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Sweep;
use crate::Result;
use crate::estimate::Fitter;
use crate::runtime::{Plan, Worker};
use crate::study::{Design, Scenario, TrialRange};

/// A range of trials that is being worked on.
#[derive(Clone)]
struct Assignment<'a> {
    range: &'a TrialRange,
    plan: Plan,
    /// Set up by the first worker to reach it, and dropped by the last.
    scenario: Arc<OnceLock<Scenario<'a>>>,
}

impl Sweep {
    /// Runs `work` on pieces of `ranges`. `collect` gets the results in order, and `None` while it waits.
    /// If `results_are_large`, the pieces are kept small.
    pub(in crate::study) fn for_each_piece<T: Send>(
        &self,
        ranges: &[TrialRange],
        results_are_large: bool,
        work: impl Fn(&Scenario, &mut Fitter, Range<usize>) -> Result<T> + Sync,
        mut collect: impl FnMut(Option<T>) -> Result<()>,
    ) -> Result<()> {
        let (design, model, interrupt) = (&self.design, self.design.fitting.model, &self.engine.interrupt);
        let plan = |range: &TrialRange| {
            let shape = design.shape_of(range.scenario);
            let groups = range.trials.len().div_ceil(shape.block) * shape.groups.len();
            let plan = self.engine.plan(&design.problem(shape, interrupt), groups.max(1));
            Plan { fills: if results_are_large { 1 } else { plan.fills }, ..plan }
        };
        // A kernel scorer spreads each piece over all threads itself.
        let workers =
            if model.is_kernel() { 1 } else { ranges.iter().map(|range| plan(range).workers).min().unwrap_or(1) };
        // A piece without trials sets each split up ahead of its turn, so that the workers do not all wait for one.
        let ahead = if design.sampling.held_out().is_some() { workers - 1 } else { 0 };
        let assignments =
            ranges.iter().map(|range| Some(Assignment { range, plan: plan(range), scenario: Arc::default() }));
        let mut waiting = VecDeque::new();
        let pieces = assignments.chain(std::iter::repeat_n(None, ahead)).flat_map(move |next| {
            let setting_up = next.clone().filter(|_| ahead > 0).map(|next| (next, None));
            waiting.push_back(next);
            let due = if waiting.len() > ahead { waiting.pop_front().flatten() } else { None };
            let pieces = due.map(|due| self.pieces(&due).map(move |trials| (due.clone(), Some(trials))));
            setting_up.into_iter().chain(pieces.into_iter().flatten())
        });
        let work = |worker: &mut Worker, (Assignment { range, plan, scenario }, trials)| {
            let scenario =
                scenario.get_or_init(|| Scenario::new(design, self.data.as_deref(), range.scenario, interrupt));
            // The splits of a shape can share a backend.
            let mut fitter = Fitter::new(worker, range.scenario / design.splits(), &scenario.problem, model, plan)?;
            match trials {
                Some(trials) => work(scenario, &mut fitter, trials).map(Some),
                None => scenario.noiseless_fits(&mut fitter).map(|_| None),
            }
        };
        self.engine.run(workers, pieces, work, |result| collect(result.flatten()))
    }

    fn pieces(&self, Assignment { range, plan, .. }: &Assignment) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let (Design { fitting, grid, .. }, shape) = (&*self.design, self.design.shape_of(range.scenario));
        let groups =
            if fitting.model.is_kernel() { usize::MAX } else { shape.groups.len().div_ceil(grid.losses.len()) };
        let (fits, work) = (shape.block * shape.cells.len(), shape.block as f64 * shape.trial_work);
        plan.pieces(range.trials.clone(), shape.block, groups, fits, work)
    }
}
