//! Weighted sums of the Gaussian kernel k(x_i, x) = exp(-|x_i - x|^2 / (2 bandwidth^2)),
//! on whichever device can resolve them.

use std::ops::Range;
use std::sync::Arc;

use faer::{Mat, MatRef};

use crate::Result;
use crate::backend::cpu::similarity;
use crate::backend::gpu::Gpu;
use crate::numeric::parallel;
use crate::runtime::check::disagreement;
use crate::runtime::{BackendChoice, Engine};

pub use crate::backend::cpu::similarity::LabelVector;

/// Under a wider bandwidth the kernel is so near one that float32 loses its variation. The default gives about 1.
const LEAST_FOR_FLOAT32: f64 = 0.01;
/// How many of a GPU's sums are checked, in each call.
const CHECKED_SUMS: usize = 3;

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
    let gpus = engine.gpus();
    if gpus.is_empty() || !in_range(points) || !in_range(queries) {
        return similarity::sums::<f32>(points, masses, label_vectors, queries, &engine.interrupt);
    }
    let shifts = similarity::shifts(points, queries, &engine.interrupt)?;
    let coefficient = |point: usize, vector: usize| (masses[point] * label_vectors[vector].coefficient(point)) as f32;
    let coefficients = Mat::from_fn(points.nrows(), label_vectors.len(), coefficient);
    let share = queries.nrows().div_ceil(gpus.len()).max(1);
    let on_card = |(gpu, rows): (&Arc<Gpu>, Range<usize>)| {
        let (queries, shifts) = (queries.subrows(rows.start, rows.len()), &shifts[rows]);
        let sums = gpu.similarity_sums(points, coefficients.as_ref(), queries, shifts, &engine.interrupt)?;
        if engine.checks_cards {
            check(points, coefficients.as_ref(), queries, shifts, sums.as_ref())?;
        }
        Ok(sums)
    };
    let shifted = parallel::map(gpus.iter().zip(parallel::ranges(queries.nrows(), share)), on_card);
    let shifted = shifted.into_iter().collect::<Result<Vec<_>>>()?;
    let factors: Vec<_> = shifts.into_iter().map(similarity::restoring_factor).collect();
    Ok(Mat::from_fn(queries.nrows(), label_vectors.len(), |query, vector| {
        factors[query] * f64::from(shifted[query / share][(query % share, vector)])
    }))
}

/// Fails unless a few of a GPU's `sums`, from the first to the last, agree with the formula in float64.
fn check(
    points: MatRef<f64>,
    coefficients: MatRef<f32>,
    queries: MatRef<f64>,
    shifts: &[f64],
    sums: MatRef<f32>,
) -> Result<()> {
    for step in 0..CHECKED_SUMS {
        let [query, vector] = [sums.nrows(), sums.ncols()].map(|count| step * (count - 1) / (CHECKED_SUMS - 1));
        let (mut error, mut tolerance) = (f64::from(sums[(query, vector)]), 1e-30);
        for (point, &coefficient) in points.row_iter().zip(coefficients.col(vector).iter()) {
            let distance: f64 = point.iter().zip(queries.row(query).iter()).map(|(a, b)| (a - b).powi(2)).sum();
            let term = f64::from(coefficient) * (shifts[query] - distance).exp();
            // The rounding of an exponent grows with the sizes of the rows.
            tolerance += term.abs() * (1e-4 + 1e-5 * (distance + point.squared_norm_l2()));
            error -= term;
        }
        if error.is_nan() || error.abs() > tolerance {
            return Err(disagreement("its kernel sums differ from the CPU's"));
        }
    }
    Ok(())
}

/// The median squared distance within some pairs of `points`.
fn usual_exponent(points: MatRef<f64>) -> f64 {
    let (rows, half) = (points.nrows(), points.nrows() / 2);
    let pairs = (0..rows - half).step_by(rows.div_ceil(128));
    let mut distances: Vec<_> = pairs.map(|row| (points.row(row) - points.row(row + half)).squared_norm_l2()).collect();
    distances.sort_by(f64::total_cmp);
    distances[distances.len() / 2]
}
