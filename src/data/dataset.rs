//! Labelled rows held in memory.

use super::row_weights;
use crate::error::require;
use crate::{Error, Result};

/// Sums of squares of larger values would overflow.
pub const LARGEST_VALUE: f64 = 1e100;

/// Labelled rows, held column by column.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    /// One for each column.
    pub names: Vec<String>,
    /// The features.
    pub columns: Vec<Vec<f64>>,
    /// True for a positive row.
    pub labels: Vec<bool>,
    /// For `Noise::Column`: the factor, from 0 to 1, by which each row multiplies the flip rate.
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

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.labels.len()
    }

    pub(crate) fn check(&self) -> Result<()> {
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
        let stray_rate = self.exposures.iter().flatten().find(|rate| !(0.0..=1.0).contains(*rate));
        stray_rate.map_or(Ok(()), |rate| Err(Error::input("rate-column", rate, "a rate must be from 0 to 1")))?;
        row_weights::check("weight-column", self.weights.as_deref(), self.rows())
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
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
    pub(crate) fn present_rows(&self) -> Vec<usize> {
        (0..self.rows()).filter(|&row| self.weights.as_ref().is_none_or(|weights| weights[row] > 0.0)).collect()
    }

    /// Changes with any value, so that a run can tell whether it still has the same data.
    pub(crate) fn fingerprint(&self) -> u32 {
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
