//! The two matrix products of a round, over one panel of rows: scores X W and gradients X^T slopes.
//!
//! Both keep 3 x 4 vectors of sums, which with their operands fill AVX2's sixteen registers.
//! A fit's sums never depend on which fits share its tile.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::iterate::Iterate;
use super::matrix::strip_rows;
use crate::numeric::lanes::{Lanes, Real, load, splat, store};

pub const STRIP_VECTORS: usize = 4;
pub const COLUMN_TILE: usize = 4;
const FIT_TILE: usize = 3;
/// With 32 fits, a panel's scores still about fit in the first-level cache.
pub const PANEL_ROWS: usize = 256;
/// So much of a strip stays in the first-level cache while all fits pass over it.
const RUN_BYTES: usize = 16 << 10;

/// Whole strips of a matrix.
#[derive(Clone, Copy)]
pub struct Panel<'a, T> {
    pub values: &'a [T],
    pub width: usize,
    pub pitch: usize,
}

/// Writes each live fit's scores to its row of `scores`.
#[simd]
pub fn scores<T: Real, S: Simd>(
    simd: S,
    panel: Panel<T>,
    live: &[(usize, &Iterate<T>)],
    scores: &mut [[T; PANEL_ROWS]],
) {
    let strip_rows = strip_rows::<T, S>(simd);
    let run = RUN_BYTES / (strip_rows * size_of::<T>());
    for first in (0..panel.width).step_by(run) {
        let end = panel.width.min(first + run);
        for (index, strip) in (0..PANEL_ROWS / strip_rows).zip(panel.values.chunks(strip_rows * panel.pitch)) {
            let strip = &strip[first * strip_rows..end * strip_rows];
            for (live, scores) in live.chunks(FIT_TILE).zip(scores.chunks_mut(FIT_TILE)) {
                match live.len() {
                    1 => score_tile::<T, S, 1>(simd, strip, first, live, index, scores),
                    2 => score_tile::<T, S, 2>(simd, strip, first, live, index, scores),
                    _ => score_tile::<T, S, FIT_TILE>(simd, strip, first, live, index, scores),
                }
            }
        }
    }
}

#[inline(always)]
fn score_tile<T: Real, S: Simd, const FITS: usize>(
    simd: S,
    strip: &[T],
    first_column: usize,
    live: &[(usize, &Iterate<T>)],
    strip_index: usize,
    scores: &mut [[T; PANEL_ROWS]],
) {
    let strip_rows = strip_rows::<T, S>(simd);
    // Bounds that the compiler can see spare a check on each vector.
    let (columns, first_vector) = (strip.len() / strip_rows, strip_index % (PANEL_ROWS / strip_rows) * STRIP_VECTORS);
    let (live, scores) = (&live[..FITS], &mut scores[..FITS]);
    let mut weights: [&[T]; FITS] = [&[]; FITS];
    let mut sums = [[splat::<T, S>(simd, 0.0); STRIP_VECTORS]; FITS];
    for fit in 0..FITS {
        weights[fit] = &live[fit].1.point[first_column..][..columns];
        if first_column > 0 {
            for (vector, sum) in sums[fit].iter_mut().enumerate() {
                *sum = load(simd, &scores[fit], first_vector + vector);
            }
        }
    }
    for (column, values) in (0..columns).zip(strip.chunks_exact(strip_rows)) {
        for vector in 0..STRIP_VECTORS {
            let x: Lanes<T, S> = load(simd, values, vector);
            for (sums, weights) in sums.iter_mut().zip(weights) {
                sums[vector] = x.mul_add(weights[column], sums[vector]);
            }
        }
    }
    for (sums, scores) in sums.iter().zip(scores) {
        for (vector, &sum) in sums.iter().enumerate() {
            store(sum, scores, first_vector + vector);
        }
    }
}

/// Adds X^T times each row of `slopes` to that fit's `panel.pitch` entries of `gradients`.
#[simd]
pub fn gradients<T: Real, S: Simd>(simd: S, panel: Panel<T>, slopes: &[[T; PANEL_ROWS]], gradients: &mut [T]) {
    for column in (0..panel.width).step_by(COLUMN_TILE) {
        for (tile, slopes) in slopes.chunks(FIT_TILE).enumerate() {
            let gradients = &mut gradients[tile * FIT_TILE * panel.pitch..];
            match slopes.len() {
                1 => gradient_tile::<T, S, 1>(simd, panel, column, slopes, gradients),
                2 => gradient_tile::<T, S, 2>(simd, panel, column, slopes, gradients),
                _ => gradient_tile::<T, S, FIT_TILE>(simd, panel, column, slopes, gradients),
            }
        }
    }
}

#[inline(always)]
fn gradient_tile<T: Real, S: Simd, const FITS: usize>(
    simd: S,
    panel: Panel<T>,
    first_column: usize,
    slopes: &[[T; PANEL_ROWS]],
    gradients: &mut [T],
) {
    let strip_rows = strip_rows::<T, S>(simd);
    let slopes = &slopes[..FITS];
    let mut sums = [[splat::<T, S>(simd, 0.0); COLUMN_TILE]; FITS];
    for index in 0..PANEL_ROWS / strip_rows {
        let start = (index * panel.pitch + first_column) * strip_rows;
        let Some(tile) = panel.values.get(start..start + COLUMN_TILE * strip_rows) else { break };
        for vector in 0..STRIP_VECTORS {
            for column in 0..COLUMN_TILE {
                let x: Lanes<T, S> = load(simd, tile, column * STRIP_VECTORS + vector);
                for (sums, slopes) in sums.iter_mut().zip(slopes) {
                    let slope: Lanes<T, S> = load(simd, slopes, index * STRIP_VECTORS + vector);
                    sums[column] = x.mul_add(slope, sums[column]);
                }
            }
        }
    }
    for (fit, sums) in sums.iter().enumerate() {
        let totals = &mut gradients[fit * panel.pitch + first_column..][..COLUMN_TILE];
        for (total, sum) in totals.iter_mut().zip(add_lanes::<T, S>(sums)) {
            *total += sum;
        }
    }
}

/// Each vector's sum. Wide vectors are folded together, which on AVX-512 halves the shuffles.
#[inline(always)]
fn add_lanes<T: Real, S: Simd>(vectors: &[Lanes<T, S>; COLUMN_TILE]) -> [T; COLUMN_TILE] {
    let [a, b, c, d] = *vectors;
    if size_of::<Lanes<T, S>>() < 32 {
        return [a.reduce_sum(), b.reduce_sum(), c.reduce_sum(), d.reduce_sum()];
    }
    let (even, odd) = (a.interleave(c), b.interleave(d));
    let (low, high) = (even.0 + even.1).interleave(odd.0 + odd.1);
    let folded = low + high;
    let (runs, _) = folded.as_slice().as_chunks::<COLUMN_TILE>();
    runs[1..].iter().fold(runs[0], |sums, run| std::array::from_fn(|column| sums[column] + run[column]))
}
