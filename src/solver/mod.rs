//! Minimises mean(log(1 + exp(-y x.w))) + l2 / 2 |w|^2 for a batch of fits at once
//! (Lee and Barber, equation 2, with an optional penalty that spares the intercept).
//!
//! The backend keeps the vectors and evaluates one point per live fit in each round. Everything
//! that is decided, is decided here, once for all backends.

mod armijo;
mod backend;
mod batch;
pub mod newton;
mod stopping;

pub use backend::{Backend, Fit, GROUP_LIMIT, Group, Order, Problem, Report, Verdict};
pub use batch::{Outcome, Solution, solve};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    Lbfgs,
    Gd,
}

impl Method {
    /// How many past steps shape the direction. With none it is the plain gradient's.
    pub fn memory(self) -> usize {
        match self {
            Self::Lbfgs => 5,
            Self::Gd => 0,
        }
    }
}

/// How a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Converged,
    /// Some scorer puts every row on its own side at no cost, so there is no minimiser.
    Separable,
    /// Some scorer separates some rows and gives the rest a zero margin, so there is no minimiser.
    QuasiSeparable,
    /// The objective has no lower bound.
    Unbounded,
    /// Neither descent nor Newton's method settled it.
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub method: Method,
    /// The largest gradient entry of a converged fit.
    pub tol: f64,
    /// Rounds of descent after which Newton's method takes a fit over.
    pub max_rounds: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { method: Method::Lbfgs, tol: 1e-5, max_rounds: 1000 }
    }
}
