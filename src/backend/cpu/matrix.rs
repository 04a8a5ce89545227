//! One group's data, laid out for the kernels.
//!
//! Rows come in strips of four vectors, stored column by column. Vectors thus run along the rows,
//! and stay full however few fits are live.

use std::sync::Arc;

use aligned_vec::AVec;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x16};
use fearless_simd_macros::simd;

use super::products::{COLUMN_TILE, STRIP_VECTORS};
use crate::data::stream::Address;
use crate::data::{BLOCK_ROWS, Source, Table};
use crate::numeric::lanes::{Lanes, Real, zeros};
use crate::numeric::parallel;
use crate::objective::FitObjective;
use crate::solver::{GROUP_LIMIT, Group, GroupData, Problem};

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
    pub weighted: bool,
    pub weights: Option<Vec<T>>,
    pub flips: [u32; GROUP_LIMIT],
    pub imposed_labels: Option<Vec<u32>>,
    /// Where `values` came from, so that the next group on the same matrix need not bring it again.
    table: Option<Arc<Table>>,
}

impl<T: Real> Matrix<T> {
    pub fn new(problem: &Problem, level: Level) -> Self {
        let (rows, width) = (problem.rows, problem.width);
        let strip_rows = dispatch!(level, simd => strip_rows::<T, _>(simd));
        // An odd number of tiles keeps one column's strips out of each other's cache sets.
        let pitch = (width.div_ceil(COLUMN_TILE) | 1) * COLUMN_TILE;
        let stored_rows = rows.next_multiple_of(strip_rows);
        Self {
            rows,
            width,
            strip_rows,
            pitch,
            values: zeros(stored_rows * pitch),
            labels: zeros(stored_rows),
            weighted: problem.weighted,
            weights: problem.has_row_weights.then(|| vec![T::default(); stored_rows]),
            flips: [0; GROUP_LIMIT],
            imposed_labels: None,
            table: None,
        }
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

    pub fn load(&mut self, level: Level, problem: &Problem, group: &Group) {
        if let (Some(stored), Some(weights)) = (&mut self.weights, &group.row_weights) {
            stored.iter_mut().zip(weights.iter()).for_each(|(stored, &weight)| *stored = T::of(weight));
        }
        let labels = match &group.data {
            GroupData::Drawn(address) => {
                self.draw(level, problem.source().expect("drawn data has a source"), *address, &group.fits);
                let Some(labels) = &self.imposed_labels else { return };
                labels
            }
            GroupData::Given { table, labels } => {
                if !self.table.as_ref().is_some_and(|held| Arc::ptr_eq(held, table)) {
                    self.copy(table);
                }
                labels
            }
        };
        self.labels.iter_mut().zip(labels).for_each(|(stored, &bits)| *stored = bits.into());
    }

    fn copy(&mut self, table: &Arc<Table>) {
        let (width, strip_rows) = (self.width, self.strip_rows);
        let strips = self.values.chunks_mut(strip_rows * self.pitch).zip(table.values.chunks(strip_rows * width));
        parallel::each(strips, strip_rows * width, |(strip, rows)| {
            for (column, stored) in strip.chunks_mut(strip_rows).take(width).enumerate() {
                stored.iter_mut().zip(rows.chunks_exact(width)).for_each(|(stored, row)| *stored = T::of(row[column]));
            }
        });
        self.table = Some(table.clone());
    }

    fn draw(&mut self, level: Level, source: &Source, address: Address, fits: &[FitObjective]) {
        let (pitch, intercept) = (self.pitch, self.width > source.d);
        let spans = self.values.chunks_mut(SPAN_ROWS * pitch).zip(self.labels.chunks_mut(SPAN_ROWS)).enumerate();
        let counts = parallel::each(spans, SPAN_ROWS * pitch, |(span, (values, labels))| {
            let span = Span { source, address, fits, intercept, first_row: span * SPAN_ROWS, pitch };
            dispatch!(level, simd => draw_span(simd, &span, values, labels))
        });
        self.flips = std::array::from_fn(|member| counts.iter().map(|counts| counts[member]).sum());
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

#[derive(Clone, Copy)]
struct Span<'a> {
    source: &'a Source,
    address: Address,
    fits: &'a [FitObjective],
    intercept: bool,
    first_row: usize,
    pitch: usize,
}

/// Draws one span's features and labels. Returns how many labels were flipped for each fit.
#[simd]
fn draw_span<T: Real, S: Simd>(simd: S, span: &Span, values: &mut [T], labels: &mut [T::Bits]) -> [u32; GROUP_LIMIT] {
    let Span { source, address, fits, intercept, first_row, pitch } = *span;
    let strip_rows = strip_rows::<T, S>(simd);
    let run = strip_rows.min(BLOCK_ROWS);
    let rows = SPAN_ROWS.min(source.n - first_row);
    let mut counts = [u32x16::splat(simd, 0); GROUP_LIMIT];
    let mut draw = source.draw(address, first_row);
    let ones = [[1.0; BLOCK_ROWS]];
    for block_row in (0..rows).step_by(BLOCK_ROWS) {
        let block = draw.next_block();
        let block_rows = BLOCK_ROWS.min(rows - block_row);
        // Rows past the last get the largest draw, which no threshold flips.
        let draws = u32x16::from_fn(simd, |row| if row < block_rows { block.flip_draws[row] } else { u32::MAX });
        let mut bits = u32x16::from_fn(simd, |row| if block.clean[row] { u32::MAX } else { 0 });
        let clean = bits.simd_gt(u32x16::splat(simd, 0));
        for (member, (fit, count)) in fits.iter().zip(&mut counts).enumerate() {
            let threshold = clean.select(u32x16::splat(simd, fit.flips[1]), u32x16::splat(simd, fit.flips[0]));
            let flipped = draws.simd_lt(threshold).select(u32x16::splat(simd, 1), u32x16::splat(simd, 0));
            *count += flipped;
            bits ^= flipped << member as u32;
        }
        labels[block_row..][..block_rows].iter_mut().zip(*bits).for_each(|(label, bits)| *label = bits.into());
        for offset in (0..block_rows).step_by(run) {
            let stored = values[start(block_row + offset, strip_rows, pitch)..].chunks_mut(strip_rows);
            let columns = block.columns.iter().chain(&ones[..usize::from(intercept)]);
            for (stored, column) in stored.zip(columns) {
                for (row, (stored, &x)) in stored[..run].iter_mut().zip(&column[offset..][..run]).enumerate() {
                    *stored = T::from(if offset + row < block_rows { x } else { 0.0 });
                }
            }
        }
    }
    counts.map(|count| count.iter().sum())
}
