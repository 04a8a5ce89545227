//! From tallies to the rows of a threshold study. What belongs to a shape or to the whole study repeats in each row.

use serde::{Deserialize, Serialize};

use super::best::{Candidate, best};
use super::crossing::crossing;
use super::{ratio, theorem_rate};
use crate::solver::Status;
use crate::statistics::mean::{slope, student_quantile, wilson};
use crate::study::Metric;
use crate::study::sweep::SweepResult;
use crate::theory::Minimum;

/// Means over existing minimisers say little where many trials have none.
const LEAST_SHARE_CONVERGED: f64 = 0.99;
/// With fewer shapes a slope has no standard error.
const LEAST_SHAPES: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThresholdRow {
    pub n: usize,
    pub d: usize,
    pub rho: f64,
    pub trials: u64,
    pub exists: u64,
    pub separable: u64,
    pub undecided: u64,
    pub p_exists: f64,
    pub p_low: f64,
    pub p_high: f64,
    /// rho n / (d log n).
    pub scaled_rho: Option<f64>,
    /// Some trials have no minimiser, so the means below are conditional on there being one.
    pub conditional: bool,
    pub excess_risk: Option<f64>,
    pub excess_risk_se: Option<f64>,
    pub theorem_ratio: Option<f64>,
    pub norm: Option<f64>,
    pub norm_ratio: Option<f64>,
    pub norm_ratio_max: Option<f64>,
    pub population_norm_ratio: Option<f64>,
    pub population_excess_ratio: Option<f64>,
    pub gap_ratio: Option<f64>,
    pub gap_ratio_max: Option<f64>,
    pub regulariser_ratio: Option<f64>,
    #[serde(flatten)]
    pub boundary: Boundary,
    #[serde(flatten)]
    pub exponents: Exponents,
}

/// Of one (n, d).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Boundary {
    pub rho50: Option<f64>,
    pub rho50_low: Option<f64>,
    pub rho50_high: Option<f64>,
    pub rho99: Option<f64>,
    pub rho99_low: Option<f64>,
    pub rho99_high: Option<f64>,
    /// The same rates over d log n / n.
    pub c50: Option<f64>,
    pub c99: Option<f64>,
    /// Candes and Sur's, if it is between 0 and 1/2.
    pub predicted_rho: Option<f64>,
    /// Says which way it is if not.
    pub prediction: String,
    pub best_rho: Option<f64>,
    pub best_rho_low: Option<f64>,
    pub best_rho_high: Option<f64>,
    pub best_excess_risk: Option<f64>,
    /// The lowest or highest rate that qualifies cannot be told from the best, so the true best may lie beyond it.
    pub best_at_edge: Option<bool>,
}

/// Slopes against log(d log n / n), over the shapes whose best rate is not at an edge.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exponents {
    pub best_rho_exponent: Option<f64>,
    pub best_rho_exponent_se: Option<f64>,
    pub best_excess_exponent: Option<f64>,
    pub best_excess_exponent_se: Option<f64>,
    /// Those shapes.
    pub exponent_shapes: usize,
    /// Why there are no exponents, if there are none.
    pub exponent_note: Option<String>,
}

impl Exponents {
    /// Half the width of the 95% interval of an exponent with this standard error.
    pub fn half_width(&self, standard_error: f64) -> f64 {
        student_quantile(self.exponent_shapes as u64 - 2) * standard_error
    }
}

impl SweepResult {
    pub fn threshold_rows(&self) -> Vec<ThresholdRow> {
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
        let (spec, shape) = (&self.design.spec, &self.design.shapes[index]);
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
            None if ratio(spec, shape) >= 0.5 => "separable at every rate",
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
        let boundary = Boundary {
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
        self.design.shapes[shape].risks()?.logistic_minimum(rho, 0.0, self.design.spec.intercept)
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
            boundary: Boundary::default(),
            exponents: Exponents::default(),
        }
    }
}

/// At rho = 0, or n = 1, a bound's rate is zero or infinite and the ratio means nothing.
fn over(value: Option<f64>, rate: f64) -> Option<f64> {
    value.filter(|_| rate > 0.0 && rate.is_finite()).map(|value| value / rate)
}
