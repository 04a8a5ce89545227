//! What is learnt of a matrix one column at a time. Row weights have a mean of one, and a row of weight zero is absent.

use faer::ColRef;

use crate::numeric::products::dot;

/// A column whose values are closer than this is constant: their squared differences would underflow.
pub const LEAST_SPREAD: f64 = 1e-140;
/// Values closer than this share of their root mean square are equal but for rounding.
const SAME_VALUE: f64 = 1e-9;

pub struct Column {
    /// What was subtracted from the column: its mean if there is an intercept, and otherwise zero.
    pub mean: f64,
    /// What the column was then divided by.
    pub size: f64,
}

impl Column {
    /// Centres `values` if there is an intercept, and scales them to a weighted norm of one.
    pub fn prepare(values: &mut [f64], weights: Option<&[f64]>, intercept: bool) -> Self {
        let mean = if intercept { centre(values, weights) } else { 0.0 };
        values
            .iter_mut()
            .zip(weights.unwrap_or_default())
            .filter(|(_, weight)| **weight == 0.0)
            .for_each(|(x, _)| *x = 0.0);
        let size = Some(weighted_squares(values, weights).sqrt()).filter(|&size| size > LEAST_SPREAD).unwrap_or(1.0);
        values.iter_mut().for_each(|x| *x /= size);
        Self { mean, size }
    }
}

/// The least and the greatest value.
pub fn range(values: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let present = values.iter().enumerate().filter(|(row, _)| weights.is_none_or(|weights| weights[*row] > 0.0));
    present.fold((f64::MAX, f64::MIN), |(low, high), (_, &x)| (low.min(x), high.max(x)))
}

/// The mean and the variance. That of a constant column is exactly zero.
pub fn moments(values: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let mut centred = values.to_vec();
    let mean = centre(&mut centred, weights);
    (mean, weighted_squares(&centred, weights) / values.len() as f64)
}

fn weighted_squares(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let weighted = weights.map(|weights| values.iter().zip(weights).map(|(x, weight)| x * weight).collect::<Vec<_>>());
    dot(weighted.as_deref().unwrap_or(values), values)
}

/// The median distance from the median, among the values that differ from it. Outliers leave it alone, and an
/// indicator's is one. A constant column has its own size, or one if that is zero.
pub fn spread(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let weighted: Vec<_> =
        values.iter().enumerate().map(|(row, &x)| (x, weights.map_or(1.0, |weights| weights[row]))).collect();
    let centre = lower_median(weighted.clone()).unwrap_or(0.0);
    let rounding = SAME_VALUE * (weighted_squares(values, weights) / values.len() as f64).sqrt();
    let distances = weighted
        .into_iter()
        .map(|(x, weight)| ((x - centre).abs(), weight))
        .filter(|(distance, _)| *distance > rounding);
    lower_median(distances.collect()).unwrap_or(if centre.abs() > LEAST_SPREAD { centre.abs() } else { 1.0 })
}

/// The weighted median of (value, weight) pairs: the least value up to which there is half of the weight.
fn lower_median(mut values: Vec<(f64, f64)>) -> Option<f64> {
    values.retain(|(_, weight)| *weight > 0.0);
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = values.iter().map(|(_, weight)| weight).sum::<f64>() * (0.5 - 1e-12);
    let reaches_half = |&(_, weight): &(f64, f64)| {
        left -= weight;
        left <= 0.0
    };
    values.into_iter().find(reaches_half).map(|(value, _)| value)
}

pub fn variance(values: &[f64], weights: Option<&[f64]>) -> f64 {
    moments(values, weights).1
}

fn mean_of(values: &[f64], weights: Option<&[f64]>) -> f64 {
    weights.map_or_else(|| ColRef::from_slice(values).sum(), |weights| dot(values, weights)) / values.len() as f64
}

/// Subtracts the mean, and returns it. Subtracting one of the values first makes a constant column exactly zero, and
/// keeps a large offset's digits.
fn centre(column: &mut [f64], weights: Option<&[f64]>) -> f64 {
    let origin =
        column[weights.and_then(|weights| weights.iter().position(|&weight| weight >= 1.0 - 1e-9)).unwrap_or(0)];
    column.iter_mut().for_each(|x| *x -= origin);
    let mean = mean_of(column, weights);
    column.iter_mut().for_each(|x| *x -= mean);
    origin + mean
}
