//! One stage at work: forms its groups, solves them, and scores each fit.

mod drawn;
mod export;
mod held_out;
mod kernel;
mod split;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use split::Split;

use super::{Design, Kernel, PlannedFit, Shape, SweepData};
use crate::Result;
use crate::data::normal_draws;
use crate::data::stream::{Address, Purpose};
use crate::numeric::parallel;
use crate::runtime::Engine;
use crate::solver::{self, Backend, FitResult, Group, Problem, Status};

pub(super) use held_out::user_terms;
pub(super) use kernel::coefficient;

#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::EnumCount, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    Risk,
    Error,
    BalancedError,
    Auc,
    Norm,
    FlipRate,
    /// One if the scorer is a constant.
    Constant,
    /// One if the loss is zero on every row, and stays so along the weights.
    Costless,
    /// The size of the difference between the training and the population corrupted risk.
    RiskGap,
    /// R(w) / |w|.
    RegulariserRatio,
}

/// The least that scoring a fit takes.
const SCORING_STEPS: usize = 400;
pub const METRICS: usize = <Metric as strum::EnumCount>::COUNT;

/// One fit's result.
#[derive(Clone, Debug)]
pub struct ScoredFit {
    pub result: FitResult,
    /// NaN where a metric does not apply.
    pub metrics: [f64; METRICS],
    /// On the user's columns, then the intercept if there is one. Only if they were asked for.
    pub weights: Option<Box<[f64]>>,
}

impl ScoredFit {
    fn new(result: FitResult) -> Self {
        let mut record = Self { result, metrics: [f64::NAN; METRICS], weights: None };
        record.set(Metric::Costless, f64::from(result.costless));
        record
    }

    /// Whether it has a minimiser to speak of. With no cost at all, a whole cone of vectors does equally well.
    fn is_determined(&self) -> bool {
        self.result.status == Status::Converged && !self.result.costless
    }

    pub fn get(&self, metric: Metric) -> f64 {
        self.metrics[metric as usize]
    }

    fn set(&mut self, metric: Metric, value: f64) {
        self.metrics[metric as usize] = value;
    }
}

/// A group's members, after the stage's trial that they count from.
type Roster = (usize, Arc<[PlannedFit]>);

/// A group, and whose fits they are.
pub struct Lot {
    /// The stage's trial that the members count from.
    pub first_trial: usize,
    pub members: Arc<[PlannedFit]>,
    pub group: Group,
}

pub struct ShapeSplit<'a> {
    pub design: &'a Design,
    pub shape: &'a Shape,
    pub index: usize,
    pub problem: Problem,
    pub(super) split: Option<Split>,
    fixed: Mutex<Option<Arc<[Option<ScoredFit>]>>>,
}

impl<'a> ShapeSplit<'a> {
    pub fn new(design: &'a Design, data: Option<&SweepData>, index: usize, engine: &Engine) -> Self {
        let shape = design.shape_of(index);
        let mut problem = shape.problem(&design.spec, &engine.interrupt);
        let split = design.spec.is_held_out().then(|| Split::new(design, data, index, &mut problem));
        if split.is_none() {
            // Setting these up shares work among threads, so it must not happen inside shared work.
            shape.risks();
        }
        Self { design, shape, index, problem, split, fixed: Mutex::default() }
    }

    /// The address of the draws for a member of the block that starts at `first_trial`.
    fn address(&self, first_trial: usize, member: &PlannedFit) -> Address {
        let (spec, trial) = (&self.design.spec, self.design.trial(self.index, first_trial + member.trial) as u32);
        Address {
            seed: spec.seed,
            n: self.shape.n as u32,
            d: self.shape.d as u32,
            rate: self.shape.cells[member.cell].stream_rate(spec),
            trial,
        }
    }

    /// The members of each group of `trials`, loss by loss.
    fn members(&self, trials: Range<usize>) -> impl Iterator<Item = Roster> {
        let block = self.shape.block;
        self.shape.lots.iter().flat_map(move |members| {
            let trials = trials.clone();
            (trials.start / block * block..trials.end).step_by(block).filter_map(move |first| {
                let whole = trials.start <= first && first + block <= trials.end;
                let wanted = members.iter().copied().filter(|member| trials.contains(&(first + member.trial)));
                Some((first, if whole { members.clone() } else { wanted.collect() }))
                    .filter(|(_, members)| !members.is_empty())
            })
        })
    }

    fn fixed_members(&self) -> impl Iterator<Item = Roster> {
        self.shape.fixed_lots.iter().map(|members| (0, members.clone()))
    }

    /// As `members`, with those that no trial changes.
    pub(super) fn all_members(&self, trials: Range<usize>) -> impl Iterator<Item = Roster> {
        let first = trials.start;
        self.fixed_members().map(move |(_, members)| (first, members)).chain(self.members(trials))
    }

    /// Every group of `trials`.
    pub fn lots(&self, trials: Range<usize>) -> Vec<Lot> {
        self.all_members(trials).map(|members| self.lot(members)).collect()
    }

