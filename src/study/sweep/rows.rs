//! From sums to the rows of a sweep. docs/sweep.md describes each column.

use serde::{Deserialize, Serialize};

use super::{SweepResult, population};
use crate::objective::{Estimator, Loss};
use crate::solver::Status;
use crate::statistics::{Estimate, Metric};
use crate::study::design::Shape;
use crate::theory::Minimum;

/// One cell of a sweep at one (n, d). A mean over no fits is `None`.
#[non_exhaustive]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SweepRow {
    /// The number of training rows.
    pub n: usize,
    /// The number of features.
    pub d: usize,
    /// The flip rate: that of positives, if there is a `rho_negative`.
    pub rho: f64,
    /// The flip rate of negatives, under class-dependent noise.
    pub rho_negative: Option<f64>,
    /// The loss that was minimised.
    pub loss: Loss,
    /// How the fits allowed for the noise.
    pub estimator: Estimator,
    /// The penalty.
    pub l2: f64,
    /// The number of trials.
    pub trials: u64,
    /// The number of fits that reached a minimiser.
    pub converged: u64,
    /// The number whose training rows were separable.
    pub separable: u64,
    /// The number whose training rows were quasi-separable.
    pub quasi_separable: u64,
    /// The number whose objective was unbounded below.
    pub unbounded: u64,
    /// The number that did not settle.
    pub unfinished: u64,
    /// Some fits have no minimiser, or a costless one, and `risk` and `norm` are means over the others.
    pub conditional: bool,
    /// The number of fits behind `error`, `balanced_error` and `auc`.
    pub scored: u64,
    /// The mean share of training labels that were flipped.
    pub flip_rate: Option<f64>,
    /// The mean loss on clean labels.
    pub risk: Option<f64>,
    /// The standard error of `risk`.
    pub risk_se: Option<f64>,
    /// The lower end of the 95% interval for `risk`.
    pub risk_low: Option<f64>,
    /// The upper end of the 95% interval for `risk`.
    pub risk_high: Option<f64>,
    /// The mean 0-1 error on clean labels.
    pub error: Option<f64>,
    /// The standard error of `error`.
    pub error_se: Option<f64>,
    /// The lower end of the 95% interval for `error`.
    pub error_low: Option<f64>,
    /// The upper end of the 95% interval for `error`.
    pub error_high: Option<f64>,
    /// The standard deviation of `error` between the trials of one split.
    pub error_sd: Option<f64>,
    /// On held-out rows: the mean of the two classes' errors.
    pub balanced_error: Option<f64>,
    /// The standard error of `balanced_error`.
    pub balanced_error_se: Option<f64>,
    /// On held-out rows: the mean area under the ROC curve.
    pub auc: Option<f64>,
    /// The standard error of `auc`.
    pub auc_se: Option<f64>,
    /// The lower end of the 95% interval for `auc`.
    pub auc_low: Option<f64>,
    /// The upper end of the 95% interval for `auc`.
    pub auc_high: Option<f64>,
    /// The standard deviation of `auc` between the trials of one split.
    pub auc_sd: Option<f64>,
    /// The number of trials that converged both here and without noise.
    pub pairs: u64,
    /// The mean paired difference from the risk without noise.
    pub risk_diff: Option<f64>,
    /// The standard error of `risk_diff`.
    pub risk_diff_se: Option<f64>,
    /// The mean paired difference from the error without noise.
    pub error_diff: Option<f64>,
    /// The standard error of `error_diff`.
    pub error_diff_se: Option<f64>,
    /// The first loss and estimator, which the next four fields compare with on the same flips.
    pub versus: Option<String>,
    /// The mean paired difference from the error of `versus`.
    pub error_versus: Option<f64>,
    /// The standard error of `error_versus`.
    pub error_versus_se: Option<f64>,
    /// The mean paired difference from the AUC of `versus`.
    pub auc_versus: Option<f64>,
    /// The standard error of `auc_versus`.
    pub auc_versus_se: Option<f64>,
    /// The mean of |w|, without the intercept.
    pub norm: Option<f64>,
    /// The standard error of `norm`.
    pub norm_se: Option<f64>,
    /// The share of converged fits that are constant scorers.
    pub constant: Option<f64>,
    /// The share of fits that reached an objective of zero, where the minimiser is not unique.
    pub costless: Option<f64>,
    /// The clean risk of the minimiser of the corrupted population risk.
    pub population_risk: Option<f64>,
    /// The standard error of `population_risk`, if that is sampled.
    pub population_risk_se: Option<f64>,
    /// The norm of that population minimiser.
    pub population_norm: Option<f64>,
    /// The size of each trial's test sample, where synthetic risks are not exact.
    pub test_points: Option<usize>,
    /// On held-out rows: the number of splits that have a trial.
    pub splits: Option<usize>,
}

