//! What can be known without a test set: risks of a scorer, population minimisers and phase boundaries.

mod half_planes;
mod lines;
mod minimum;
mod normal_mixture;
pub mod phase;
mod plane;
mod points;
mod population;
mod risks;
mod sampled;
mod surrogate;
mod trapezoids;

pub use minimum::Minimum;
pub use normal_mixture::NormalMixture;
pub use points::Points;
pub use population::Population;
pub use risks::{CleanRisks, Risks};
