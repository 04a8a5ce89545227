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

pub mod backend;
pub mod cli;
pub mod data;
mod error;
pub mod estimate;
pub mod io;
pub mod numeric;
pub mod objective;
pub mod options;
pub mod runtime;
pub mod solver;
pub mod statistics;
pub mod study;
pub mod theory;

pub use error::{Error, Result};
pub use runtime::{BackendChoice, Hardware};
pub use study::batch::Batch;
pub use study::fit::FitSpec;
pub use study::{Spec, Sweep};
