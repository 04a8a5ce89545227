//! The Monte Carlo sweep: fit every cell in every trial, and score each fit on clean labels.

mod named;
mod population;
mod rows;
mod tally;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use rows::{Pair, Row};
pub use tally::{Tallies, Tally};

use super::engine::Plan;
use super::pool::Desk;
use super::{Data, Design, Engine, Hardware, Kernel, Record, Shard, Share, Spec, Stage};
use crate::model::named;
use crate::solver::Backend;
use crate::{Error, Result};

pub struct Sweep {
    pub design: Arc<Design>,
    pub engine: Engine,
    pub data: Option<Data>,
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
pub struct Part {
    pub share: Share,
    pub tally: Tally,
    /// `[trial][cell]`, if they are kept.
    #[serde(skip)]
    pub records: Vec<Record>,
}

/// A share that is being worked on.
#[derive(Clone)]
struct Turn<'a> {
    share: &'a Share,
    plan: Plan,
    stage: Arc<OnceLock<Stage<'a>>>,
}

impl Sweep {
    /// Checks the request and opens the backend. All bad input is refused here.
    pub fn new(spec: &Spec, hardware: &Hardware) -> Result<Self> {
        Self::open(Design::new(&Spec { data: None, ..spec.clone() })?, None, hardware)
    }

    /// `spec` usually starts from `Spec::for_data`.
    pub fn with_data(spec: &Spec, data: Data, hardware: &Hardware) -> Result<Self> {
        let data = data.present()?;
        Self::open(Design::new(&Spec { data: Some(data.note()), ..spec.clone() })?, Some(data), hardware)
    }

    /// `data` is as `Data::present` gives it.
    pub fn open(design: Design, data: Option<Data>, hardware: &Hardware) -> Result<Self> {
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
    pub fn run(&self, progress: &mut dyn FnMut(f64)) -> Result<Tallies> {
        let mut tallies = Tallies::new(&self.design);
        self.run_shares(&self.design.shares(Shard::WHOLE), None, progress, &mut |part| {
            tallies.add(part.share.stage, &part.tally);
            Ok(())
        })?;
        Ok(tallies)
    }

    /// Hands `take` the results of `shares`, in order and in parts. A GPU that fails is opened again, once.
    pub fn run_shares(
        &self,
        shares: &[Share],
        keep: Option<Keep>,
        progress: &mut dyn FnMut(f64),
        take: &mut dyn FnMut(Part) -> Result<()>,
    ) -> Result<()> {
        let solve = |stage: &Stage, backend: Option<&mut dyn Backend>, trials: Range<usize>| {
            let records = stage.solve(&self.engine, backend, trials.clone(), keep == Some(Keep::Weights))?;
            let tally = Tally::of(stage.shape, &records);
            Ok(Part {
                share: Share { stage: stage.index, trials },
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
        shares: &[Share],
        work: impl Fn(&Stage, Option<&mut dyn Backend>, Range<usize>) -> Result<T> + Sync,
        mut collect: impl FnMut(Option<T>) -> Result<()>,
    ) -> Result<()> {
        let (design, by_kernel) = (&self.design, self.design.spec.kernel == Kernel::Rbf);
        let plan = |share: &Share| {
            let shape = design.shape_of(share.stage);
            let groups = share.trials.len().div_ceil(shape.block) * shape.lots.len();
            self.engine.plan(&shape.problem(&design.spec, &self.engine.interrupt), groups.max(1))
        };
        // A kernel scorer spreads each piece over all threads itself.
        let workers = if by_kernel { 1 } else { shares.iter().map(|share| plan(share).workers).min().unwrap_or(1) };
        // Lest all workers wait for one split, a task without trials sets each up ahead of its turn.
        let ahead = if design.spec.is_held_out() { workers - 1 } else { 0 };
        let turns = shares.iter().map(|share| Some(Turn { share, plan: plan(share), stage: Arc::default() }));
        let mut waiting = VecDeque::new();
        let tasks = turns.chain(std::iter::repeat_n(None, ahead)).flat_map(move |next| {
            let setting_up = next.clone().filter(|_| ahead > 0).map(|next| (next, None));
            waiting.push_back(next);
            let due = if waiting.len() > ahead { waiting.pop_front().flatten() } else { None };
            let pieces = due.map(|due| self.pieces(&due).map(move |trials| (due.clone(), Some(trials))));
            setting_up.into_iter().chain(pieces.into_iter().flatten())
        });
        let work = |desk: &mut Desk, (Turn { share, plan, stage }, trials)| {
            let stage = stage.get_or_init(|| Stage::new(design, self.data.as_ref(), share.stage, &self.engine));
            let backend = (!by_kernel).then(|| desk.backend(share.stage, &stage.problem, plan.capacity)).transpose()?;
            match trials {
                Some(trials) => work(stage, backend, trials).map(Some),
                None => stage.fixed_records(&self.engine, backend).map(|_| None),
            }
        };
        self.engine.run(workers, tasks, work, |result| collect(result.flatten()))
    }

    fn pieces(&self, Turn { share, plan, .. }: &Turn) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let (spec, shape) = (&self.design.spec, self.design.shape_of(share.stage));
        let groups = if spec.kernel == Kernel::Rbf { usize::MAX } else { shape.lots.len().div_ceil(spec.loss.len()) };
        let (fits, work) = (shape.block * shape.cells.len(), shape.block as f64 * shape.trial_work);
        plan.pieces(share.trials.clone(), shape.block, groups, fits, work)
    }
}
