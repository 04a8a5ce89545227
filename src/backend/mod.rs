//! The implementations of `solver::Backend`.

pub mod cpu;
pub mod gpu;
