//! Choosing a device, sizing batches to its memory, and scheduling them on threads.

mod engine;
mod hardware;
mod memory;
mod pool;

pub use engine::{Engine, Plan};
pub use hardware::{BackendChoice, Hardware, MatrixUnits};
pub use memory::available_memory;
pub use pool::{Worker, cut_at_multiples};
