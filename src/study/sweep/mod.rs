//! The Monte Carlo sweep: fit every cell in every trial, and score each fit on clean labels.

mod named;
mod population;
mod rows;
mod tally;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Design, Kernel, ScoredFit, ShapeSplit, Shard, Spec, SweepData, TrialRange};
use crate::options::named;
use crate::runtime::{Engine, Hardware, Plan, Worker};
use crate::solver::Backend;
use crate::{Error, Result};

pub use rows::{PairedDifference, SweepRow};
pub use tally::{Sums, SweepResult};

pub struct Sweep {
    pub design: Arc<Design>,
    pub engine: Engine,
    pub data: Option<SweepData>,
}

named!(
    "snake_case",
    /// What to keep of each fit, besides its part in the means.
    pub enum Keep {
        Fits,
        Weights,
    }
);

/// The results of some trials of one stage.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct PartialResult {
    pub share: TrialRange,
    pub tally: Sums,
    /// `[trial][cell]`, if they are kept.
    #[serde(skip)]
    pub records: Vec<ScoredFit>,
}

/// A share that is being worked on.
#[derive(Clone)]
struct Assignment<'a> {
    share: &'a TrialRange,
    plan: Plan,
    stage: Arc<OnceLock<ShapeSplit<'a>>>,
}

impl Sweep {
    /// Checks the request and opens the backend. All bad input is refused here.
    pub fn new(spec: &Spec, hardware: &Hardware) -> Result<Self> {
        Self::open(Design::new(&Spec { data: None, ..spec.clone() })?, None, hardware)
    }

    /// `spec` usually starts from `Spec::for_data`.
    pub fn with_data(spec: &Spec, data: SweepData, hardware: &Hardware) -> Result<Self> {
        let data = data.present()?;
        Self::open(Design::new(&Spec { data: Some(data.note()), ..spec.clone() })?, Some(data), hardware)
    }

    /// `data` is as `SweepData::present` gives it.
    pub fn open(design: Design, data: Option<SweepData>, hardware: &Hardware) -> Result<Self> {
        for rows in data.iter().flat_map(|data| [&data.rows].into_iter().chain(&data.test)) {
            crate::error::require(
                rows.columns.len() == design.spec.d[0],
                "test",
                rows.columns.len(),
                "it has another number of columns than the data",
            )?;
        }
        let (problems, work) = (design.problems(&hardware.interrupt), design.work());
        let engine =
            Engine::open(hardware, &problems, work)?.fastest(hardware.matrix_units, &problems, &design.spec.loss, work);
        Ok(Self { engine, design: Arc::new(design), data })
    }

    /// `progress` hears the share of the work that is done.
    pub fn run(&self, progress: &mut dyn FnMut(f64)) -> Result<SweepResult> {
        let mut tallies = SweepResult::new(&self.design);
        self.run_shares(&self.design.shares(Shard::WHOLE), None, progress, &mut |part| {
            tallies.add(part.share.stage, &part.tally);
            Ok(())
        })?;
        Ok(tallies)
    }

    /// Hands `take` the results of `shares`, in order and in parts. A GPU that fails is opened again, once.
    pub fn run_shares(
        &self,
        shares: &[TrialRange],
        keep: Option<Keep>,
        progress: &mut dyn FnMut(f64),
        take: &mut dyn FnMut(PartialResult) -> Result<()>,
    ) -> Result<()> {
        let solve = |stage: &ShapeSplit, backend: Option<&mut dyn Backend>, trials: Range<usize>| {
            let records = stage.solve(&self.engine, backend, trials.clone(), keep == Some(Keep::Weights))?;
            let tally = Sums::of(stage.shape, &records);
            Ok(PartialResult {
                share: TrialRange { stage: stage.index, trials },
                tally,
                records: if keep.is_some() { records } else { Vec::new() },
            })
        };
        let (total, mut done, mut left) = (self.design.work_of(shares), 0.0, VecDeque::from(shares.to_vec()));
        let mut attempt = || {
            self.for_each_piece(&Vec::from(left.clone()), solve, |part| {
                if let Some(part) = part {
                    done += self.design.work_of(std::slice::from_ref(&part.share));
                    left[0].trials.start = part.share.trials.end;
                    left.pop_front_if(|share| share.trials.is_empty());
                    take(part)?;
                }
                progress(done / total);
                Ok(())
            })
        };
        match attempt() {
            Err(Error::Device(_)) if self.engine.reopen().is_ok() => attempt(),
            result => result,
        }
    }

    /// Runs `work` on pieces of `shares`. A stage is set up by the first worker to reach it, and dropped by the last.
    pub(super) fn for_each_piece<T: Send>(
        &self,
        shares: &[TrialRange],
        work: impl Fn(&ShapeSplit, Option<&mut dyn Backend>, Range<usize>) -> Result<T> + Sync,
        mut collect: impl FnMut(Option<T>) -> Result<()>,
    ) -> Result<()> {
        let (design, by_kernel) = (&self.design, self.design.spec.kernel == Kernel::Rbf);
        let plan = |share: &TrialRange| {
            let shape = design.shape_of(share.stage);
            let groups = share.trials.len().div_ceil(shape.block) * shape.lots.len();
            self.engine.plan(&shape.problem(&design.spec, &self.engine.interrupt), groups.max(1))
        };
        // A kernel scorer spreads each piece over all threads itself.
        let workers = if by_kernel { 1 } else { shares.iter().map(|share| plan(share).workers).min().unwrap_or(1) };
        // Lest all workers wait for one split, a task without trials sets each up ahead of its turn.
        let ahead = if design.spec.is_held_out() { workers - 1 } else { 0 };
        let turns = shares.iter().map(|share| Some(Assignment { share, plan: plan(share), stage: Arc::default() }));
        let mut waiting = VecDeque::new();
        let tasks = turns.chain(std::iter::repeat_n(None, ahead)).flat_map(move |next| {
            let setting_up = next.clone().filter(|_| ahead > 0).map(|next| (next, None));
            waiting.push_back(next);
            let due = if waiting.len() > ahead { waiting.pop_front().flatten() } else { None };
            let pieces = due.map(|due| self.pieces(&due).map(move |trials| (due.clone(), Some(trials))));
            setting_up.into_iter().chain(pieces.into_iter().flatten())
        });
        let work = |worker: &mut Worker, (Assignment { share, plan, stage }, trials)| {
            let stage = stage.get_or_init(|| ShapeSplit::new(design, self.data.as_ref(), share.stage, &self.engine));
            let backend =
                (!by_kernel).then(|| worker.backend(share.stage, &stage.problem, plan.capacity)).transpose()?;
            match trials {
                Some(trials) => work(stage, backend, trials).map(Some),
                None => stage.fixed_records(&self.engine, backend).map(|_| None),
            }
        };
        self.engine.run(workers, tasks, work, |result| collect(result.flatten()))
    }

    fn pieces(&self, Assignment { share, plan, .. }: &Assignment) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let (spec, shape) = (&self.design.spec, self.design.shape_of(share.stage));
        let groups = if spec.kernel == Kernel::Rbf { usize::MAX } else { shape.lots.len().div_ceil(spec.loss.len()) };
        let (fits, work) = (shape.block * shape.cells.len(), shape.block as f64 * shape.trial_work);
        plan.pieces(share.trials.clone(), shape.block, groups, fits, work)
    }
}
