//! Where to compute.

use bytesize::ByteSize;

use super::one_of;
use crate::numeric::Interrupt;
use crate::runtime::{BackendChoice, Hardware, MatrixUnits};

#[derive(clap::Args)]
#[command(next_help_heading = "Hardware")]
pub struct HardwareOptions {
    /// `auto` takes a hardware GPU for a large job, else `cpu`. `reference` is float64 [default: auto; verify: gpu]
    #[arg(long, value_parser = one_of::<BackendChoice>())]
    backend: Option<BackendChoice>,
    /// A GPU, by its number in `flipfit devices` or part of its name
    #[arg(long)]
    device: Option<String>,
    /// When a sweep uses the GPU's matrix units; `auto` does for a large one [default: auto]
    #[arg(long, value_name = "WHEN", value_parser = one_of::<MatrixUnits>())]
    matrix_units: Option<MatrixUnits>,
    /// Memory for all batches in flight, such as 500MB or 4GiB [default: 8GiB on a graphics card, else 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// Host threads [default: one per core]
    #[arg(long)]
    threads: Option<usize>,
    #[arg(skip)]
    pub interrupt: Interrupt,
}

impl HardwareOptions {
    pub fn or_backend(&self, default: BackendChoice) -> Hardware {
        Hardware {
            backend: self.backend.unwrap_or(default),
            matrix_units: self.matrix_units.unwrap_or_default(),
            device: self.device.clone(),
            memory: self.memory.map(|size| size.as_u64()),
            threads: self.threads,
            shaders: None,
            interrupt: self.interrupt.clone(),
        }
    }

    pub(in crate::cli) fn limit_threads(&self) {
        self.or_backend(BackendChoice::Auto).limit_threads();
    }
}
