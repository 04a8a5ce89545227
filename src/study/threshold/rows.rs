//! From sums to the rows of a threshold study. What belongs to a shape or to the whole study repeats in each row.

use serde::{Deserialize, Serialize};

use super::best::{Candidate, best};
use super::crossing::crossing;
use super::{ratio, theorem_rate};
use crate::solver::Status;
use crate::statistics::Metric;
use crate::statistics::intervals::{slope, student_quantile, wilson};
use crate::study::Study;
use crate::study::sweep::SweepResult;
use crate::theory::{Minimum, NormalMixture};

/// Means over existing minimisers say little where many trials have none.
const LEAST_SHARE_CONVERGED: f64 = 0.99;
/// With fewer shapes a slope has no standard error.
const LEAST_SHAPES: usize = 3;

/// One flip rate of a threshold study at one (n, d). Below, r stands for d log n / n.
#[non_exhaustive]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThresholdRow {
    /// The number of training rows.
    pub n: usize,
    /// The number of features.
    pub d: usize,
    /// The flip rate.
    pub rho: f64,
    /// The number of trials.
    pub trials: u64,
    /// The number of trials in which a minimiser was proved to exist.
    pub exists: u64,
    /// The number in which it was proved not to.
    pub separable: u64,
    /// The number in which neither was proved.
    pub undecided: u64,
    /// The share of trials with a minimiser.
    pub p_exists: f64,
    /// The lower end of Wilson's 95% interval for `p_exists`.
    pub p_low: f64,
    /// The upper end of that interval.
    pub p_high: f64,
    /// rho / r.
    pub scaled_rho: Option<f64>,
    /// Some trials have no minimiser, so the means below are conditional on there being one.
    pub conditional: bool,
    /// The mean clean risk, less the least that any linear scorer has.
    pub excess_risk: Option<f64>,
    /// The standard error of `excess_risk`.
    pub excess_risk_se: Option<f64>,
    /// `excess_risk` over Theorem 1's rate, sqrt(rho) + sqrt(r / rho).
    pub theorem_ratio: Option<f64>,
    /// The mean of |w|.
    pub norm: Option<f64>,
    /// `norm` times sqrt(rho).
    pub norm_ratio: Option<f64>,
    /// The same as `norm_ratio`, for the largest value in place of the mean.
    pub norm_ratio_max: Option<f64>,
    /// The same for the population minimiser.
    pub population_norm_ratio: Option<f64>,
    /// The population minimiser's excess risk over sqrt(rho).
    pub population_excess_ratio: Option<f64>,
    /// The mean distance between the training and the population corrupted risk, over sqrt(r / rho).
    pub gap_ratio: Option<f64>,
    /// The same as `gap_ratio`, for the largest value in place of the mean.
    pub gap_ratio_max: Option<f64>,
    /// The mean of R(w) / |w|, for Lee and Barber's regulariser R.
    pub regulariser_ratio: Option<f64>,
    /// What holds for all rates at this (n, d).
    #[serde(flatten)]
    pub boundary: ExistenceBoundary,
    /// What holds for the whole study.
    #[serde(flatten)]
    pub exponents: Exponents,
}

/// Where the minimiser begins to exist at one (n, d), and which flip rate does best.
#[non_exhaustive]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExistenceBoundary {
    /// The rate at which half the trials have a minimiser.
    pub rho50: Option<f64>,
    /// The lower end of the 95% interval for `rho50`.
    pub rho50_low: Option<f64>,
    /// The upper end of the 95% interval for `rho50`.
    pub rho50_high: Option<f64>,
    /// The rate at which 99% have one.
    pub rho99: Option<f64>,
    /// The lower end of the 95% interval for `rho99`.
    pub rho99_low: Option<f64>,
    /// The upper end of the 95% interval for `rho99`.
    pub rho99_high: Option<f64>,
    /// `rho50` over d log n / n.
    pub c50: Option<f64>,
    /// `rho99` over d log n / n.
    pub c99: Option<f64>,
    /// The rate that Candes and Sur's boundary predicts, if it is between 0 and 1/2.
    pub predicted_rho: Option<f64>,
    /// In words: on which side of that range the predicted rate lies, or that it is within it.
    pub prediction: String,
    /// The rate with the least excess risk, among those at which 99% of trials have a minimiser.
    pub best_rho: Option<f64>,
    /// The lower end of the 95% interval for `best_rho`.
    pub best_rho_low: Option<f64>,
    /// The upper end of the 95% interval for `best_rho`.
    pub best_rho_high: Option<f64>,
    /// The excess risk at `best_rho`.
    pub best_excess_risk: Option<f64>,
    /// The lowest or highest rate that qualifies cannot be told from the best, so the true best may lie beyond it.
    pub best_at_edge: Option<bool>,
}

