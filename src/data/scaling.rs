//! Scaling of columns, fitted on the training rows.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::column::{LEAST_SPREAD, moments, range};
use crate::numeric::parallel;
use crate::numeric::products::columns_of;
use crate::options::named;

named!(
    "snake_case",
    /// How columns are scaled before a fit.
    pub enum Scale {
        /// They are left as they are.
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
    /// FittedModel on `rows` alone, which it also returns, scaled. Their `weights` have a mean of one.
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
