//! A GPU batch solver for classification under label noise.
//!
//! | To | Use |
//! |---|---|
//! | Run a Monte Carlo sweep or a threshold study | [`Sweep`], with a [`Spec`] |
//! | Fit many label vectors to your own matrices | [`Batch`], with a [`FitSpec`] |
//! | Fit one model exactly | [`FitSpec::run`], on a [`Dataset`] |
//!
//! ```
//! use flipfit::{Hardware, Spec, Sweep};
//!
//! let spec = Spec { n: vec![400], rho: vec![0.0, 0.04], trials: 100, ..Spec::default() };
//! let rows = Sweep::new(&spec, &Hardware::default())?.run(&mut |_done| ())?.rows();
//! assert!(rows[1].risk < rows[0].risk, "a little noise helps at this size");
//! # Ok::<(), flipfit::Error>(())
//! ```
//!
//! The feature `cli`, which is on by default, adds the command line, with its files and plots.

#![cfg_attr(not(feature = "internals"), deny(missing_docs))]
// Some of the library is there only for the commands.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, unused_macros))]

mod backend;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "commands")]
#[doc(hidden)]
pub mod command;
mod data;
mod error;
mod estimate;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
#[cfg(feature = "commands")]
#[allow(missing_docs)]
mod io;
mod numeric;
mod objective;
mod options;
mod runtime;
pub mod solver;
mod statistics;
mod study;
mod theory;

pub use data::{Dataset, FeatureKind, Labels, Scale};
pub use error::{Error, Result};
pub use estimate::{Kernel, KernelScorer, Scorer};
pub use numeric::Interrupt;
pub use objective::{ClassWeights, Estimator, Loss};
pub use runtime::{BackendChoice, Hardware, MatrixUnits, Notes};
pub use statistics::{Ranking, Threshold};
pub use study::sweep::{PairedDifference, SweepResult, SweepRow};
pub use study::threshold::{ExistenceBoundary, Exponents, ThresholdRow};
pub use study::{
    Batch, BatchResult, DataSummary, Diagnosis, FitSpec, FittedModel, Noise, Spec, Study, Sweep, SweepData,
};
