//! From fits to rows: counts, means and paired differences.

use serde::{Deserialize, Serialize};

use super::Record;
use crate::solver::{Fit, Problem, Status};
use crate::study::statistics::Mean;
use crate::theory::Minimum;

/// One (n, d, rho). docs/sweep.md describes each column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub n: usize,
    pub d: usize,
    pub rho: f64,
    pub loss: String,
    pub l2: f64,
    pub trials: u64,
    pub converged: u64,
    pub separable: u64,
    pub quasi_separable: u64,
    pub unbounded: u64,
    pub unfinished: u64,
    /// Some fits did not converge, so the means are conditional on convergence.
    pub conditional: bool,
    pub risk: Option<f64>,
    pub risk_se: Option<f64>,
    pub error: Option<f64>,
    pub error_se: Option<f64>,
    /// Trials that converged both here and at rho = 0.
    pub pairs: u64,
    pub risk_diff: Option<f64>,
    pub risk_diff_se: Option<f64>,
    pub error_diff: Option<f64>,
    pub error_diff_se: Option<f64>,
    pub norm: Option<f64>,
    pub norm_se: Option<f64>,
    pub population_risk: f64,
    pub population_norm: Option<f64>,
    /// The size of each trial's test sample. `None` when risks are exact.
    pub test_points: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub rows: Vec<Row>,
    pub fits: u64,
    pub rounds: u64,
    /// Fits that Newton's method finished in float64.
    pub handed_over: u64,
    /// The points that score each trial and those behind population values, unless risks are exact.
    pub sample_sizes: Option<(usize, usize)>,
}

#[derive(Clone, Default)]
struct Cell {
    counts: [u64; 5],
    rounds: u64,
    handed_over: u64,
    risk: Mean,
    error: Mean,
    norm: Mean,
    risk_diff: Mean,
    error_diff: Mean,
}

/// The running totals of one problem.
pub struct Cells<'a> {
    fits: &'a [Fit],
    cells: Vec<Cell>,
    noiseless: Option<usize>,
}

impl<'a> Cells<'a> {
    pub fn new(fits: &'a [Fit]) -> Self {
        Self { fits, cells: vec![Cell::default(); fits.len()], noiseless: fits.iter().position(|fit| fit.rho == 0.0) }
    }

    pub fn add(&mut self, trial: &[Record]) {
        let baseline = self.noiseless.and_then(|index| trial[index].score);
        for (cell, Record { outcome, score }) in self.cells.iter_mut().zip(trial) {
            cell.counts[outcome.status as usize] += 1;
            cell.rounds += u64::from(outcome.rounds);
            cell.handed_over += u64::from(outcome.handed_over);
            let Some(score) = score else { continue };
            cell.risk.add(score.risk);
            cell.error.add(score.error);
            cell.norm.add(score.norm);
            if let Some(baseline) = baseline {
                cell.risk_diff.add(score.risk - baseline.risk);
                cell.error_diff.add(score.error - baseline.error);
            }
        }
    }
}

impl Summary {
    pub(super) fn append(&mut self, problem: &Problem, cells: &Cells, population: &[Minimum]) {
        for ((cell, fit), population) in cells.cells.iter().zip(cells.fits).zip(population) {
            let (trials, count) = (cell.counts.iter().sum(), |status: Status| cell.counts[status as usize]);
            self.fits += trials;
            self.rounds += cell.rounds;
            self.handed_over += cell.handed_over;
            self.rows.push(Row {
                n: problem.source.n,
                d: problem.source.d,
                rho: fit.rho,
                loss: "logistic".into(),
                l2: fit.l2,
                trials,
                converged: count(Status::Converged),
                separable: count(Status::Separable),
                quasi_separable: count(Status::QuasiSeparable),
                unbounded: count(Status::Unbounded),
                unfinished: count(Status::Unfinished),
                conditional: count(Status::Converged) < trials,
                risk: cell.risk.value(),
                risk_se: cell.risk.standard_error(),
                error: cell.error.value(),
                error_se: cell.error.standard_error(),
                pairs: cell.risk_diff.count,
                risk_diff: cell.risk_diff.value(),
                risk_diff_se: cell.risk_diff.standard_error(),
                error_diff: cell.error_diff.value(),
                error_diff_se: cell.error_diff.standard_error(),
                norm: cell.norm.value(),
                norm_se: cell.norm.standard_error(),
                population_risk: population.risk,
                population_norm: population.norm,
                test_points: self.sample_sizes.map(|(test_points, _)| test_points),
            });
        }
    }
}