/// Slopes on a log scale against d log n / n, over the shapes whose best rate is not at an edge.
#[non_exhaustive]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exponents {
    /// The slope of the best rate. Theorem 1 has 1/2.
    pub best_rho_exponent: Option<f64>,
    /// The standard error of `best_rho_exponent`.
    pub best_rho_exponent_se: Option<f64>,
    /// The slope of the best excess risk. Theorem 1 has 1/4.
    pub best_excess_exponent: Option<f64>,
    /// The standard error of `best_excess_exponent`.
    pub best_excess_exponent_se: Option<f64>,
    /// The number of shapes behind the slopes.
    pub exponent_shapes: usize,
    /// Why there are no exponents, if there are none.
    pub exponent_note: Option<String>,
}

impl Exponents {
    /// Half the width of the 95% interval of an exponent with this standard error.
    pub(crate) fn half_width(&self, standard_error: f64) -> f64 {
        student_quantile(self.exponent_shapes as u64 - 2) * standard_error
    }
}

impl SweepResult {
    /// The rows of a threshold study. A plain sweep has none.
    pub fn threshold_rows(&self) -> Vec<ThresholdRow> {
        if self.design.study != Study::Threshold {
            return Vec::new();
        }
        let mut shapes: Vec<_> =
            (0..self.design.shapes.len()).map(|shape| self.shape_rows(shape)).filter(|rows| !rows.is_empty()).collect();
        let is_interior =
            |row: &&ThresholdRow| row.boundary.best_at_edge == Some(false) && row.boundary.best_rho == Some(row.rho);
        let interior: Vec<_> = shapes.iter().flatten().filter(is_interior).collect();
        let exponent = |value_and_error: fn(&ThresholdRow) -> Option<(f64, f64)>| {
            let points = interior.iter().filter_map(|row| {
                let (value, error) = value_and_error(row)?;
                Some([theorem_rate(row.n, row.d).ln(), value.ln(), error / value])
            });
            let points: Vec<_> = points.filter(|point| point.iter().all(|value| value.is_finite())).collect();
            slope(&points).filter(|_| points.len() >= LEAST_SHAPES).unzip()
        };
        // A 95% interval is about four standard errors wide.
        let rho = exponent(|row| Some((row.rho, (row.boundary.best_rho_high? - row.boundary.best_rho_low?) / 4.0)));
        let excess = exponent(|row| row.excess_risk.zip(row.excess_risk_se));
        let exponents = Exponents {
            best_rho_exponent: rho.0,
            best_rho_exponent_se: rho.1.flatten(),
            best_excess_exponent: excess.0,
            best_excess_exponent_se: excess.1.flatten(),
            exponent_shapes: interior.len(),
            exponent_note: rho.0.is_none().then(|| {
                format!(
                    "an exponent needs {LEAST_SHAPES} shapes, of different d log n / n, whose best rho is clearly better than the rates at both \
                     edges, and {} of {} have such an optimum. At an edge, existence or the grid sets the best rho",
                    interior.len(),
                    shapes.len()
                )
            }),
        };
        shapes.iter_mut().flatten().for_each(|row| row.exponents = exponents.clone());
        shapes.concat()
    }

