//! Labelled rows held in memory, and the scaling of their columns.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::named;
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
    /// Each row's weight in the objective.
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

    /// Changes with any value, so that a run can tell whether it still has the same data.
    pub fn fingerprint(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        let columns = self.columns.iter().chain(&self.exposures).chain(&self.weights);
        columns.for_each(|column| hasher.update(bytemuck::cast_slice(column)));
        hasher.update(bytemuck::cast_slice(&self.labels));
        hasher.finalize()
    }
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
    /// Fitted on `rows` alone. A constant column is only shifted. Without an intercept none is, since that would add one.
    pub fn new(scale: Scale, columns: &[Vec<f64>], rows: &[usize], intercept: bool) -> Self {
        let fit = |column: &Vec<f64>| {
            let (values, count) = (rows.iter().map(|&row| column[row]), rows.len() as f64);
            let (low, high) = values.clone().fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
            match scale {
                Scale::None => (0.0, 1.0),
                _ if high - low < 1e-140 => (low, 1.0),
                Scale::Minmax => (low, high - low),
                Scale::Standard => {
                    let mean = values.clone().sum::<f64>() / count;
                    (mean, (values.map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt())
                }
            }
        };
        let (offsets, divisors) =
            columns.iter().map(fit).map(|(offset, divisor)| (if intercept { offset } else { 0.0 }, divisor)).unzip();
        Self { offsets, divisors }
    }

    pub fn apply(&self, columns: &[Vec<f64>], rows: &[usize]) -> Mat<f64> {
        Mat::from_fn(rows.len(), columns.len(), |row, column| {
            (columns[column][rows[row]] - self.offsets[column]) / self.divisors[column]
        })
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
