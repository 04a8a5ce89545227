//! Gaussian-kernel sums on the CPU, a tile at a time, so that the kernel matrix is never stored.
//! Rows are scaled beforehand so that the kernel is exp(-|a - b|^2).

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::Result;
use crate::model::lanes::{Real, exp_minus, load, store};
use crate::model::product;
use crate::solver::Interrupt;

const QUERY_TILE: usize = 512;
const POINT_TILE: usize = 512;

/// Shows `visit` the squared distances from `queries` to each tile of `points`, as (first point, query, distances).
fn distances(points: MatRef<f64>, queries: MatRef<f64>, first: usize, mut visit: impl FnMut(usize, &mut [f64])) {
    let points = points.subrows(first, POINT_TILE.min(points.nrows() - first));
    let lengths: Vec<_> = points.row_iter().map(|point| point.squared_norm_l2()).collect();
    let mut products = product(points, queries.transpose());
    for (index, query) in queries.row_iter().enumerate() {
        let (length, column) = (query.squared_norm_l2(), products.col_as_slice_mut(index));
        column.iter_mut().zip(&lengths).for_each(|(entry, other)| *entry = (length + other - 2.0 * *entry).max(0.0));
        visit(index, column);
    }
}

/// Each query's squared distance to its nearest point.
pub fn nearest(points: MatRef<f64>, queries: MatRef<f64>) -> Vec<f64> {
    let mut nearest = vec![f64::INFINITY; queries.nrows()];
    nearest.par_chunks_mut(QUERY_TILE).enumerate().for_each(|(tile, nearest)| {
        for first in (0..points.nrows()).step_by(POINT_TILE) {
            distances(points, queries.subrows(tile * QUERY_TILE, nearest.len()), first, |query, distances| {
                let least = |least: [f64; 8], next: &[f64]| {
                    std::array::from_fn(|lane| {
                        next.get(lane).map_or(least[lane], |&next| if next < least[lane] { next } else { least[lane] })
                    })
                };
                nearest[query] =
                    distances.chunks(8).fold([nearest[query]; 8], least).into_iter().fold(f64::INFINITY, f64::min);
            });
        }
    });
    nearest
}

/// For each query and each column of `coefficients`: the sum over points of the coefficient times
/// exp(nearest - distance^2). Leaving out exp(-nearest) keeps a far query's sum from underflowing.
pub fn sums<T: Real + faer::traits::ComplexField>(
    points: MatRef<f64>,
    coefficients: MatRef<T>,
    queries: MatRef<f64>,
    nearest: &[f64],
    interrupt: &Interrupt,
) -> Result<Mat<T>> {
    let mut sums = Mat::zeros(queries.nrows(), coefficients.ncols());
    let mut tiles: Vec<MatMut<T>> = Vec::new();
    let mut rest = sums.as_mut();
    while rest.nrows() > 0 {
        let rows = QUERY_TILE.min(rest.nrows());
        let tile;
        (tile, rest) = rest.split_at_row_mut(rows);
        tiles.push(tile);
    }
    tiles.into_par_iter().enumerate().try_for_each(|(tile, mut sums)| {
        let (queries, nearest) = (queries.subrows(tile * QUERY_TILE, sums.nrows()), &nearest[tile * QUERY_TILE..]);
        let mut kernel = Mat::<T>::zeros(POINT_TILE, sums.nrows());
        (0..points.nrows()).step_by(POINT_TILE).try_for_each(|first| {
            distances(points, queries, first, |query, distances| {
                dispatch!(Level::new(), simd => exponentiate(simd, distances, nearest[query], kernel.col_as_slice_mut(query)));
            });
            let rows = POINT_TILE.min(points.nrows() - first);
            matmul(sums.as_mut(), Accum::Add, kernel.subrows(0, rows).transpose(), coefficients.subrows(first, rows), T::of(1.0), Par::Seq);
            interrupt.check()
        })
    })?;
    Ok(sums)
}

#[simd]
fn exponentiate<T: Real, S: Simd>(simd: S, distances: &[f64], nearest: f64, kernel: &mut [T]) {
    kernel.iter_mut().zip(distances).for_each(|(entry, distance)| *entry = T::of((distance - nearest).max(0.0)));
    for index in 0..POINT_TILE / <T::Native<S>>::LEN {
        store(exp_minus::<T, S>(simd, load(simd, kernel, index)), kernel, index);
    }
}
