//! What solving gives back.

use crate::options::named;

named!(
    "snake_case",
    /// How a fit ended.
    #[derive(strum::EnumCount)]
    pub enum Status {
        /// It reached a minimiser, or a local one if the objective is not convex.
        Converged,
        /// Some scorer gives every row a positive margin, so the loss tends to zero along it and has no minimiser.
        Separable,
        /// Some scorer gives some rows a positive margin and all others a zero one, so there is no minimiser.
        QuasiSeparable,
        /// The objective is unbounded below.
        Unbounded,
        /// Neither descent nor Newton's method settled it.
        Unfinished,
    }
);

/// All that is known of a fit but its weights.
#[derive(Clone, Copy, Debug)]
pub struct FitResult {
    pub status: Status,
    /// The minimum, or the infimum where there is no minimiser.
    pub objective: f64,
    pub rounds: u32,
    /// Whether descent ended without meeting any of its rules.
    pub stalled: bool,
    /// Whether Newton's method took the fit over, in float64.
    pub finished_in_float64: bool,
    /// The objective reached zero, and every longer vector does as well.
    pub costless: bool,
    /// There is no unique minimiser, and the weights are those that `exact::tie_break` defines.
    pub tie_broken: bool,
    /// The loss is linear and has no penalty, and the weights are the direction in which it falls fastest.
    pub is_direction: bool,
}

impl FitResult {
    pub fn new(status: Status, objective: f64, rounds: u32) -> Self {
        Self {
            status,
            objective,
            rounds,
            stalled: false,
            finished_in_float64: false,
            costless: false,
            tie_broken: false,
            is_direction: false,
        }
    }

    /// Whether the objective has a minimiser that means something. A costless fit has a whole cone of them.
    pub fn has_minimiser(&self) -> bool {
        self.status == Status::Converged && !self.costless
    }

    /// Among starts: proof that there is no lower bound wins, then the lowest that settled, then the lowest of the
    /// rest.
    pub fn beats(&self, other: &Self) -> bool {
        let rank =
            |result: &Self| (result.status != Status::Unbounded, result.status == Status::Unfinished, result.objective);
        rank(self) < rank(other)
    }
}

/// The fits of one group.
pub struct Solution<'a> {
    /// The group's number among those that were solved together.
    pub number: usize,
    pub results: Vec<FitResult>,
    /// `[member][column]`.
    pub weights: &'a [f64],
    /// For drawn rows: how many labels each fit saw flipped.
    pub flips: &'a [u32],
}

impl Solution<'_> {
    /// The result and weights of each fit.
    pub fn fits(&self) -> impl Iterator<Item = (FitResult, &[f64])> {
        self.results.iter().copied().zip(self.weights.chunks(self.weights.len() / self.results.len()))
    }
}
