//! Ranges of trials: all of a run, one shard's, and what is left of them.

use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Design;
use crate::runtime::cut_at_multiples;

/// Some trials of one stage, by their numbers within it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TrialRange {
    pub stage: usize,
    pub trials: Range<usize>,
}

/// PartialResult `index`, from 0, of `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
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
    /// Shards are cut between blocks, and take turns at the odd ones.
    pub fn shares(&self, shard: Shard) -> Vec<TrialRange> {
        let share = |stage: usize| {
            let (splits, block) = (self.splits(), self.shape_of(stage).block);
            let number = |trial: usize| trial.saturating_sub(stage % splits).div_ceil(splits);
            let (first, end) = (number(self.spec.first_trial), number(self.spec.first_trial + self.spec.trials));
            let blocks = first / block..end.div_ceil(block);
            let cut = |turn: usize| ((blocks.start + blocks.len() * turn / shard.count) * block).clamp(first, end);
            let turn = (shard.index + stage) % shard.count;
            TrialRange { stage, trials: cut(turn)..cut(turn + 1) }
        };
        (0..self.stages()).map(share).filter(|share| !share.trials.is_empty()).collect()
    }

    /// Cuts `shares`, between blocks, into about `count` of equal work, or more if those would each take minutes.
    pub fn cut(&self, shares: &[TrialRange], count: usize) -> Vec<TrialRange> {
        let total = self.work_of(shares);
        let work = (total / count as f64).min(1e11).max(total / 1e4);
        let pieces = |share: &TrialRange| {
            let (shape, stage) = (self.shape_of(share.stage), share.stage);
            let size = ((work / shape.trial_work) as usize).max(1).next_multiple_of(shape.block);
            cut_at_multiples(share.trials.clone(), shape.block, size).map(move |trials| TrialRange { stage, trials })
        };
        shares.iter().flat_map(pieces).collect()
    }

    pub fn work_of(&self, shares: &[TrialRange]) -> f64 {
        shares.iter().map(|share| self.shape_of(share.stage).trial_work * share.trials.len() as f64).sum()
    }
}

impl TrialRange {
    /// Whether `shares`, which are sorted and free of overlaps, have all its trials.
    pub fn is_within(&self, shares: &[Self]) -> bool {
        Self::missing(std::slice::from_ref(self), shares).is_empty()
    }

    pub fn order(&self) -> (usize, usize) {
        (self.stage, self.trials.start)
    }

    /// What is left of `wanted` without `done`, which is sorted and free of overlaps.
    pub fn missing(wanted: &[Self], done: &[Self]) -> Vec<Self> {
        let mut missing = Vec::new();
        for &Self { stage, ref trials } in wanted {
            let mut next = trials.start;
            let from = done.partition_point(|share| share.stage < stage);
            for share in done[from..].iter().take_while(|share| share.stage == stage) {
                missing.push(Self { stage, trials: next..share.trials.start.min(trials.end) });
                next = next.max(share.trials.end);
            }
            missing.push(Self { stage, trials: next..trials.end });
        }
        missing.retain(|share| !share.trials.is_empty());
        missing
    }
}
