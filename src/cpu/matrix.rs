//! One group's data, laid out for the kernels.
//!
//! Rows come in strips of four vectors, stored column by column. Vectors thus run along the rows,
//! and stay full however few fits are live.

use aligned_vec::AVec;
use fearless_simd::{Level, Simd, SimdBase, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::products::{COLUMN_TILE, STRIP_VECTORS};
use super::real::{Lanes, Real, zeros};
use crate::model::{BLOCK_ROWS, noise};
use crate::solver::{Group, Problem};

/// Rows that are summed in one piece. Spans are fixed by the shape alone, so threads change no result.
pub const SPAN_ROWS: usize = 4096;

pub struct Matrix<T: Real> {
    pub rows: usize,
    pub width: usize,
    pub strip_rows: usize,
    /// Stored columns per strip. Those past `width` are zero, as are rows past `rows`.
    pub pitch: usize,
    values: AVec<T>,
    labels: AVec<T::Bits>,
}

impl<T: Real> Matrix<T> {
    pub fn new(problem: &Problem, level: Level) -> Self {
        let (rows, width) = (problem.source.n, problem.width());
        let strip_rows = dispatch!(level, simd => strip_rows::<T, _>(simd));
        // An odd number of tiles keeps one column's strips out of each other's cache sets.
        let pitch = (width.div_ceil(COLUMN_TILE) | 1) * COLUMN_TILE;
        let stored_rows = rows.next_multiple_of(strip_rows);
        Self { rows, width, strip_rows, pitch, values: zeros(stored_rows * pitch), labels: zeros(stored_rows) }
    }

    pub fn spans(&self) -> usize {
        self.rows.div_ceil(SPAN_ROWS)
    }

    /// Whether a pass over it is long enough to repay waking other threads.
    pub fn is_worth_sharing(&self) -> bool {
        self.spans() > 1 && self.values.len() >= 1 << 20
    }

    /// The whole strips that hold up to `rows` rows from `first_row` on, and their labels.
    #[inline(always)]
    pub fn strips(&self, first_row: usize, rows: usize) -> (&[T], &[T::Bits]) {
        let end = (first_row + rows).min(self.labels.len());
        (&self.values[first_row * self.pitch..end * self.pitch], &self.labels[first_row..end])
    }

    pub fn draw(&mut self, level: Level, problem: &Problem, group: &Group) {
        let (pitch, shared) = (self.pitch, self.is_worth_sharing());
        let draw = |(span, (values, labels)): (usize, (&mut [T], &mut [T::Bits]))| {
            dispatch!(level, simd => draw_span(simd, problem, group, span * SPAN_ROWS, pitch, values, labels));
        };
        let (values, labels) = (&mut self.values[..], &mut self.labels[..]);
        if shared {
            values.par_chunks_mut(SPAN_ROWS * pitch).zip(labels.par_chunks_mut(SPAN_ROWS)).enumerate().for_each(draw);
        } else {
            values.chunks_mut(SPAN_ROWS * pitch).zip(labels.chunks_mut(SPAN_ROWS)).enumerate().for_each(draw);
        }
    }

    pub fn by_rows(&self) -> Vec<f32> {
        let mut features = Vec::with_capacity(self.rows * self.width);
        for row in 0..self.rows {
            let column_values = self.values[start(row, self.strip_rows, self.pitch)..].iter().step_by(self.strip_rows);
            features.extend(column_values.take(self.width).map(|&value| value.into() as f32));
        }
        features
    }

    pub fn labels(&self) -> Vec<u32> {
        self.labels[..self.rows].iter().map(|&bits| bits.into() as u32).collect()
    }

    pub fn set_labels(&mut self, labels: &[u32]) {
        self.labels.iter_mut().zip(labels).for_each(|(stored, &bits)| *stored = bits.into());
    }
}

#[inline(always)]
pub fn strip_rows<T: Real, S: Simd>(_: S) -> usize {
    STRIP_VECTORS * Lanes::<T, S>::LEN
}

/// Where a row's first column is.
#[inline(always)]
fn start(row: usize, strip_rows: usize, pitch: usize) -> usize {
    row / strip_rows * strip_rows * pitch + row % strip_rows
}

#[simd]
fn draw_span<T: Real, S: Simd>(
    simd: S,
    problem: &Problem,
    group: &Group,
    first_row: usize,
    pitch: usize,
    values: &mut [T],
    labels: &mut [T::Bits],
) {
    let strip_rows = strip_rows::<T, S>(simd);
    let run = strip_rows.min(BLOCK_ROWS);
    let rows = SPAN_ROWS.min(problem.source.n - first_row);
    let thresholds = group.flip_thresholds();
    let mut draw = problem.source.draw(group.address, first_row);
    let ones = [[1.0; BLOCK_ROWS]];
    for block_row in (0..rows).step_by(BLOCK_ROWS) {
        let block = draw.next_block();
        let block_rows = BLOCK_ROWS.min(rows - block_row);
        for row in 0..block_rows {
            labels[block_row + row] = noise::label_bits(block.clean[row], block.flip_draws[row], &thresholds).into();
        }
        for offset in (0..block_rows).step_by(run) {
            let stored = values[start(block_row + offset, strip_rows, pitch)..].chunks_mut(strip_rows);
            let columns = block.columns.iter().chain(&ones[..usize::from(problem.intercept)]);
            for (stored, column) in stored.zip(columns) {
                for (row, (stored, &x)) in stored[..run].iter_mut().zip(&column[offset..][..run]).enumerate() {
                    *stored = T::from(if offset + row < block_rows { x } else { 0.0 });
                }
            }
        }
    }
}
