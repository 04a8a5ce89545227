//! Weighted sums of the Gaussian kernel k(x_i, x) = exp(-|x_i - x|^2 / (2 bandwidth^2)),
//! on whichever device can resolve them.

use faer::{Mat, MatRef};

use crate::Result;
use crate::backend::cpu::similarity;
use crate::runtime::{BackendChoice, Engine};

pub use crate::backend::cpu::similarity::LabelVector;

/// Under a wider bandwidth the kernel is so near one that float32 loses its variation. The default gives about 1.
const LEAST_FOR_FLOAT32: f64 = 0.01;

/// For each query and each label vector, the sum of coefficient times kernel over `points`.
/// A query so far out that this would underflow gets a tiny sum with the right sign and the right ratios.
pub fn sums(
    engine: &Engine,
    points: MatRef<f64>,
    masses: &[f64],
    label_vectors: &[LabelVector],
    queries: MatRef<f64>,
    bandwidth: f64,
) -> Result<Mat<f64>> {
    let means: Vec<_> = points.col_iter().map(|column| column.sum() / points.nrows() as f64).collect();
    let scaled = |rows: MatRef<f64>| {
        Mat::from_fn(rows.nrows(), rows.ncols(), |row, column| {
            (rows[(row, column)] - means[column]) / (bandwidth * 2f64.sqrt())
        })
    };
    let (points, queries) = (scaled(points), scaled(queries));
    let (points, queries) = (points.as_ref(), queries.as_ref());
    if engine.backend() == BackendChoice::Reference || usual_exponent(points) < LEAST_FOR_FLOAT32 {
        return similarity::sums::<f64>(points, masses, label_vectors, queries, &engine.interrupt);
    }
    // The GPU takes distances in float32, which cannot resolve the exponents of rows this far from the centre.
    let in_range = |rows: MatRef<f64>| rows.row_iter().all(|row| row.squared_norm_l2() < 1e4);
    let Some(gpu) = engine.gpu().filter(|_| in_range(points) && in_range(queries)) else {
        return similarity::sums::<f32>(points, masses, label_vectors, queries, &engine.interrupt);
    };
    let shifts = similarity::shifts(points, queries, &engine.interrupt)?;
    let coefficient = |point: usize, vector: usize| (masses[point] * label_vectors[vector].coefficient(point)) as f32;
    let coefficients = Mat::from_fn(points.nrows(), label_vectors.len(), coefficient);
    let shifted = gpu.similarity_sums(points, coefficients.as_ref(), queries, &shifts, &engine.interrupt)?;
    let factors: Vec<_> = shifts.into_iter().map(similarity::restoring_factor).collect();
    Ok(Mat::from_fn(queries.nrows(), label_vectors.len(), |query, vector| {
        factors[query] * f64::from(shifted[(query, vector)])
    }))
}

/// The median squared distance within some pairs of `points`.
fn usual_exponent(points: MatRef<f64>) -> f64 {
    let (rows, half) = (points.nrows(), points.nrows() / 2);
    let pairs = (0..rows - half).step_by(rows.div_ceil(128));
    let mut distances: Vec<_> = pairs.map(|row| (points.row(row) - points.row(row + half)).squared_norm_l2()).collect();
    distances.sort_by(f64::total_cmp);
    distances[distances.len() / 2]
}
