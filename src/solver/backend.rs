//! The contract between the solver and a device.

use std::ops::Range;

use super::Settings;
use crate::Result;
use crate::model::stream::Address;
use crate::model::{Source, noise};

/// A row's labels for a whole group fit in one `u32`.
pub const GROUP_LIMIT: usize = 32;

/// What all fits of a batch have in common.
#[derive(Clone, Debug)]
pub struct Problem {
    pub source: Source,
    pub intercept: bool,
    /// The most fits in one group. Fit `k` of group `g` has slot `g * group_size + k`.
    pub group_size: usize,
    pub settings: Settings,
}

impl Problem {
    /// The number of weights. The intercept is the last, on a column of ones.
    pub fn width(&self) -> usize {
        self.source.d + usize::from(self.intercept)
    }

    pub fn penalty(&self, fit: &Fit, column: usize) -> f64 {
        if column < self.source.d { fit.l2 } else { 0.0 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Fit {
    pub rho: f64,
    pub l2: f64,
}

/// Fits on one matrix, which makes evaluating them a matrix product.
#[derive(Clone, Copy, Debug)]
pub struct Group<'a> {
    pub address: Address,
    pub fits: &'a [Fit],
}

impl Group<'_> {
    pub fn flip_thresholds(&self) -> [u32; GROUP_LIMIT] {
        std::array::from_fn(|member| self.fits.get(member).map_or(0, |fit| noise::flip_threshold(fit.rho)))
    }
}

/// What to do with a fit's point before it is evaluated again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Leave it where it is.
    Stay,
    /// Make it the base, choose a direction, and step.
    Begin,
    /// As `Begin`, after remembering the move from the last base.
    Accept,
    /// Step again from the same base in the same direction.
    Retry,
}

#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub slot: u32,
    pub verdict: Verdict,
    /// Steps accepted so far, this verdict included.
    pub moves: u32,
    pub step: f32,
}

impl Order {
    /// Evaluates every fit of `groups` where it is.
    pub fn stay_all(problem: &Problem, groups: &[Group]) -> Vec<Self> {
        let slots =
            groups.iter().enumerate().flat_map(|(index, group)| (index * problem.group_size..).take(group.fits.len()));
        slots.map(|slot| Self { slot: slot as u32, verdict: Verdict::Stay, moves: 0, step: 0.0 }).collect()
    }
}

/// What a round found at a fit's point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub objective: f64,
    /// The objective's derivative along the direction, at the base.
    pub base_slope: f64,
    /// The same at the point.
    pub slope: f64,
    pub gradient_max: f64,
    pub gradient_norm: f64,
    pub weight_norm: f64,
    pub least_margin: f64,
}

/// One batch's room on a device. A fit's numbers depend only on its own group, never on the batch.
pub trait Backend: Send {
    /// The most groups that `load` takes.
    fn capacity(&self) -> usize;

    /// The machine epsilon of its arithmetic.
    fn epsilon(&self) -> f64;

    /// Draws the groups' data and puts every point at zero.
    fn load(&mut self, groups: &[Group]) -> Result<()>;

    /// Carries out `orders`, which are sorted by slot, and replaces `reports` with one for each.
    fn round(&mut self, orders: &[Order], reports: &mut Vec<Report>) -> Result<()>;

    /// The points, as `[slot][column]`.
    fn points(&mut self) -> Result<Vec<f64>>;

    fn set_points(&mut self, points: &[f64]) -> Result<()>;

    /// The gradients last evaluated, as `[slot][column]`.
    fn gradients(&mut self) -> Result<Vec<f64>>;

    /// One group's matrix, as `[row][column]`, with the intercept's column.
    fn features(&mut self, group: usize) -> Result<Vec<f32>>;

    /// The labels of `groups`, as `[group][row]`. Bit `k` is set where fit `k` sees a positive.
    fn labels(&mut self, groups: Range<usize>) -> Result<Vec<u32>>;
}
