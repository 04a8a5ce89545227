//! Ranges of trials: all of a run, one shard's, and what is left of them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Design;
use crate::options::{OptionValue, Parsed, Value};

/// Some trials of one scenario, by their numbers within it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrialRange {
    #[serde(rename = "stage")]
    pub scenario: usize,
    pub trials: Range<usize>,
}

/// One of `count` parts of a run, numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

impl OptionValue for Shard {
    fn read(value: &Value) -> Parsed<Self> {
        let text = String::read(value)?;
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.trim().parse().ok()?, count.trim().parse().ok()?)));
        let shard = numbers
            .filter(|&(index, count)| index < count && count <= 1_000_000)
            .map(|(index, count)| Self { index, count });
        shard.ok_or("write I/K, with I from 0 to K - 1 and K at most a million".into())
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

impl Design {
    /// The trials of `shard`. Shards are cut between blocks, and take turns at the blocks that are left over.
    pub fn ranges(&self, shard: Shard) -> Vec<TrialRange> {
        let range = |scenario: usize| {
            let (splits, block) = (self.splits(), self.shape_of(scenario).block);
            let number = |trial: usize| trial.saturating_sub(scenario % splits).div_ceil(splits);
            let (first, end) = (number(self.trials.start), number(self.trials.end));
            let blocks = first / block..end.div_ceil(block);
            let cut = |turn: usize| ((blocks.start + blocks.len() * turn / shard.count) * block).clamp(first, end);
            let turn = (shard.index + scenario) % shard.count;
            TrialRange { scenario, trials: cut(turn)..cut(turn + 1) }
        };
        (0..self.scenarios()).map(range).filter(|range| !range.trials.is_empty()).collect()
    }

    /// The first trials of `range`, up to the end of a block. They come to about `work`. If that would take minutes they
    /// are fewer, down to a ten-thousandth of the run.
    pub fn front_of(&self, range: &TrialRange, work: f64) -> TrialRange {
        let (shape, work) = (self.shape_of(range.scenario), work.min((self.work() / 1e4).max(1e11)));
        let end = (range.trials.start + ((work / shape.trial_work) as usize).max(1)).next_multiple_of(shape.block);
        TrialRange { scenario: range.scenario, trials: range.trials.start..end.min(range.trials.end) }
    }

    pub fn work_of(&self, ranges: &[TrialRange]) -> f64 {
        ranges.iter().map(|range| self.shape_of(range.scenario).trial_work * range.trials.len() as f64).sum()
    }
}

impl TrialRange {
    /// Whether `ranges`, which are sorted and free of overlaps, have all its trials.
    pub fn is_within(&self, ranges: &[Self]) -> bool {
        Self::missing(std::slice::from_ref(self), ranges).is_empty()
    }

    pub fn order(&self) -> (usize, usize) {
        (self.scenario, self.trials.start)
    }

    /// What is left of `wanted` without `done`, which is sorted and free of overlaps.
    pub fn missing(wanted: &[Self], done: &[Self]) -> Vec<Self> {
        let mut missing = Vec::new();
        for &Self { scenario, ref trials } in wanted {
            let mut next = trials.start;
            let from = done.partition_point(|range| range.scenario < scenario);
            for range in done[from..].iter().take_while(|range| range.scenario == scenario) {
                missing.push(Self { scenario, trials: next..range.trials.start.min(trials.end) });
                next = next.max(range.trials.end);
            }
            missing.push(Self { scenario, trials: next..trials.end });
        }
        missing.retain(|range| !range.trials.is_empty());
        missing
    }
}
