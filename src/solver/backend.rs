//! The contract between the solver and a device.

use std::ops::Range;

use super::{Group, Problem};
use crate::Result;

/// What to do with a fit's point before it is evaluated again. `shaders/team.wgsl` numbers them alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Make it the base, choose a direction, and step.
    Begin,
    /// As `Begin`, after remembering the move from the last base.
    Accept,
    /// Step again from the same base in the same direction.
    Retry,
    /// Leave it where it is, and set the loss's knob.
    Stay,
    /// As `Stay`, and put a copy of it aside.
    Keep,
    /// As `Stay`, after going back to that copy.
    Restore,
}

#[derive(Clone, Copy, Debug)]
pub struct StepRequest {
    pub slot: u32,
    pub action: Action,
    /// Steps accepted so far, this action included.
    pub moves: u32,
    /// The step's length, or the knob's new value.
    pub amount: f32,
}

impl StepRequest {
    /// Evaluates every fit of `groups` where it is.
    pub fn stay_all(problem: &Problem, groups: &[Group], knob: f32) -> Vec<Self> {
        let slots =
            groups.iter().enumerate().flat_map(|(index, group)| (index * problem.group_size..).take(group.fits.len()));
        slots.map(|slot| Self { slot: slot as u32, action: Action::Stay, moves: 0, amount: knob }).collect()
    }

    pub fn steps(&self) -> bool {
        matches!(self.action, Action::Begin | Action::Accept | Action::Retry)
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
    /// The mean gap under a rounded corner.
    pub gap: f64,
    /// Negative if the objective falls for ever along the point. See `Totals::growth`.
    pub growth: f64,
}

/// One batch's room on a device. A fit's numbers depend only on its own group, never on the batch.
pub trait Backend: Send {
    /// The most groups that `load` takes.
    fn capacity(&self) -> usize;

    /// The machine epsilon of its arithmetic.
    fn epsilon(&self) -> f64;

    /// What underflow may hide of a gradient entry, however small the objective.
    fn gradient_floor(&self) -> f64 {
        0.0
    }

    /// Draws or takes the data of `groups`, which share one loss, and puts every point at zero.
    fn load(&mut self, groups: &[Group]) -> Result<()>;

    /// Carries out `requests`, which are sorted by slot, and replaces `reports` with one for each.
    fn round(&mut self, requests: &[StepRequest], reports: &mut Vec<Report>) -> Result<()>;

    /// The points, as `[slot][column]`.
    fn points(&mut self) -> Result<Vec<f64>>;

    fn set_points(&mut self, points: &[f64]) -> Result<()>;

    /// The copies that `Action::Keep` made, in the same form.
    fn kept(&mut self) -> Result<Vec<f64>>;

    /// The gradients last evaluated, in the same form.
    fn gradients(&mut self) -> Result<Vec<f64>>;

    /// One group's matrix, as `[row][column]`, with the intercept's column.
    fn features(&mut self, group: usize) -> Result<Vec<f32>>;

    /// The labels of `groups`, as `[group][row]`. Bit `k` is set where fit `k` sees a positive.
    fn labels(&mut self, groups: Range<usize>) -> Result<Vec<u32>>;

    /// How many labels it flipped while drawing, by slot.
    fn flips(&mut self) -> Result<Vec<u32>>;
}
