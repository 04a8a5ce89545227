//! Where to compute.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Notes;
use crate::numeric::Interrupt;
use crate::numeric::parallel::Limit;
use crate::options::{OptionValue, Parsed, Value, named, options};

pub(super) const MOST_THREADS: usize = 1024;

named!(
    "snake_case",
    /// What evaluates the losses.
    #[derive(Default)]
    pub enum BackendChoice {
        /// A GPU if there is one and the job repays its start, else `Cpu`. If the GPU fails, the job goes on with `Cpu`.
        #[default]
        Auto,
        /// A GPU, in float32.
        Gpu,
        /// The CPU, in float32.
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
        /// Whatever the size of the job.
        Always,
        /// The portable kernels do all the work.
        Never,
    }
);

options! {
    /// Where to compute. Results depend on it only through rounding.
    #[derive(Clone, Debug, Serialize, Deserialize)]
    pub struct Hardware {
        "Hardware" {
            /// `auto` takes a hardware GPU for a large job, else `cpu`. `reference` is float64 [default: auto; verify:
            /// gpu]
            backend: BackendChoice;
            /// A GPU, by its number in `flipfit devices`, its bus id or part of its name; several, as 0,2; or all
            device: Option<String>, "DEVICE", devices;
            /// When a sweep uses the GPU's matrix units; `auto` does for a large one [default: auto]
            matrix_units: MatrixUnits, "WHEN";
            /// Memory for the batches on each device, such as 500MB or 4GiB [default: up to half of a graphics card's,
            /// else 1GiB]
            memory: Option<u64>, "SIZE", crate::options::byte_size;
            /// Host threads [default: one per core]
            threads: Option<usize>;
        }
        besides {
            /// A folder of edited shaders to use instead of the built-in ones.
            shaders: Option<PathBuf>;
            /// Raise it from any thread to end the job.
            #[serde(skip)]
            interrupt: Interrupt;
            /// What the job has to say of its hardware.
            #[serde(skip)]
            notes: Notes;
        }
    }
}

/// Python may give several as a list.
fn devices(value: &Value) -> Parsed<Option<String>> {
    let Value::List(items) = value else { return String::read(value).map(Some) };
    Ok(Some(items.iter().map(String::read).collect::<Parsed<Vec<_>>>()?.join(",")))
}

impl Hardware {
    /// Makes `threads` hold for all work that the calling thread starts, the pieces of one large matrix included.
    pub fn limit_threads(&self) {
        Limit::new(self.threads.filter(|threads| (1..=MOST_THREADS).contains(threads))).impose();
    }
}
