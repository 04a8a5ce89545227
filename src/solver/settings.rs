//! The choices that users make for the solver.

use crate::options::named;

named!(
    "snake_case",
    /// How descent chooses its direction.
    pub enum Method {
        /// Limited-memory BFGS.
        Lbfgs,
        /// Gradient descent.
        Gd,
    }
);

impl Method {
    /// How many past steps shape the direction. With none it is the plain gradient's.
    pub(crate) fn memory(self) -> usize {
        match self {
            Self::Lbfgs => 5,
            Self::Gd => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SolverSettings {
    pub method: Method,
    /// The largest gradient entry of a converged fit.
    pub tol: f64,
    /// Rounds of descent after which Newton's method takes a fit over.
    pub max_rounds: u32,
}
