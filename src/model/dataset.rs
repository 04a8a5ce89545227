//! Labelled rows held in memory, and the scaling of their columns.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::column::{LEAST_SPREAD, columns_of, moments, range};
use super::{named, parallel};
use crate::Result;
use crate::error::require;

/// Sums of squares of larger values would overflow.
pub const LARGEST_VALUE: f64 = 1e100;

#[derive(Clone, Debug, Default)]
pub struct Dataset {
    pub names: Vec<String>,
    pub columns: Vec<Vec<f64>>,
    pub labels: Vec<bool>,
    /// Each row's share of the flip rate, from 0 to 1.
    pub exposures: Option<Vec<f64>>,
    /// How many copies each row stands for.
    pub weights: Option<Vec<f64>>,
}

impl Dataset {
    /// The columns are named x1, x2 and so on.
    pub fn new(columns: Vec<Vec<f64>>, labels: Vec<bool>) -> Self {
        Self {
            names: (1..=columns.len()).map(|number| format!("x{number}")).collect(),
            columns,
            labels,
            ..Self::default()
        }
    }

    pub fn rows(&self) -> usize {
        self.labels.len()
    }

    pub fn check(&self) -> Result<()> {
        require(self.rows() > 0 && !self.columns.is_empty(), "data", "", "it needs a row and a feature at least")?;
        require(
            self.names.len() == self.columns.len(),
            "data",
            format!("{} names", self.names.len()),
            "each column needs one",
        )?;
        let extras = [("the rates", &self.exposures), ("the weights", &self.weights)]
            .into_iter()
            .filter_map(|(name, values)| Some((name, values.as_ref()?)));
        for (name, column) in self.names.iter().map(String::as_str).zip(&self.columns).chain(extras) {
            require(
                column.len() == self.rows(),
                "data",
                name,
                format!("it has {} rows, and the labels {}", column.len(), self.rows()),
            )?;
            let bad = column.iter().position(|value| value.is_nan() || value.abs() > LARGEST_VALUE);
            require(
                bad.is_none(),
                "data",
                name,
                format!("its row {} is missing, or beyond 1e100 in size", bad.unwrap_or(0) + 1),
            )?;
        }
        for (name, column) in self.names.iter().zip(&self.columns) {
            let largest = column.iter().fold(0.0, |largest, value| value.abs().max(largest));
            require(
                largest == 0.0 || largest >= 1.0 / LARGEST_VALUE,
                "data",
                name,
                "all its values are below 1e-100 in size",
            )?;
        }
        Ok(())
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
        Self {
            names: self.names.clone(),
            columns: self.columns.iter().map(pick).collect(),
            labels: rows.iter().map(|&row| self.labels[row]).collect(),
            exposures: self.exposures.as_ref().map(pick),
            weights: self.weights.as_ref().map(pick),
        }
    }

    /// The rows whose weight is above zero.
    pub fn present_rows(&self) -> Vec<usize> {
        (0..self.rows()).filter(|&row| self.weights.as_ref().is_none_or(|weights| weights[row] > 0.0)).collect()
    }

    /// Changes with any value, so that a run can tell whether it still has the same data.
    pub fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let columns = self.columns.iter().chain(&self.exposures).chain(&self.weights);
        columns.for_each(|column| hasher.update(bytemuck::cast_slice(column)));
        hasher.update(bytemuck::cast_slice(&self.labels));
        hasher.finalize()
    }
}

/// `wanted`, with as many underscores after it as keep it apart from the user's `names`.
pub fn unused_name(wanted: &str, names: &[String]) -> String {
    let mut candidates = (0..).map(|count| format!("{wanted}{}", "_".repeat(count)));
    candidates.find(|name| !names.contains(name)).expect("there is no last candidate")
}

named!(
    "snake_case",
    pub enum Scale {
        None,
        /// Mean 0 and variance 1.
        Standard,
        /// From 0 to 1.
        Minmax,
    }
);

/// Each column x becomes (x - offset) / divisor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    pub offsets: Vec<f64>,
    pub divisors: Vec<f64>,
}

impl Scaling {
    /// Fitted on `rows` alone, which it also returns, scaled. Their `weights` have a mean of one.
    /// A constant column is only shifted. Without an intercept none is, since that would add one.
    pub fn new(
        scale: Scale,
        columns: &[Vec<f64>],
        rows: &[usize],
        weights: Option<&[f64]>,
        intercept: bool,
    ) -> (Self, Mat<f64>) {
        let (scaled, terms) = gather(columns, rows, |_, values| {
            let (offset, spread) = match scale {
                Scale::None => (0.0, 1.0),
                Scale::Minmax => {
                    let (low, high) = range(values, weights);
                    (low, high - low)
                }
                Scale::Standard => {
                    let (mean, variance) = moments(values, weights);
                    (mean, variance.sqrt())
                }
            };
            (if intercept { offset } else { 0.0 }, if spread > LEAST_SPREAD { spread } else { 1.0 })
        });
        let (offsets, divisors) = terms.into_iter().unzip();
        (Self { offsets, divisors }, scaled)
    }

    pub fn apply(&self, columns: &[Vec<f64>], rows: &[usize]) -> Mat<f64> {
        gather(columns, rows, |column, _| (self.offsets[column], self.divisors[column])).0
    }

    /// Turns weights on scaled columns, which end with an intercept, into weights on the raw ones.
    pub fn undo(&self, weights: &mut [f64]) {
        let (intercept, weights) = weights.split_last_mut().expect("there is an intercept");
        for ((weight, offset), divisor) in weights.iter_mut().zip(&self.offsets).zip(&self.divisors) {
            *weight /= divisor;
            *intercept -= *weight * offset;
        }
    }
}

/// `rows` of `columns`, each scaled by the offset and divisor that `terms` gives for its number and values.
fn gather(
    columns: &[Vec<f64>],
    rows: &[usize],
    terms: impl Fn(usize, &[f64]) -> (f64, f64) + Sync,
) -> (Mat<f64>, Vec<(f64, f64)>) {
    let mut matrix = Mat::zeros(rows.len(), columns.len());
    let terms = parallel::each(columns_of(&mut matrix).enumerate(), 4 * rows.len(), |(column, values)| {
        values.iter_mut().zip(rows).for_each(|(value, &row)| *value = columns[column][row]);
        let (offset, divisor) = terms(column, values);
        values.iter_mut().for_each(|value| *value = (*value - offset) / divisor);
        (offset, divisor)
    });
    (matrix, terms)
}
