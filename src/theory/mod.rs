//! What can be known without a test set, for X ~ N(0, I): risks of a scorer, and population minimisers.

mod half_planes;
mod logistic_risk;
mod plane;
mod quadrature;
mod risks;
mod roots;
mod sampled;
mod smoothing;

pub use logistic_risk::Minimum;
pub use risks::{Risks, Score};
