//! What is learnt of a matrix one column at a time. Row weights have a mean of one, and a row of weight zero is absent.

use faer::{ColRef, Mat};

use super::products::dot;

/// A column whose values are closer than this is constant: their squared differences would underflow.
pub const LEAST_SPREAD: f64 = 1e-140;

pub struct Column {
    /// What was taken off: the mean if there is an intercept, and otherwise zero.
    pub mean: f64,
    /// What it was then divided by.
    pub size: f64,
    /// The standard deviation, or one for a constant column.
    pub deviation: f64,
}

impl Column {
    /// Centres `values` if there is an intercept, multiplies them by `roots` of the weights, and scales them to a norm of one.
    pub fn prepare(values: &mut [f64], weights: Option<&[f64]>, roots: &[f64], intercept: bool) -> Self {
        let or_one = |size: f64| if size > LEAST_SPREAD { size } else { 1.0 };
        let uncentred = (!intercept).then(|| variance(values, weights).sqrt());
        let mean = if intercept { centre(values, weights) } else { 0.0 };
        values.iter_mut().zip(roots).for_each(|(x, root)| *x *= root);
        let norm = ColRef::from_slice(values).norm_l2();
        let (size, deviation) = (or_one(norm), or_one(uncentred.unwrap_or(norm / (values.len() as f64).sqrt())));
        values.iter_mut().for_each(|x| *x /= size);
        Self { mean, size, deviation }
    }
}

pub fn columns_of(matrix: &mut Mat<f64>) -> impl Iterator<Item = &mut [f64]> {
    matrix.col_iter_mut().map(|column| column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut())
}

/// The least and the greatest.
pub fn range(values: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let present = values.iter().enumerate().filter(|(row, _)| weights.is_none_or(|weights| weights[*row] > 0.0));
    present.fold((f64::MAX, f64::MIN), |(low, high), (_, &x)| (low.min(x), high.max(x)))
}

/// The mean and the variance. That of a constant column is exactly zero.
pub fn moments(values: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let mut centred = values.to_vec();
    let mean = centre(&mut centred, weights);
    let weighted = weights.map(|weights| centred.iter().zip(weights).map(|(x, weight)| x * weight).collect::<Vec<_>>());
    (mean, dot(weighted.as_ref().unwrap_or(&centred), &centred) / values.len() as f64)
}

pub fn variance(values: &[f64], weights: Option<&[f64]>) -> f64 {
    moments(values, weights).1
}

fn mean_of(values: &[f64], weights: Option<&[f64]>) -> f64 {
    weights.map_or_else(|| ColRef::from_slice(values).sum(), |weights| dot(values, weights)) / values.len() as f64
}

/// Returns the mean. Going by one of its values makes a constant column exactly zero, and keeps a large offset's digits.
fn centre(column: &mut [f64], weights: Option<&[f64]>) -> f64 {
    let origin =
        column[weights.and_then(|weights| weights.iter().position(|&weight| weight >= 1.0 - 1e-9)).unwrap_or(0)];
    column.iter_mut().for_each(|x| *x -= origin);
    let mean = mean_of(column, weights);
    column.iter_mut().for_each(|x| *x -= mean);
    origin + mean
}
