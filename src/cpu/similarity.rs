//! Gaussian-kernel sums on the CPU, a tile at a time, so that the kernel matrix is never stored.
//! Rows are scaled beforehand so that the kernel is exp(-|a - b|^2).

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::Result;
use crate::model::lanes::{Real, exp_minus, load, store};
use crate::solver::Interrupt;

/// A multiple of every vector length, and of the matrix product's own tiles.
const TILE: usize = 480;
/// Shifts go in steps of this, so that a nearer point seldom changes one.
const SHIFT_STEP: f64 = 16.0;
/// exp(-x) is still a normal float64 here.
const LAST_EXPONENT: f64 = 600.0;

/// Rows [-2 a, |a|^2, 1] for points and [b, 1, |b|^2] for queries, whose products are the squared distances.
fn lifted(points: MatRef<f64>, queries: MatRef<f64>) -> [Mat<f64>; 2] {
    let d = points.ncols();
    [(points, -2.0, d), (queries, 1.0, d + 1)].map(|(rows, factor, length_column)| {
        Mat::from_fn(rows.nrows(), d + 2, |row, column| match column {
            _ if column < d => factor * rows[(row, column)],
            _ if column == length_column => rows.row(row).squared_norm_l2(),
            _ => 1.0,
        })
    })
}

/// Shows `visit` each tile of lifted `points`: its first row, and its squared distances with a column for each query.
fn for_each_tile(
    points: &Mat<f64>,
    queries: MatRef<f64>,
    mut visit: impl FnMut(usize, &Mat<f64>) -> Result<()>,
) -> Result<()> {
    let mut distances = Mat::new();
    (0..points.nrows()).step_by(TILE).try_for_each(|first| {
        let points = points.subrows(first, TILE.min(points.nrows() - first));
        distances.resize_with(points.nrows(), queries.nrows(), |_, _| 0.0);
        matmul(&mut distances, Accum::Replace, points, queries.transpose(), 1.0, Par::Seq);
        visit(first, &distances)
    })
}

/// What is taken off a query's squared distances, lest its sum underflow: the least of them, rounded down.
fn shift(distances: &[f64]) -> f64 {
    let least = |least: [f64; 8], next: &[f64]| {
        std::array::from_fn(|lane| next.get(lane).filter(|&&next| next < least[lane]).map_or(least[lane], |&next| next))
    };
    let least = distances.chunks(8).fold([f64::INFINITY; 8], least).into_iter().fold(f64::INFINITY, f64::min);
    (least.max(0.0) / SHIFT_STEP).floor() * SHIFT_STEP
}

/// Each query's shift over all points.
pub fn shifts(points: MatRef<f64>, queries: MatRef<f64>, interrupt: &Interrupt) -> Result<Vec<f64>> {
    let ([points, queries], mut shifts) = (lifted(points, queries), vec![f64::MAX; queries.nrows()]);
    shifts.par_chunks_mut(TILE).enumerate().try_for_each(|(tile, shifts)| {
        for_each_tile(&points, queries.subrows(tile * TILE, shifts.len()), |_, distances| {
            for (query, least) in shifts.iter_mut().enumerate() {
                *least = least.min(shift(distances.col_as_slice(query)));
            }
            interrupt.check()
        })
    })?;
    Ok(shifts)
}

/// Undoes the shifts. A query so far out that this would underflow gets a tiny sum with the right sign and ratios.
pub fn restore<T: Copy + Into<f64>>(shifted: MatRef<T>, shifts: &[f64], sums: MatMut<f64>) {
    let factors: Vec<_> = shifts.iter().map(|shift| (-shift.min(LAST_EXPONENT)).exp()).collect();
    for (sums, shifted) in sums.col_iter_mut().zip(shifted.col_iter()) {
        for ((sum, &shifted), factor) in sums.iter_mut().zip(shifted.iter()).zip(&factors) {
            *sum = shifted.into() * factor;
        }
    }
}

/// For each query and each column of `coefficients`: the sum over points of the coefficient times the kernel.
pub fn sums<T: Real + Into<f64> + faer::traits::ComplexField>(
    points: MatRef<f64>,
    coefficients: MatRef<T>,
    queries: MatRef<f64>,
    interrupt: &Interrupt,
) -> Result<Mat<f64>> {
    let [points, queries] = lifted(points, queries);
    let mut sums = Mat::zeros(queries.nrows(), coefficients.ncols());
    let (mut tiles, mut rest) = (Vec::new(), sums.as_mut());
    while rest.nrows() > 0 {
        let (rows, tile) = (TILE.min(rest.nrows()), tiles.len());
        let (first, others) = rest.split_at_row_mut(rows);
        tiles.push((queries.subrows(tile * TILE, rows), first));
        rest = others;
    }
    tiles.into_par_iter().with_max_len(1).try_for_each(|(queries, sums)| {
        let (mut shifted, mut shifts) = (Mat::<T>::zeros(sums.nrows(), sums.ncols()), vec![f64::MAX; sums.nrows()]);
        let mut kernel = Mat::<T>::zeros(TILE, sums.nrows());
        for_each_tile(&points, queries, |first, distances| {
            for (query, least) in shifts.iter_mut().enumerate() {
                let distances = distances.col_as_slice(query);
                let lower = if *least > 0.0 { shift(distances) } else { 0.0 };
                if lower < *least {
                    let factor = T::of((lower - *least).exp());
                    shifted.row_mut(query).iter_mut().for_each(|sum| *sum *= factor);
                    *least = lower;
                }
                dispatch!(Level::new(), simd => exponentiate(simd, distances, *least, kernel.col_as_slice_mut(query)));
            }
            let rows = distances.nrows();
            let (kernel, coefficients) = (kernel.subrows(0, rows).transpose(), coefficients.subrows(first, rows));
            matmul(shifted.as_mut(), Accum::Add, kernel, coefficients, T::of(1.0), Par::Seq);
            interrupt.check()
        })?;
        restore(shifted.as_ref(), &shifts, sums);
        Ok(())
    })?;
    Ok(sums)
}

#[simd]
fn exponentiate<T: Real, S: Simd>(simd: S, distances: &[f64], shift: f64, kernel: &mut [T]) {
    kernel.iter_mut().zip(distances).for_each(|(entry, distance)| *entry = T::of((distance - shift).max(0.0)));
    for index in 0..TILE / <T::Native<S>>::LEN {
        store(exp_minus::<T, S>(simd, load(simd, kernel, index)), kernel, index);
    }
}
