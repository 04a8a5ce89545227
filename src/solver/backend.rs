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
    /// The group's place times the group size, plus the fit's number in the group.
    pub slot: u32,
    pub action: Action,
    /// The steps accepted so far, this action included.
    pub moves: u32,
}

impl StepRequest {
    /// Evaluates every fit of `groups`, which are in the first places, where it is.
    pub fn evaluate_all<'a>(
        problem: &Problem,
        groups: impl IntoIterator<Item = &'a Group>,
        smoothing: f32,
    ) -> Vec<Self> {
        let action = Action::Evaluate { smoothing };
        groups
            .into_iter()
            .enumerate()
            .flat_map(|(place, group)| Self::for_group(problem, place, group, action))
            .collect()
    }

    /// The first request of each fit of the group in `place`.
    pub fn for_group(
        problem: &Problem,
        place: usize,
        group: &Group,
        action: Action,
    ) -> impl Iterator<Item = Self> + use<> {
        let slots = (place * problem.group_size..).take(group.fits.len());
        slots.map(move |slot| Self { slot: slot as u32, action, moves: 0 })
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

/// A kind of vector that a backend keeps for each fit.
#[derive(Clone, Copy)]
pub enum Vectors {
    Points,
    /// The copies that `Action::SaveAndTilt` made.
    Saved,
    /// Those last evaluated.
    Gradients,
}

/// A device that holds the data and vectors of one batch of groups, each in a numbered *place*. A fit's numbers depend
/// only on its own group, never on its place or on the other groups.
pub trait Backend: Send {
    /// The number of places.
    fn capacity(&self) -> usize;

    /// The machine epsilon of its arithmetic.
    fn epsilon(&self) -> f64;

    /// What underflow may hide of a gradient entry, however small the objective.
    fn gradient_floor(&self) -> f64 {
        0.0
    }

    /// Draws or takes the data of each group into its place, and puts its points at their starts. Other places are left
    /// as they are. The places ascend, and all groups that are in use share one loss.
    fn place(&mut self, groups: &[(usize, &Group)]) -> Result<()>;

    /// Puts `groups` in the first places.
    fn load(&mut self, groups: &[Group]) -> Result<()> {
        self.place(&Vec::from_iter(groups.iter().enumerate()))
    }

    /// Carries out `requests`, which are sorted by slot, and replaces `reports` with one for each.
    fn round(&mut self, requests: &[StepRequest], reports: &mut Vec<Report>) -> Result<()>;

    /// Replaces `values` with the vectors of the fits in `places`, as `[slot][column]`.
    fn read(&mut self, vectors: Vectors, places: Range<usize>, values: &mut Vec<f64>) -> Result<()>;

    fn vectors(&mut self, vectors: Vectors, places: Range<usize>) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        self.read(vectors, places, &mut values).map(|()| values)
    }

    /// Moves the points, from those of `first_place` on.
    fn set_points(&mut self, first_place: usize, points: &[f64]) -> Result<()>;

    /// One group's matrix, as `[row][column]`, with the intercept's column.
    fn features(&mut self, place: usize) -> Result<Vec<f32>>;

    /// The labels in `places`, as `[place][row]`. Bit `k` is set where fit `k` sees a positive.
    fn labels(&mut self, places: Range<usize>) -> Result<Vec<u32>>;

    /// How many labels were flipped in drawing the groups in `places`, by slot.
    fn flips(&mut self, places: Range<usize>) -> Result<Vec<u32>>;
}
