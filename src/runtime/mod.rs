//! Choosing a device, checking it, sizing batches to its memory, and scheduling them on threads.

mod cards;
pub mod check;
mod engine;
mod hardware;
mod memory;
mod notes;
mod plan;
mod pool;
mod trial;
mod worker;

pub use cards::claim_card;
pub use engine::Engine;
pub use hardware::{BackendChoice, Hardware, MatrixUnits};
pub use memory::available_memory;
pub use notes::Notes;
pub use plan::{Plan, cut_at_multiples};
pub use worker::Worker;
