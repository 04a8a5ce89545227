//! A GPU batch solver for classification under label noise.
//!
//! ```
//! use flipfit::{Hardware, Spec, Sweep};
//!
//! let spec = Spec { n: vec![400], rho: vec![0.0, 0.04], trials: 100, ..Spec::default() };
//! let rows = Sweep::new(&spec, &Hardware::default())?.run(&mut |_done| ())?.rows();
//! assert!(rows[1].risk < rows[0].risk, "a little noise helps at this size");
//! # Ok::<(), flipfit::Error>(())
//! ```

pub mod cli;
pub mod cpu;
mod error;
pub mod gpu;
pub mod io;
pub mod model;
pub mod solver;
pub mod study;
pub mod theory;

pub use error::{Error, Result};
pub use study::batch::Batch;
pub use study::fit::FitSpec;
pub use study::{BackendChoice, Hardware, Spec, Sweep};
