//! Minimises the objectives of a batch of fits at once.
//!
//! The backend keeps the vectors and evaluates one point per live fit in each round. Everything
//! that is decided, is decided here, once for all backends.
//!
//! Three questions end a fit, and each has a module that descent and Newton's method both ask: `convergence`,
//! `existence` and `unboundedness`. A fit that descent leaves in doubt goes to `finish`, in float64.

mod armijo;
pub(crate) mod backend;
pub(crate) mod batch;
mod convergence;
mod descents;
mod enclosure;
pub(crate) mod exact;
mod existence;
mod finish;
mod fit_state;
mod intercept_only;
pub(crate) mod problem;
mod settings;
mod solution;
mod unboundedness;

pub(crate) use backend::{Action, Backend, Report, StepRequest, Vectors};
pub(crate) use batch::{evaluate, solve};
pub(crate) use problem::{GROUP_LIMIT, Group, GroupData, Matrices, Problem};

pub use solution::Status;
pub(crate) use solution::{FitResult, Solution};

pub use settings::Method;
pub(crate) use settings::SolverSettings;
