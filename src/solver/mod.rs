//! Minimises mean(weight * (own * loss(y x.w) + mirrored * loss(-y x.w))) + l2 / 2 |w|^2 for a batch of fits at once.
//! With own = 1 and mirrored = 0 that is equation 2 of Lee and Barber. The penalty spares the intercept.
//!
//! The backend keeps the vectors and evaluates one point per live fit in each round. Everything
//! that is decided, is decided here, once for all backends.
//!
//! Three questions end a fit, and each has a module that descent and Newton's method both ask: `convergence`,
//! `existence` and `unboundedness`. A fit that descent leaves in doubt goes to `finish`, in float64.

mod armijo;
mod backend;
mod batch;
mod convergence;
mod enclosure;
pub mod exact;
mod existence;
mod finish;
mod fit_state;
mod intercept_only;
mod problem;
mod solution;
mod unboundedness;

pub use backend::{Action, Backend, Report, StepRequest};
pub use batch::{set_starts, solve};
pub use problem::{GROUP_LIMIT, Group, GroupData, Matrices, Problem};
use serde::{Deserialize, Serialize};
pub use solution::{FitResult, Solution};

use crate::options::named;

named!(
    "snake_case",
    pub enum Method {
        Lbfgs,
        Gd,
    }
);

impl Method {
    /// How many past steps shape the direction. With none it is the plain gradient's.
    pub fn memory(self) -> usize {
        match self {
            Self::Lbfgs => 5,
            Self::Gd => 0,
        }
    }
}

named!(
    "snake_case",
    /// How a fit ended.
    #[derive(strum::EnumCount)]
    pub enum Status {
        Converged,
        /// Some scorer puts every row on its own side, and the loss falls for ever along it.
        Separable,
        /// Some scorer does so for some rows, and gives all others a zero margin.
        QuasiSeparable,
        /// The objective has no lower bound.
        Unbounded,
        /// Neither descent nor Newton's method settled it.
        Unfinished,
    }
);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SolverSettings {
    pub method: Method,
    /// The largest gradient entry of a converged fit.
    pub tol: f64,
    /// Rounds of descent after which Newton's method takes a fit over.
    pub max_rounds: u32,
}

impl Default for SolverSettings {
    fn default() -> Self {
        Self { method: Method::Lbfgs, tol: 1e-5, max_rounds: 1000 }
    }
}
