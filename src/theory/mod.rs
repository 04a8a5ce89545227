//! What can be known without a test set: risks of a scorer, population minimisers and phase boundaries.

mod half_planes;
mod lines;
mod logistic_risk;
mod minimum;
pub mod phase;
mod plane;
mod points;
mod risks;
mod sampled;
mod surrogate;
mod trapezoids;

pub use logistic_risk::regulariser;
pub use minimum::{Minimum, REPLICATES};
pub use points::Points;
pub use risks::{Risks, Score};