/// One loss and estimator minus another, on the same flips.
#[non_exhaustive]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairedDifference {
    /// The number of training rows.
    pub n: usize,
    /// The number of features.
    pub d: usize,
    /// The flip rate: that of positives, if there is a `rho_negative`.
    pub rho: f64,
    /// The flip rate of negatives, under class-dependent noise.
    pub rho_negative: Option<f64>,
    /// The penalty.
    pub l2: f64,
    /// The loss and estimator whose metrics come first in each difference.
    pub fit: String,
    /// The loss and estimator whose metrics are subtracted.
    pub versus: String,
    /// The number of trials in which both were scored.
    pub pairs: u64,
    /// The mean difference in 0-1 error.
    pub error_diff: Option<f64>,
    /// The standard error of `error_diff`.
    pub error_diff_se: Option<f64>,
    /// The mean difference in balanced error.
    pub balanced_error_diff: Option<f64>,
    /// The standard error of `balanced_error_diff`.
    pub balanced_error_diff_se: Option<f64>,
    /// The mean difference in AUC.
    pub auc_diff: Option<f64>,
    /// The standard error of `auc_diff`.
    pub auc_diff_se: Option<f64>,
}

impl SweepResult {
    /// One row for each shape and cell that has a trial. This also computes their population minimisers.
    pub fn rows(&self) -> Vec<SweepRow> {
        let (mut rows, mut population) = (Vec::new(), Vec::new());
        for (index, shape) in self.design.shapes.iter().enumerate() {
            let repeats = |last: &Shape| {
                last.cells == shape.cells
                    && last.risks().map(std::ptr::from_ref) == shape.risks().map(std::ptr::from_ref)
            };
            if index == 0 || !repeats(&self.design.shapes[index - 1]) {
                population = population::minima(&self.design, shape, &self.interrupt);
            }
            rows.extend(
                (0..shape.cells.len()).map(|cell| self.row(index, cell, population[cell])).filter(|row| row.trials > 0),
            );
        }
        rows
    }

    fn variant(&self, shape: &Shape, cell: usize) -> String {
        let cell = &shape.cells[cell];
        if self.design.grid.estimators == [Estimator::Plain] {
            cell.loss.to_string()
        } else {
            format!("{} {}", cell.estimator, cell.loss)
        }
    }

