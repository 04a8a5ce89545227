pub mod cpu;
mod error;
pub mod model;
pub mod solver;

pub use error::{Error, Result};
