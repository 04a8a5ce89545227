//! Synthetic data: X ~ N(0, I), and a label that depends on a polynomial signal in X.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::stream::{Address, Purpose};
use super::{Polynomial, logistic, normal};

/// Rows are drawn 16 at a time: one ChaCha block is one column of them.
pub const BLOCK_ROWS: usize = 16;

/// A signal this small beside its terms is zero but for float32 rounding.
pub const TIE: f64 = 1.0 / (1 << 21) as f64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Labels {
    /// P(Y = 1 | X) = sigmoid(signal).
    Logistic,
    /// Y = sign(signal).
    Sign,
}

impl Labels {
    /// E[Y | signal].
    pub fn mean(self, signal: f64) -> f64 {
        match self {
            Self::Logistic => 2.0 * logistic::sigmoid(signal) - 1.0,
            Self::Sign => signal.signum(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    pub n: usize,
    pub d: usize,
    pub signal: Polynomial,
    pub labels: Labels,
    pub seed: u64,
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

    /// The rows of the data set at `address`, from `first_row` on, which must start a block.
    pub fn draw(&self, address: Address, first_row: usize) -> Draw<'_> {
        let block = (first_row / BLOCK_ROWS) as u64;
        Draw {
            source: self,
            tie_column: self.tie_column(),
            features: address.open(Purpose::Features, block * self.d as u64),
            labels: address.open(Purpose::Labels, block),
            flips: address.open(Purpose::Flips, block),
            columns: vec![[0.0; BLOCK_ROWS]; self.d],
        }
    }

    /// Whether float32 rounding of the signal or of the label's draw could change this row's clean label.
    pub fn is_borderline(&self, address: Address, row: usize) -> bool {
        let mut draw = self.draw(address, row);
        let (block, row) = (draw.next_block(), row % BLOCK_ROWS);
        let slack = 1e-5 * block.sizes[row];
        match self.labels {
            Labels::Sign => block.signals[row].abs() <= slack,
            Labels::Logistic => {
                let chance = |shift: f64| logistic::sigmoid(block.signals[row] + shift);
                (chance(-slack) - 1e-6..chance(slack) + 1e-6).contains(&uniform(block.label_draws[row]))
            }
        }
    }
}

pub struct Draw<'a> {
    source: &'a Source,
    tie_column: usize,
    features: ChaCha8Rng,
    labels: ChaCha8Rng,
    flips: ChaCha8Rng,
    columns: Vec<[f32; BLOCK_ROWS]>,
}

pub struct Block<'a> {
    pub columns: &'a [[f32; BLOCK_ROWS]],
    pub clean: [bool; BLOCK_ROWS],
    pub flip_draws: [u32; BLOCK_ROWS],
    signals: [f64; BLOCK_ROWS],
    sizes: [f64; BLOCK_ROWS],
    label_draws: [u32; BLOCK_ROWS],
}

impl Draw<'_> {
    #[inline(always)]
    pub fn next_block(&mut self) -> Block<'_> {
        normal::fill(&mut self.features, self.columns.as_flattened_mut());
        let (mut label_draws, mut flip_draws) = ([0; BLOCK_ROWS], [0; BLOCK_ROWS]);
        self.labels.fill(&mut label_draws);
        self.flips.fill(&mut flip_draws);
        let (signals, sizes) = self.source.signal.evaluate(&self.columns);
        let clean = std::array::from_fn(|row| match self.source.labels {
            Labels::Logistic => uniform(label_draws[row]) < logistic::sigmoid(signals[row]),
            Labels::Sign if signals[row].abs() <= TIE * sizes[row] => self.columns[self.tie_column][row] > 0.0,
            Labels::Sign => signals[row] > 0.0,
        });
        Block { columns: &self.columns, clean, flip_draws, signals, sizes, label_draws }
    }
}

fn uniform(word: u32) -> f64 {
    (f64::from(word) + 0.5) / 2f64.powi(32)
}
