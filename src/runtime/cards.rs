//! The GPUs of a job, and how much of each one's memory it takes.

use std::fs::File;
use std::sync::Arc;

use crate::Result;
use crate::backend::gpu::{self, Adapter, Gpu, Kind};
use crate::solver::Problem;

/// The default memory for batches: in the host's memory, on a card of unknown size, and at most on any card.
pub(super) const ON_THE_HOST: u64 = 1 << 30;
const ON_AN_UNKNOWN_CARD: u64 = 8 << 30;
const MOST_ON_A_CARD: u64 = 32 << 30;
/// What the driver and wgpu's allocator need besides: half as much again, and this.
const SPARE_BYTES: u64 = 64 << 20;
/// The most processes that take turns for one card.
const MOST_SHARERS: usize = 256;

/// The memory for batches that are kept in the host's. `allowed` is the user's limit.
pub(super) fn budget_on_the_host(allowed: Option<u64>, host_memory: u64) -> u64 {
    allowed.unwrap_or(ON_THE_HOST).min(host_memory / 2)
}

/// An open GPU.
#[derive(Clone)]
pub(super) struct Card {
    pub gpu: Arc<Gpu>,
    /// The memory that all its batches share equally.
    pub budget: u64,
}

impl Card {
    /// For a job of `problems` that adds up to `work`. `allowed` is the user's limit.
    pub fn new(gpu: Gpu, problems: &[Problem], work: f64, allowed: Option<u64>, host_memory: u64) -> Result<Self> {
        if gpu.adapter.kind != Kind::Discrete {
            return Ok(Self { gpu: gpu.into(), budget: budget_on_the_host(allowed, host_memory) });
        }
        // Some drivers give more than the card has, and page it to the host. So its size is a limit too.
        let usual = gpu.adapter.memory.map_or(ON_AN_UNKNOWN_CARD, |bytes| (bytes / 2).min(MOST_ON_A_CARD));
        let budget = allowed.unwrap_or(usual);
        // Only as much is asked for as the whole job could fill, so that a small one starts at once.
        let fills = |problem: &Problem| {
            let (layout, groups) = (gpu.layout(problem), work / (problem.rows * problem.width) as f64);
            ((layout.group_bytes() + layout.shared_bytes()) as f64 * (groups / problem.group_size as f64 + 1.0)) as u64
        };
        let wanted = problems.iter().map(fills).max().unwrap_or(0).min(budget);
        let probed = wanted.saturating_add(wanted / 2 + SPARE_BYTES);
        let free = gpu.free_bytes(probed)?;
        let budget = if free >= probed { budget } else { (free.saturating_sub(SPARE_BYTES) / 3 * 2).max(free / 4) };
        Ok(Self { gpu: gpu.into(), budget })
    }
}

/// Of the cards of `--device all`, the one that the fewest other processes have claimed: its number for `--device`, and
/// the claim, which lasts while it is held. `None` if there is no adapter, or the claims cannot be made.
pub fn claim_card() -> Option<(usize, File)> {
    let all = gpu::adapters();
    let cards = all.iter().enumerate().filter(|(_, adapter)| adapter.is_peer_of(&all[0]));
    let claim = |(turn, (number, card)): (usize, (usize, &Adapter))| {
        let name = format!("flipfit-{:08x}-{turn}.lock", crc32fast::hash(card.identity().as_bytes()));
        let path = std::env::temp_dir().join(name);
        // Another user's file can be locked though it cannot be written.
        let file = File::create_new(&path).or_else(|_| File::open(&path)).ok()?;
        file.try_lock().ok()?;
        Some((number, file))
    };
    (0..MOST_SHARERS).flat_map(|turn| cards.clone().map(move |card| (turn, card))).find_map(claim)
}
