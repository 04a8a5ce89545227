//! What users run: sweeps, threshold studies, verification, reproductions, single fits and batches.

mod batch;
pub mod design;
mod fit;
pub mod reproduce;
mod scenario;
pub mod spec;
pub mod sweep;
mod sweep_data;
pub mod threshold;
pub mod verify;

pub use batch::{Batch, BatchResult};
pub use design::{Design, Shard, TrialRange};
pub use fit::{Diagnosis, FittedModel};
pub use scenario::{GroupPlan, Scenario, ScoredFit};
pub use spec::{FitSpec, Noise, Spec, Study};
pub use sweep::Sweep;
pub use sweep_data::{DataSummary, SweepData};
