//! Studies: plan batches of fits, run them on a backend, and summarise.

pub mod batch;
mod design;
pub mod fit;
pub mod reproduce;
mod spec;
mod stage;
pub mod sweep;
pub mod threshold;
pub mod verify;

pub use design::{Cell, Design, PlannedFit, Shape, Shard, TrialRange};
pub use spec::{DataSummary, FeatureKind, Kernel, Noise, Spec, Study, SweepData, Threshold};
pub use stage::{Lot, Metric, ScoredFit, ShapeSplit};
pub use sweep::Sweep;
