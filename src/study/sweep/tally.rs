//! Counts and sums over trials. They can be merged in any order, which is what lets runs be cut up and resumed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::named::{ByMetric, ByStatus};
use crate::numeric::Interrupt;
use crate::solver::Status;
use crate::statistics::mean::{Estimate, Mean};
use crate::study::stage::METRICS;
use crate::study::{Design, Metric, ScoredFit, Shape};

/// The metrics whose paired differences are kept. They are the first of `Metric`.
const PAIRED: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct CellSums {
    counts: ByStatus,
    rounds: u64,
    #[serde(rename = "handed_over")]
    finished_in_float64: u64,
    means: ByMetric<METRICS>,
    /// From the cell without noise.
    differences: ByMetric<PAIRED>,
}

/// Over some trials of one stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sums {
    cells: Vec<CellSums>,
    /// By `Shape::pairs`.
    pairs: Vec<ByMetric<PAIRED>>,
}

impl Sums {
    /// `records` are `[trial][cell]`.
    pub fn of(shape: &Shape, records: &[ScoredFit]) -> Self {
        let mut tally = Self {
            cells: vec![CellSums::default(); shape.cells.len()],
            pairs: vec![Default::default(); shape.pairs.len()],
        };
        let add_differences = |means: &mut [Mean; PAIRED], a: &ScoredFit, b: &ScoredFit| {
            (0..PAIRED).for_each(|metric| means[metric].add(a.metrics[metric] - b.metrics[metric]))
        };
        for trial in records.chunks(shape.cells.len()) {
            for ((cell, record), baseline) in tally.cells.iter_mut().zip(trial).zip(&shape.baselines) {
                cell.counts.0[record.result.status as usize] += 1;
                cell.rounds += u64::from(record.result.rounds);
                cell.finished_in_float64 += u64::from(record.result.finished_in_float64);
                cell.means.0.iter_mut().zip(record.metrics).for_each(|(mean, value)| mean.add(value));
                baseline
                    .iter()
                    .for_each(|&baseline| add_differences(&mut cell.differences.0, record, &trial[baseline]));
            }
            tally
                .pairs
                .iter_mut()
                .zip(&shape.pairs)
                .for_each(|(means, &[a, b])| add_differences(&mut means.0, &trial[a], &trial[b]));
        }
        tally
    }

    pub fn merge(&mut self, other: &Self) {
        self.cells.resize(other.cells.len().max(self.cells.len()), CellSums::default());
        self.pairs.resize(other.pairs.len().max(self.pairs.len()), Default::default());
        let merge = |means: &mut [Mean], others: &[Mean]| {
            means.iter_mut().zip(others).for_each(|(mean, other)| mean.merge(other))
        };
        for (cell, other) in self.cells.iter_mut().zip(&other.cells) {
            cell.counts.0.iter_mut().zip(other.counts.0).for_each(|(count, other)| *count += other);
            cell.rounds += other.rounds;
            cell.finished_in_float64 += other.finished_in_float64;
            merge(&mut cell.means.0, &other.means.0);
            merge(&mut cell.differences.0, &other.differences.0);
        }
        self.pairs.iter_mut().zip(&other.pairs).for_each(|(means, others)| merge(&mut means.0, &others.0));
    }

    /// Whether it has the cells of `shape`, and this many trials in each.
    pub fn covers(&self, shape: &Shape, trials: usize) -> bool {
        (self.cells.len(), self.pairs.len()) == (shape.cells.len(), shape.pairs.len())
            && self.cells.iter().all(|cell| cell.counts.0.iter().sum::<u64>() == trials as u64)
    }
}

/// A run's results so far.
pub struct SweepResult {
    pub design: Arc<Design>,
    /// Once it is raised, rows come without their population values.
    pub interrupt: Interrupt,
    stages: Vec<Sums>,
}

/// One cell, over all its splits.
pub struct CellView<'a> {
    splits: Vec<&'a CellSums>,
}

impl SweepResult {
    pub fn new(design: &Arc<Design>) -> Self {
        Self { design: design.clone(), interrupt: Interrupt::default(), stages: vec![Sums::default(); design.stages()] }
    }

    pub fn add(&mut self, stage: usize, tally: &Sums) {
        self.stages[stage].merge(tally);
    }

    /// Fits, rounds, and fits that Newton's method finished in float64.
    pub fn effort(&self) -> [u64; 3] {
        let cells = self.stages.iter().flat_map(|tally| &tally.cells);
        cells.fold([0; 3], |[fits, rounds, handed], cell| {
            [fits + cell.counts.0.iter().sum::<u64>(), rounds + cell.rounds, handed + cell.finished_in_float64]
        })
    }

    fn of_shape(&self, shape: usize) -> impl Iterator<Item = &Sums> {
        self.stages.chunks(self.design.splits()).skip(shape).take(1).flatten().filter(|tally| !tally.cells.is_empty())
    }

    pub fn cell(&self, shape: usize, cell: usize) -> CellView<'_> {
        CellView { splits: self.of_shape(shape).map(|tally| &tally.cells[cell]).collect() }
    }

    /// The paired difference of one of `Shape::pairs`.
    pub fn pair(&self, shape: usize, pair: usize, metric: Metric) -> Estimate {
        Estimate::over(self.of_shape(shape).map(|tally| &tally.pairs[pair].0[metric as usize]))
    }
}

impl CellView<'_> {
    pub fn count(&self, status: Status) -> u64 {
        self.splits.iter().map(|cell| cell.counts.0[status as usize]).sum()
    }

    pub fn splits(&self) -> usize {
        self.splits.len()
    }

    pub fn trials(&self) -> u64 {
        self.splits.iter().flat_map(|cell| cell.counts.0).sum()
    }

    pub fn mean(&self, metric: Metric) -> Estimate {
        Estimate::over(self.splits.iter().map(|cell| &cell.means.0[metric as usize]))
    }

    pub fn difference(&self, metric: Metric) -> Estimate {
        Estimate::over(self.splits.iter().map(|cell| &cell.differences.0[metric as usize]))
    }
}