    fn lot(&self, (first_trial, members): Roster) -> Lot {
        let mut group = match &self.split {
            Some(split) => self.given_group(split, first_trial, &members),
            None => self.drawn_group(first_trial, &members),
        };
        group.starts = members.iter().any(|member| member.start > 0).then(|| {
            // A split's trials share their starts, so that fits without noise are still the same in all.
            let address = self
                .address(if self.split.is_some() { 0 } else { first_trial }, &PlannedFit { trial: 0, ..members[0] });
            members
                .iter()
                .flat_map(|member| random_start(Address { rate: 0, ..address }, member.start, self.problem.width))
                .collect()
        });
        Lot { first_trial, members, group }
    }

    /// The records of `trials`, as `[trial][cell]`. `backend` is not needed for a kernel scorer.
    pub fn solve(
        &self,
        engine: &Engine,
        mut backend: Option<&mut dyn Backend>,
        trials: Range<usize>,
        keep_weights: bool,
    ) -> Result<Vec<ScoredFit>> {
        let members: Vec<_> = self.members(trials.clone()).collect();
        let varying = self.records(engine, &mut backend, &members, trials, keep_weights)?;
        let fixed = self.fixed_records(engine, backend)?;
        let repeat = |fixed: &ScoredFit| ScoredFit {
            weights: fixed.weights.as_ref().filter(|_| keep_weights).cloned(),
            ..*fixed
        };
        let records = varying.into_iter().zip(fixed.iter().cycle());
        Ok(records
            .map(|(record, fixed)| record.or_else(|| fixed.as_ref().map(repeat)).expect("every cell is fitted"))
            .collect())
    }

    /// Those of the fits that no trial changes, by cell. They are solved once.
    pub(super) fn fixed_records(
        &self,
        engine: &Engine,
        mut backend: Option<&mut dyn Backend>,
    ) -> Result<Arc<[Option<ScoredFit>]>> {
        let mut fixed = self.fixed.lock().expect("solving does not panic");
        let records = match fixed.take() {
            Some(records) => records,
            None => self.records(engine, &mut backend, &Vec::from_iter(self.fixed_members()), 0..1, true)?.into(),
        };
        Ok(fixed.insert(records).clone())
    }

    /// As `[trial][cell]`: the best start's record, for the cells that `members` has.
    fn records(
        &self,
        engine: &Engine,
        backend: &mut Option<&mut dyn Backend>,
        members: &[Roster],
        trials: Range<usize>,
        keep_weights: bool,
    ) -> Result<Vec<Option<ScoredFit>>> {
        let cells = self.shape.cells.len();
        let mut records = vec![None; trials.len() * cells];
        let mut take = |trial: usize, cell: usize, record: ScoredFit| {
            let place: &mut Option<ScoredFit> = &mut records[(trial - trials.start) * cells + cell];
            if place.as_ref().is_none_or(|held| record.result.beats(&held.result)) {
                *place = Some(record);
            }
        };
        if let Some(split) = self.split.as_ref().filter(|_| self.design.spec.kernel == Kernel::Rbf) {
            members
                .iter()
                .try_for_each(|(first, members)| self.score_by_kernel(engine, split, *first, members, &mut take))?;
        } else {
            self.solve_lots(
                &mut **backend.as_mut().expect("linear fits have a backend"),
                members,
                keep_weights,
                &mut take,
            )?;
        }
        Ok(records)
    }

    fn solve_lots(
        &self,
        backend: &mut dyn Backend,
        members: &[Roster],
        keep_weights: bool,
        take: &mut dyn FnMut(usize, usize, ScoredFit),
    ) -> Result<()> {
        let loss = |(_, members): &Roster| self.shape.cells[members[0].cell].loss;
        let capacity = backend.capacity();
        for batch in members.chunk_by(|a, b| loss(a) == loss(b)).flat_map(|alike| alike.chunks(capacity)) {
            let groups: Vec<_> = batch.iter().map(|members| self.lot(members.clone()).group).collect();
            let solution = solver::solve(backend, &self.problem, &groups)?;
            let flips = if self.split.is_some() { Vec::new() } else { backend.flips()? };
            let score = |(index, ((_, members), group)): (usize, (&Roster, &Group))| {
                let fits: Vec<_> = (0..members.len()).map(|member| solution.fit(index, member)).collect();
                match &self.split {
                    Some(split) => self.score_held_out(split, group, &fits, keep_weights),
                    None => {
                        self.score_drawn(group, members, &fits, &flips[index * self.problem.group_size..], keep_weights)
                    }
                }
            };
            // A GPU has fewer batches in flight than the host has cores.
            let scored =
                parallel::each(batch.iter().zip(&groups).enumerate(), SCORING_STEPS * self.problem.group_size, score);
            for ((first_trial, members), records) in batch.iter().zip(scored) {
                members
                    .iter()
                    .zip(records)
                    .for_each(|(member, record)| take(first_trial + member.trial, member.cell, record));
            }
        }
        Ok(())
    }
}

/// Zero for start 0. The others are normal, with scores that spread by about two on white features.
pub(super) fn random_start(address: Address, start: usize, width: usize) -> impl Iterator<Item = f64> {
    let mut normals = vec![0.0; width];
    if start > 0 {
        normal_draws::fill(&mut address.open(Purpose::Starts, (start * width.div_ceil(16)) as u64), &mut normals);
    }
    normals.into_iter().map(move |normal| 2.0 * f64::from(normal) / (width as f64).sqrt())
}
