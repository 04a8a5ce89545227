//! Studies: plan batches of fits, run them on a backend, and summarise.

pub mod axis;
pub mod batch;
mod design;
mod engine;
pub mod fit;
pub mod kernel;
mod memory;
mod objective;
mod pool;
pub mod ranking;
pub mod reproduce;
mod spec;
mod stage;
mod statistics;
pub mod sweep;
pub mod threshold;
pub mod verify;

pub use design::{Cell, Design, Member, Shape, Shard, Share};
pub use engine::Engine;
pub use memory::available_on_host as available_memory;
pub use objective::{ClassWeights, Estimator};
pub use spec::{BackendChoice, Cut, Data, DataNote, FeatureKind, Hardware, Kernel, MatrixUnits, Noise, Spec, Study};
pub use stage::{Lot, Metric, Record, Stage};
pub use sweep::Sweep;
