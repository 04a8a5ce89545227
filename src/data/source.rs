//! Synthetic data: random features, and a label that depends on a polynomial signal in them.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::stream::{Address, Purpose};
use super::{Dataset, Features, Polynomial, noise};
use crate::numeric::lanes::{Lanes, exp_minus, load, splat, store};
use crate::objective::loss::sigmoid;
use crate::options::named;

/// Rows are drawn 16 at a time: one ChaCha block is one column of them.
pub const BLOCK_ROWS: usize = 16;

/// A signal this small beside its terms is zero but for float32 rounding.
pub const TIE: f64 = 1.0 / (1 << 21) as f64;

named!(
    "snake_case",
    /// How a synthetic row's clean label Y depends on its signal.
    pub enum Labels {
        /// P(Y = 1 | X) = sigmoid(signal).
        Logistic,
        /// Y = sign(signal).
        Sign,
    }
);

impl Labels {
    /// E[Y | signal].
    pub(crate) fn mean(self, signal: f64) -> f64 {
        match self {
            Self::Logistic => 2.0 * sigmoid(signal) - 1.0,
            Self::Sign => signal.signum(),
        }
    }

    /// `signal`, whose terms' sizes add up to `size`. Under sign labels one that is on the boundary is moved just to the
    /// positive side if the row's `tie_feature` is above zero, and else to the negative.
    #[inline(always)]
    pub(crate) fn break_tie(self, signal: f64, size: f64, tie_feature: f32) -> f64 {
        match self == Self::Sign && signal.abs() <= TIE * size {
            true if tie_feature > 0.0 => f64::MIN_POSITIVE,
            true => -f64::MIN_POSITIVE,
            false => signal,
        }
    }
}

/// How the n rows and d features of a synthetic data set are drawn.
#[derive(Clone, Debug)]
pub struct Source {
    pub n: usize,
    pub d: usize,
    pub features: Features,
    pub signal: Polynomial,
    pub labels: Labels,
    pub seed: u64,
    /// The number of rows, at the start, that are never flipped.
    pub clean_rows: usize,
    /// If noise gathers near the boundary: the size of signal that is one width away from it.
    pub boundary_width: Option<f64>,
}

impl Source {
    pub fn address(&self, trial: u32, rate: u32) -> Address {
        Address { seed: self.seed, n: self.n as u32, d: self.d as u32, rate, trial }
    }

    /// Rounded features can put a row exactly on the boundary, where this column's sign decides.
    /// That keeps the sign labels of a linear signal strictly separable.
    pub fn tie_column(&self) -> usize {
        self.signal.columns().min().unwrap_or(0)
    }

    /// The factor by which a row with this signal multiplies the flip rate.
    pub fn exposure(&self, signal: f64) -> f64 {
        self.boundary_width.map_or(1.0, |width| noise::near_boundary(signal / width))
    }

    /// The rows of the data set at `address`, from `first_row` on, which must start a block.
    pub fn draw(&self, address: Address, first_row: usize) -> Draw<'_> {
        let block = (first_row / BLOCK_ROWS) as u64;
        Draw {
            source: self,
            row: block as usize * BLOCK_ROWS,
            tie_column: self.tie_column(),
            features: address.open(Purpose::Features, block * self.d as u64),
            labels: address.open(Purpose::Labels, block),
            flips: address.open(Purpose::Flips, block),
            columns: vec![[0.0; BLOCK_ROWS]; self.d],
        }
    }

    /// The first `rows` rows at `address`, with clean labels. Rows past `n` serve as a test set.
    pub fn dataset(&self, address: Address, rows: usize) -> Dataset {
        let (mut draw, mut columns) = (self.draw(address, 0), vec![Vec::with_capacity(rows); self.d]);
        let (mut labels, mut exposures) = (Vec::with_capacity(rows), Vec::with_capacity(rows));
        for first in (0..rows).step_by(BLOCK_ROWS) {
            let (block, count) = (draw.next_block(), BLOCK_ROWS.min(rows - first));
            columns
                .iter_mut()
                .zip(block.columns)
                .for_each(|(column, drawn)| column.extend(drawn[..count].iter().map(|&x| f64::from(x))));
            labels.extend(&block.clean[..count]);
            exposures.extend(block.signals[..count].iter().map(|&signal| self.exposure(signal)));
        }
        Dataset { exposures: Some(exposures), ..Dataset::new(columns, labels) }
    }

    /// Whether float32 rounding could change this row's clean label, or its flip under one of `thresholds`.
    pub fn is_borderline(&self, address: Address, row: usize, thresholds: &[u32]) -> bool {
        let mut draw = self.draw(address, row);
        let (block, row) = (draw.next_block(), row % BLOCK_ROWS);
        let slack = 1e-5 * block.sizes[row];
        // The draw has been divided by the row's exposure, which changes the faster the narrower the boundary is.
        let exposure_at = |shift: f64| self.exposure((block.signals[row].abs() + shift).max(0.0));
        let share = 1e-4 + (exposure_at(-slack) / exposure_at(slack) - 1.0);
        let near =
            |threshold: &u32| f64::from(threshold.abs_diff(block.flip_draws[row])) < share * f64::from(*threshold);
        let chance = |shift: f64| sigmoid(block.signals[row] + shift);
        (self.boundary_width.is_some() && thresholds.iter().any(near))
            || match self.labels {
                Labels::Sign => block.signals[row].abs() <= slack,
                Labels::Logistic => {
                    (chance(-slack) - 1e-6..chance(slack) + 1e-6).contains(&uniform(block.label_draws[row]))
                }
            }
    }
}

