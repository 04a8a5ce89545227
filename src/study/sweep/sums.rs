//! Counts and sums over trials. They can be merged in any order, which is what lets runs be cut up and resumed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::numeric::Interrupt;
use crate::solver::Status;
use crate::statistics::{ByMetric, ByStatus, Estimate, Mean, Metric};
use crate::study::design::Shape;
use crate::study::{Design, ScoredFit, TrialRange};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct CellSums {
    counts: ByStatus,
    rounds: u64,
    #[serde(rename = "handed_over")]
    finished_in_float64: u64,
    means: ByMetric<Mean>,
    /// The paired differences from the cell without noise.
    differences: ByMetric<Mean>,
}

/// The sums over some trials of one scenario.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sums {
    cells: Vec<CellSums>,
    /// The paired differences, by `Shape::pairs`.
    pairs: Vec<ByMetric<Mean>>,
}

impl Sums {
    /// `fits` are `[trial][cell]`.
    pub fn of(shape: &Shape, fits: &[ScoredFit]) -> Self {
        let mut sums = Self {
            cells: vec![CellSums::default(); shape.cells.len()],
            pairs: vec![Default::default(); shape.pairs.len()],
        };
        let add_differences = |means: &mut ByMetric<Mean>, a: &ScoredFit, b: &ScoredFit| {
            Metric::PAIRED.iter().for_each(|&metric| means[metric].add(a.metrics[metric] - b.metrics[metric]))
        };
        for trial in fits.chunks(shape.cells.len()) {
            for ((cell, fit), baseline) in sums.cells.iter_mut().zip(trial).zip(&shape.baselines) {
                cell.counts.0[fit.result.status as usize] += 1;
                cell.rounds += u64::from(fit.result.rounds);
                cell.finished_in_float64 += u64::from(fit.result.finished_in_float64);
                cell.means.0.iter_mut().zip(fit.metrics.0).for_each(|(mean, value)| mean.add(value));
                if let Some(baseline) = *baseline {
                    add_differences(&mut cell.differences, fit, &trial[baseline]);
                }
            }
            for (means, &[later, earlier]) in sums.pairs.iter_mut().zip(&shape.pairs) {
                add_differences(means, &trial[later], &trial[earlier]);
            }
        }
        sums
    }

    pub fn merge(&mut self, other: &Self) {
        self.cells.resize(other.cells.len().max(self.cells.len()), CellSums::default());
        self.pairs.resize(other.pairs.len().max(self.pairs.len()), Default::default());
        for (cell, other) in self.cells.iter_mut().zip(&other.cells) {
            cell.counts.0.iter_mut().zip(other.counts.0).for_each(|(count, other)| *count += other);
            cell.rounds += other.rounds;
            cell.finished_in_float64 += other.finished_in_float64;
            cell.means.merge(&other.means);
            cell.differences.merge(&other.differences);
        }
        self.pairs.iter_mut().zip(&other.pairs).for_each(|(means, others)| means.merge(others));
    }

    /// Whether it has the cells of `shape`, and this many trials in each.
    pub fn covers(&self, shape: &Shape, trials: usize) -> bool {
        (self.cells.len(), self.pairs.len()) == (shape.cells.len(), shape.pairs.len())
            && self.cells.iter().all(|cell| cell.counts.0.iter().sum::<u64>() == trials as u64)
    }
}

/// The work that some fits took.
#[derive(Clone, Copy)]
pub struct Effort {
    pub fits: u64,
    pub rounds: u64,
    pub finished_in_float64: u64,
}

/// The results of a sweep or a threshold study, over the trials that have been run.
pub struct SweepResult {
    pub(crate) design: Arc<Design>,
    /// Once it is raised, rows come without their population values.
    pub(crate) interrupt: Interrupt,
    scenarios: Vec<Sums>,
}

/// One cell, over all its splits.
pub struct CellView<'a> {
    splits: Vec<&'a CellSums>,
}

impl SweepResult {
    pub(crate) fn new(design: &Arc<Design>) -> Self {
        Self {
            design: design.clone(),
            interrupt: Interrupt::default(),
            scenarios: vec![Sums::default(); design.scenarios()],
        }
    }

    pub(crate) fn add(&mut self, range: &TrialRange, sums: &Sums) {
        self.scenarios[range.scenario].merge(sums);
    }

    pub(crate) fn effort(&self) -> Effort {
        let total = |of: fn(&CellSums) -> u64| self.scenarios.iter().flat_map(|sums| &sums.cells).map(of).sum();
        Effort {
            fits: total(|cell| cell.counts.0.iter().sum()),
            rounds: total(|cell| cell.rounds),
            finished_in_float64: total(|cell| cell.finished_in_float64),
        }
    }

    fn of_shape(&self, shape: usize) -> impl Iterator<Item = &Sums> {
        self.scenarios.chunks(self.design.splits()).skip(shape).take(1).flatten().filter(|sums| !sums.cells.is_empty())
    }

    pub(crate) fn cell(&self, shape: usize, cell: usize) -> CellView<'_> {
        CellView { splits: self.of_shape(shape).map(|sums| &sums.cells[cell]).collect() }
    }

    /// The paired difference of one of `Shape::pairs`.
    pub(crate) fn pair(&self, shape: usize, pair: usize, metric: Metric) -> Estimate {
        Estimate::over(self.of_shape(shape).map(|sums| &sums.pairs[pair][metric]))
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
        Estimate::over(self.splits.iter().map(|cell| &cell.means[metric]))
    }

    pub fn difference(&self, metric: Metric) -> Estimate {
        Estimate::over(self.splits.iter().map(|cell| &cell.differences[metric]))
    }
}