    fn shape_rows(&self, index: usize) -> Vec<ThresholdRow> {
        let shape = &self.design.shapes[index];
        let least = self.logistic_minimum(index, 0.0);
        let mut rows: Vec<_> = (0..shape.cells.len())
            .map(|cell| self.threshold_row(index, cell, least))
            .filter(|row| row.trials > 0)
            .collect();
        let rates: Vec<_> = rows.iter().map(|row| row.rho).collect();
        let at = |level, curve: fn(&ThresholdRow) -> f64| crossing(&rates, rows.iter().map(curve), level);
        let [[rho50, rho50_low, rho50_high], [rho99, rho99_low, rho99_high]] = [0.5, 0.99]
            .map(|level| [at(level, |row| row.p_exists), at(level, |row| row.p_high), at(level, |row| row.p_low)]);
        let scaled = |rho: Option<f64>| over(rho, theorem_rate(shape.n, shape.d));

        let predicted_rho = shape.predicted_rho;
        let prediction = match predicted_rho {
            Some(_) => "between 0 and 1/2",
            None if ratio(shape, self.design.fitting.intercept) >= 0.5 => "separable at every rate",
            None => "exists at every rate",
        };
        // The infimum's own error is the same at every rate, so it plays no part in comparing them.
        let candidate = |(cell, row): (usize, &ThresholdRow)| {
            let half_width = self.cell(index, cell).mean(Metric::Risk).half_width().unwrap_or(f64::INFINITY);
            (row.p_exists >= LEAST_SHARE_CONVERGED).then_some(Candidate {
                rho: row.rho,
                excess_risk: row.excess_risk?,
                half_width,
            })
        };
        let best = best(&rows.iter().enumerate().filter_map(candidate).collect::<Vec<_>>());
        let boundary = ExistenceBoundary {
            rho50,
            rho50_low,
            rho50_high,
            rho99,
            rho99_low,
            rho99_high,
            c50: scaled(rho50),
            c99: scaled(rho99),
            predicted_rho,
            prediction: prediction.into(),
            best_rho: best.as_ref().map(|best| best.candidate.rho),
            best_rho_low: best.as_ref().map(|best| best.interval[0]),
            best_rho_high: best.as_ref().map(|best| best.interval[1]),
            best_excess_risk: best.as_ref().map(|best| best.candidate.excess_risk),
            best_at_edge: best.map(|best| best.at_edge),
        };
        rows.iter_mut().for_each(|row| row.boundary = boundary.clone());
        rows
    }

    /// `None` where a sample cannot tell.
    fn logistic_minimum(&self, shape: usize, rho: f64) -> Option<Minimum> {
        let shape = &self.design.shapes[shape];
        shape.risks()?.mixture_minimum(NormalMixture::of(shape.cells[0].loss)?, rho, 0.0, self.design.fitting.intercept)
    }

    /// `least` is the clean population's minimum.
    fn threshold_row(&self, shape_index: usize, index: usize, least: Option<Minimum>) -> ThresholdRow {
        let (shape, view) = (&self.design.shapes[shape_index], self.cell(shape_index, index));
        let (rho, rate) = (shape.cells[index].rho, theorem_rate(shape.n, shape.d));
        let (population, excess) =
            (self.logistic_minimum(shape_index, rho), |risk: Option<f64>| Some(risk? - least?.risk));
        let (trials, exists, undecided) =
            (view.trials(), view.count(Status::Converged), view.count(Status::Unfinished));
        let [risk, norm, gap] = [Metric::Risk, Metric::Norm, Metric::RiskGap].map(|metric| view.mean(metric));
        let (excess_risk, [p_low, p_high]) = (excess(risk.value), wilson(exists, trials));
        let (root, estimation) = (rho.sqrt(), (rate / rho).sqrt());
        ThresholdRow {
            n: shape.n,
            d: shape.d,
            rho,
            trials,
            exists,
            separable: trials - exists - undecided,
            undecided,
            p_exists: exists as f64 / trials as f64,
            p_low,
            p_high,
            scaled_rho: over(Some(rho), rate),
            conditional: exists < trials,
            excess_risk,
            excess_risk_se: risk
                .standard_error
                .zip(least)
                .map(|(error, least)| error.hypot(least.risk_se.unwrap_or(0.0))),
            theorem_ratio: over(excess_risk, root + estimation),
            norm: norm.value,
            norm_ratio: over(norm.value, 1.0 / root),
            norm_ratio_max: over(norm.largest_size, 1.0 / root),
            population_norm_ratio: over(population.and_then(|minimum| minimum.norm), 1.0 / root),
            population_excess_ratio: over(excess(population.map(|minimum| minimum.risk)), root),
            gap_ratio: over(gap.value, estimation),
            gap_ratio_max: over(gap.largest_size, estimation),
            regulariser_ratio: view.mean(Metric::RegulariserRatio).value,
            boundary: ExistenceBoundary::default(),
            exponents: Exponents::default(),
        }
    }
}

/// At rho = 0, or n = 1, a bound's rate is zero or infinite and the ratio means nothing.
fn over(value: Option<f64>, rate: f64) -> Option<f64> {
    value.filter(|_| rate > 0.0 && rate.is_finite()).map(|value| value / rate)
}