    fn row(&self, shape_index: usize, index: usize, population: Option<Minimum>) -> SweepRow {
        let (shape, view) = (&self.design.shapes[shape_index], self.cell(shape_index, index));
        let (cell, mean) = (&shape.cells[index], |metric| view.mean(metric));
        let [risk, error, balanced, auc, norm] =
            [Metric::Risk, Metric::Error, Metric::BalancedError, Metric::Auc, Metric::Norm].map(mean);
        // A risk is missing where the scorer is too long to integrate it, so a mean of the others would be too low.
        let lacks_risks = risk.count < norm.count;
        let (conditional, risk) =
            (risk.count.max(norm.count) < view.trials(), if lacks_risks { Estimate::default() } else { risk });
        let [risk_low, risk_high] = risk.interval(f64::MIN, f64::MAX);
        let [[error_low, error_high], [auc_low, auc_high]] = [error, auc].map(|share| share.interval(0.0, 1.0));
        let [risk_diff, error_diff] = [Metric::Risk, Metric::Error].map(|metric| view.difference(metric));
        let risk_diff = if lacks_risks { Estimate::default() } else { risk_diff };
        let first_pair = Some(shape.pairs.partition_point(|pair| pair[0] < index))
            .filter(|&at| shape.pairs.get(at).is_some_and(|pair| pair[0] == index));
        let [error_versus, auc_versus] = [Metric::Error, Metric::Auc]
            .map(|metric| first_pair.map(|pair| self.pair(shape_index, pair, metric)).unwrap_or_default());
        SweepRow {
            n: shape.n,
            d: shape.d,
            rho: cell.rho,
            rho_negative: cell.rho_negative,
            loss: cell.loss,
            estimator: cell.estimator,
            l2: cell.l2,
            trials: view.trials(),
            converged: view.count(Status::Converged),
            separable: view.count(Status::Separable),
            quasi_separable: view.count(Status::QuasiSeparable),
            unbounded: view.count(Status::Unbounded),
            unfinished: view.count(Status::Unfinished),
            conditional,
            scored: error.count,
            flip_rate: mean(Metric::FlipRate).value,
            risk: risk.value,
            risk_se: risk.standard_error,
            risk_low,
            risk_high,
            error: error.value,
            error_se: error.standard_error,
            error_low,
            error_high,
            error_sd: error.deviation,
            balanced_error: balanced.value,
            balanced_error_se: balanced.standard_error,
            auc: auc.value,
            auc_se: auc.standard_error,
            auc_low,
            auc_high,
            auc_sd: auc.deviation,
            pairs: risk_diff.count,
            risk_diff: risk_diff.value,
            risk_diff_se: risk_diff.standard_error,
            error_diff: error_diff.value,
            error_diff_se: error_diff.standard_error,
            versus: first_pair.map(|pair| self.variant(shape, shape.pairs[pair][1])),
            error_versus: error_versus.value,
            error_versus_se: error_versus.standard_error,
            auc_versus: auc_versus.value,
            auc_versus_se: auc_versus.standard_error,
            norm: norm.value,
            norm_se: norm.standard_error,
            constant: mean(Metric::Constant).value,
            costless: mean(Metric::Costless).value,
            population_risk: population.map(|minimum| minimum.risk),
            population_risk_se: population.and_then(|minimum| minimum.risk_se),
            population_norm: population.and_then(|minimum| minimum.norm),
            test_points: shape
                .risks()
                .filter(|_| self.design.sampling.held_out().is_none())
                .and_then(|risks| risks.test_points()),
            splits: self.design.sampling.held_out().map(|_| view.splits()),
        }
    }

    /// The differences between every two losses and estimators.
    pub fn pairs(&self) -> Vec<PairedDifference> {
        let mut pairs = Vec::new();
        for (shape_index, shape) in self.design.shapes.iter().enumerate() {
            for (index, &[later, earlier]) in shape.pairs.iter().enumerate() {
                let [error, balanced, auc] = [Metric::Error, Metric::BalancedError, Metric::Auc]
                    .map(|metric| self.pair(shape_index, index, metric));
                let cell = &shape.cells[later];
                pairs.push(PairedDifference {
                    n: shape.n,
                    d: shape.d,
                    rho: cell.rho,
                    rho_negative: cell.rho_negative,
                    l2: cell.l2,
                    fit: self.variant(shape, later),
                    versus: self.variant(shape, earlier),
                    pairs: error.count,
                    error_diff: error.value,
                    error_diff_se: error.standard_error,
                    balanced_error_diff: balanced.value,
                    balanced_error_diff_se: balanced.standard_error,
                    auc_diff: auc.value,
                    auc_diff_se: auc.standard_error,
                });
            }
        }
        pairs
    }
}
