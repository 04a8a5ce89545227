//! Studies: plan batches of fits, run them on a backend, and summarise.

pub mod axis;
mod design;
mod engine;
mod memory;
mod pool;
mod spec;
mod statistics;
pub mod sweep;
pub mod verify;

pub use design::Design;
pub use engine::Engine;
pub use spec::{BackendChoice, Hardware, Spec};
pub use sweep::Sweep;
