//! The contract between the solver and a device.

use std::ops::Range;

use super::{Group, Problem};
use crate::Result;

/// What a backend does to a fit before it evaluates the fit again.
///
/// Each fit has a *base*, its last accepted point, and a search direction from there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Make the point the base, choose a direction, and take a step of this length.
    Begin { step: f32 },
    /// As `Begin`, after adding the move from the old base to L-BFGS's memory.
    Accept { step: f32 },
    /// Take another step from the same base in the same direction.
    Retry { step: f32 },
    /// Stay at the point, with any kink rounded over this width and no tilt.
    Evaluate { smoothing: f32 },
    /// Stay at the point, save a copy of it, and tilt the loss.
    SaveAndTilt { tilt: f32 },
    /// Go back to the saved copy, and tilt the loss.
    RestoreAndTilt { tilt: f32 },
}

/// What the solver asks of one fit in one round.
#[derive(Clone, Copy, Debug)]
pub struct StepRequest {
    /// The fit's place in the batch.
    pub slot: u32,
    pub action: Action,
    /// The steps accepted so far, this action included.
    pub moves: u32,
}

impl StepRequest {
    /// Evaluates every fit of `groups` where it is.
    pub fn evaluate_all(problem: &Problem, groups: &[Group], smoothing: f32) -> Vec<Self> {
        let slots =
            groups.iter().enumerate().flat_map(|(index, group)| (index * problem.group_size..).take(group.fits.len()));
        slots.map(|slot| Self { slot: slot as u32, action: Action::Evaluate { smoothing }, moves: 0 }).collect()
    }

    /// The length of the step, if the action takes one.
    pub fn step(&self) -> Option<f32> {
        match self.action {
            Action::Begin { step } | Action::Accept { step } | Action::Retry { step } => Some(step),
            _ => None,
        }
    }

    /// The same fit's next request.
    pub fn then(self, action: Action) -> Self {
        Self { action, moves: self.moves + u32::from(matches!(action, Action::Accept { .. })), ..self }
    }
}

/// What a round found at a fit's point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub objective: f64,
    /// The objective's derivative along the direction, at the base.
    pub base_slope: f64,
    /// The objective's derivative along the direction, at the point.
    pub slope: f64,
    pub gradient_max: f64,
    pub gradient_norm: f64,
    pub weight_norm: f64,
    pub least_margin: f64,
    /// Under a rounded kink: the mean distance by which the losses' tangents lie below the exact losses.
    pub gap: f64,
    /// Negative if the objective is unbounded below along the ray through the point. See `Totals::growth`.
    pub growth: f64,
}

/// A device that holds the data and vectors of one batch of groups. A fit's numbers depend only on its own group, never
/// on the batch.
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

    /// The copies that `Action::SaveAndTilt` made, as `[slot][column]`.
    fn saved(&mut self) -> Result<Vec<f64>>;

    /// The gradients last evaluated, as `[slot][column]`.
    fn gradients(&mut self) -> Result<Vec<f64>>;

    /// One group's matrix, as `[row][column]`, with the intercept's column.
    fn features(&mut self, group: usize) -> Result<Vec<f32>>;

    /// The labels of `groups`, as `[group][row]`. Bit `k` is set where fit `k` sees a positive.
    fn labels(&mut self, groups: Range<usize>) -> Result<Vec<u32>>;

    /// How many labels were flipped in drawing, by slot.
    fn flips(&mut self) -> Result<Vec<u32>>;
}
