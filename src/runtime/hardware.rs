//! Where to compute.

use std::path::PathBuf;

use crate::numeric::Interrupt;
use crate::numeric::parallel::Limit;
use crate::options::named;

pub(super) const MOST_THREADS: usize = 1024;

named!(
    "snake_case",
    #[derive(Default)]
    pub enum BackendChoice {
        /// A hardware GPU if there is one and the job repays its start, else `Cpu`.
        #[default]
        Auto,
        Gpu,
        Cpu,
        /// The CPU in float64.
        Reference,
    }
);

named!(
    "snake_case",
    /// When a sweep uses a GPU's matrix units, provided that they take its problems and pass their check.
    #[derive(Default)]
    pub enum MatrixUnits {
        /// If the job repays compiling for them.
        #[default]
        Auto,
        Always,
        Never,
    }
);

#[derive(Clone, Debug, Default)]
pub struct Hardware {
    pub backend: BackendChoice,
    pub matrix_units: MatrixUnits,
    /// An adapter's number or part of its name.
    pub device: Option<String>,
    /// Bytes for all batches in flight.
    pub memory: Option<u64>,
    pub threads: Option<usize>,
    /// A folder of edited shaders to use instead of the built-in ones.
    pub shaders: Option<PathBuf>,
    /// Raise it from any thread to end the job.
    pub interrupt: Interrupt,
}

impl Hardware {
    /// Makes `threads` hold for all work that the calling thread starts, the pieces of one large matrix included.
    pub fn limit_threads(&self) {
        Limit::new(self.threads.filter(|threads| (1..=MOST_THREADS).contains(threads))).impose();
    }
}
