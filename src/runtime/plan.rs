//! How many workers a job gets, how large their batches are, and how it is cut into pieces for them.

use std::ops::Range;

use bytesize::ByteSize;

use super::cards::{ON_THE_HOST, budget_on_the_host};
use super::{BackendChoice, Engine, memory};
use crate::backend::cpu::Cpu;
use crate::backend::gpu::Kind;
use crate::solver::{Problem, exact};
use crate::{Error, Result};

/// Multiplications per pass in a piece of CPU work: some milliseconds, against microseconds to hand it over.
const PIECE_WORK: f64 = 2e7;
/// What a fit costs besides its rows, counted as multiplications.
const FIT_OVERHEAD: f64 = 5e3;
/// A GPU has at least this many batches in flight, if there is room. While some wait for the host, others keep it busy.
const BATCHES_IN_FLIGHT: usize = 3;
/// A smaller batch of drawn data costs more in submissions than a second one saves.
const LEAST_BATCH_BYTES: u64 = 64 << 20;
/// A piece of GPU work ends with a few slow fits alone on the device, so it fills its batch up to this many times.
const MOST_FILLS: usize = 8;
/// The most fits and multiplications per pass in such a piece. They bound its memory, and the time between commits.
const MOST_FITS: usize = 1 << 18;
const MOST_WORK: usize = 100_000_000_000;

/// How a job's groups are spread over workers and batches.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub workers: usize,
    /// Groups in one batch.
    pub capacity: usize,
    /// How many batches' worth of groups a worker is handed at once.
    pub fills: usize,
}

impl Engine {
    /// Bytes for one group: on the device, and on the host with room for any table, a float64 finish and a check.
    fn needs(&self, problem: &Problem) -> (u64, u64) {
        let table = if problem.source().is_some() { 0 } else { 32 * problem.rows as u64 * problem.width as u64 };
        let (finish, reference) = (exact::HostData::bytes(problem), Cpu::<f64>::bytes(problem));
        let on_cards = self.gpus().into_iter().map(|gpu| {
            let layout = gpu.layout(problem);
            let bytes = layout.group_bytes() + layout.shared_bytes();
            (bytes, table + finish.max(reference) + if gpu.adapter.kind == Kind::Discrete { 0 } else { bytes })
        });
        let bytes = if self.backend() == BackendChoice::Reference { reference } else { Cpu::<f32>::bytes(problem) };
        on_cards.max().unwrap_or((bytes, table + finish + bytes))
    }

    /// Refuses any of `problems` of which not even one trial fits in memory.
    pub(super) fn holding(self, problems: &[Problem]) -> Result<Self> {
        for problem in problems {
            let (on_device, on_host) = self.needs(problem);
            if let Some(allowed) = self.memory.filter(|&allowed| allowed < on_device) {
                let Problem { rows, width, .. } = problem;
                let reason = format!("one trial of {rows} rows and {width} columns needs {}", ByteSize(on_device));
                return Err(Error::input("memory", ByteSize(allowed), reason));
            }
            if on_host > self.host_memory {
                let room = format!("the {} that are free", ByteSize(self.host_memory));
                return Err(memory::beyond(problem, on_host, room));
            }
        }
        let Some(largest) = problems.iter().max_by_key(|problem| self.needs(problem)) else { return Ok(self) };
        for (card, gpu) in self.gpus().iter().enumerate() {
            let beyond = || memory::beyond(largest, self.needs(largest).0, format!("{} can hold", gpu.adapter.name));
            self.workspace(card, largest, self.plan(largest, 1).capacity)
                .map_err(|_| gpu.check().err().unwrap_or_else(beyond))?;
        }
        Ok(self)
    }

    /// The plan for a job of `groups` groups.
    pub fn plan(&self, problem: &Problem, groups: usize) -> Plan {
        let ((on_device, on_host), cards) = (self.needs(problem), self.cards());
        let by_host = (self.host_memory / on_host).max(1) as usize;
        let Some(budget) = cards.iter().map(|card| card.budget).min() else {
            let budget = budget_on_the_host(self.memory, self.host_memory);
            let workers = self.threads.min((budget / on_device) as usize).clamp(1, by_host);
            return Plan { workers, capacity: 1, fills: 1 };
        };
        // Given labels and tables wait on the host too, and their metrics keep every core busy.
        let is_drawn = problem.source().is_some();
        let (budget, least_batch) =
            if is_drawn { (budget, on_device.max(LEAST_BATCH_BYTES)) } else { (budget.min(ON_THE_HOST), on_device) };
        let threads = self.threads.div_ceil(cards.len()).max(BATCHES_IN_FLIGHT);
        let per_card = threads.min((budget / least_batch) as usize).max(1);
        let (workers, share) = ((per_card * cards.len()).min(by_host), (budget / per_card as u64).max(on_device));
        let layouts = cards.iter().map(|card| card.gpu.layout(problem));
        let room = layouts.map(|layout| layout.capacity(share - layout.shared_bytes())).min().unwrap_or(0);
        let (per_worker, group_work) = (groups.div_ceil(workers), problem.rows * problem.width * problem.group_size);
        let per_piece = per_worker.min(MOST_FITS / problem.group_size).min(MOST_WORK / group_work);
        let fills = if is_drawn { per_piece.div_ceil(room.max(1)).clamp(1, MOST_FILLS) } else { 1 };
        Plan { workers, capacity: room.min(per_worker.div_ceil(fills)), fills }
    }
}

impl Plan {
    /// For work that is not cut up.
    pub const SINGLE: Self = Self { workers: 1, capacity: 1, fills: 1 };

    /// Cuts `range` at multiples of `unit` into pieces worth handing to a worker.
    /// A unit has `groups` groups with `fits` fits in all, and one pass over it takes `work` multiplications.
    pub fn pieces(
        &self,
        range: Range<usize>,
        unit: usize,
        groups: usize,
        fits: usize,
        work: f64,
    ) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let worth_a_piece = (PIECE_WORK / (work + FIT_OVERHEAD * fits as f64)) as usize;
        let units = if self.capacity > 1 {
            self.capacity * self.fills / groups.max(1)
        } else {
            worth_a_piece.min(range.len() / unit / (8 * self.workers))
        };
        cut_at_multiples(range, unit, units.max(1) * unit)
    }
}

/// Pieces of `size`, which is a multiple of `unit`, that meet at multiples of `unit`.
pub fn cut_at_multiples(range: Range<usize>, unit: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Send {
    (range.start / unit * unit..range.end)
        .step_by(size)
        .map(move |start| start.max(range.start)..range.end.min(start + size))
}