pub struct Draw<'a> {
    source: &'a Source,
    row: usize,
    tie_column: usize,
    features: ChaCha8Rng,
    labels: ChaCha8Rng,
    flips: ChaCha8Rng,
    columns: Vec<[f32; BLOCK_ROWS]>,
}

pub struct Block<'a> {
    pub columns: &'a [[f32; BLOCK_ROWS]],
    pub clean: [bool; BLOCK_ROWS],
    /// Each row's random word for flips, scaled by its exposure.
    pub flip_draws: [u32; BLOCK_ROWS],
    signals: [f64; BLOCK_ROWS],
    sizes: [f64; BLOCK_ROWS],
    label_draws: [u32; BLOCK_ROWS],
}

impl Draw<'_> {
    #[inline(always)]
    pub fn next_block(&mut self) -> Block<'_> {
        let source = self.source;
        source.features.fill(&mut self.features, self.columns.as_flattened_mut(), BLOCK_ROWS);
        let (mut label_draws, mut flip_draws) = ([0; BLOCK_ROWS], [0; BLOCK_ROWS]);
        self.labels.fill(&mut label_draws);
        self.flips.fill(&mut flip_draws);
        let (signals, sizes) = source.signal.evaluate(&self.columns);
        let mut clean = [false; BLOCK_ROWS];
        if source.labels == Labels::Logistic {
            let chances = dispatch!(Level::new(), simd => sigmoids(simd, signals));
            (0..BLOCK_ROWS).for_each(|row| clean[row] = uniform(label_draws[row]) < chances[row]);
        } else {
            for (row, &tie_feature) in self.columns[self.tie_column].iter().enumerate() {
                clean[row] = Labels::Sign.break_tie(signals[row], sizes[row], tie_feature) > 0.0;
            }
        }
        if source.boundary_width.is_some() {
            flip_draws
                .iter_mut()
                .zip(signals)
                .for_each(|(draw, signal)| *draw = noise::exposed(*draw, source.exposure(signal)));
        }
        flip_draws[..source.clean_rows.saturating_sub(self.row).min(BLOCK_ROWS)].fill(u32::MAX);
        self.row += BLOCK_ROWS;
        Block { columns: &self.columns, clean, flip_draws, signals, sizes, label_draws }
    }
}

#[simd]
fn sigmoids<S: Simd>(simd: S, mut scores: [f64; BLOCK_ROWS]) -> [f64; BLOCK_ROWS] {
    for index in 0..BLOCK_ROWS / Lanes::<f64, S>::LEN {
        let (score, one): (Lanes<f64, S>, _) = (load(simd, &scores, index), splat::<f64, S>(simd, 1.0));
        let odds = exp_minus::<f64, S>(simd, score.abs());
        store(score.simd_lt(splat::<f64, S>(simd, 0.0)).select(odds, one) / (one + odds), &mut scores, index);
    }
    scores
}

#[inline(always)]
fn uniform(word: u32) -> f64 {
    (f64::from(word) + 0.5) / 2f64.powi(32)
}
