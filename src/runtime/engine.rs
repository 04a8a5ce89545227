//! Chooses the backend for a job, and sizes its batches.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use bytesize::ByteSize;

use super::hardware::MOST_THREADS;
use super::{BackendChoice, Hardware, MatrixUnits, available_memory, memory};
use crate::backend::cpu::Cpu;
use crate::backend::gpu::{self, Gpu, Shaders, Workspace};
use crate::error::require;
use crate::numeric::Interrupt;
use crate::objective::Loss;
use crate::solver::{Backend, Matrices, Problem, exact};
use crate::{Error, Result};

/// Multiplications per pass, for each core, below which `auto` stays on the CPU: it finishes while a GPU would start.
const WORK_FOR_A_GPU: f64 = 1e9;
/// Multiplications per pass below which `auto` leaves matrix units alone: they take a second or two to compile for and
/// to check.
const WORK_FOR_MATRIX_UNITS: f64 = 1e12;
/// Default memory for batches. A single trial may take more.
const ON_THE_HOST: u64 = 1 << 30;
const ON_A_CARD: u64 = 8 << 30;
/// The least and the most batches that are on a GPU at once. While some wait for the host, the others keep the device
/// busy.
const BATCHES_IN_FLIGHT: (usize, usize) = (3, 8);

pub struct Engine {
    backend: BackendChoice,
    gpu: RwLock<Option<Arc<Gpu>>>,
    memory: Option<u64>,
    host_memory: u64,
    threads: usize,
    pub interrupt: Interrupt,
    /// What the user should know of the choice of device.
    pub note: Option<String>,
}

/// How a job's groups are spread over workers and batches.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub workers: usize,
    /// Groups in one batch.
    pub capacity: usize,
}

impl Engine {
    /// Opens the backend for `problems`, which add up to `work`, and refuses any that do not fit in memory.
    pub fn open(hardware: &Hardware, problems: &[Problem], work: f64) -> Result<Self> {
        let on_gpu = |adapter| Self::on_gpu(hardware, adapter)?.holding(problems);
        let on_host = |backend| Self::new(hardware, backend, None)?.holding(problems);
        let wanted = hardware.device.as_deref();
        match (hardware.backend, wanted) {
            (BackendChoice::Gpu, _) | (BackendChoice::Auto, Some(_)) => on_gpu(gpu::choose(wanted)?),
            (backend, Some(wanted)) => Err(Error::input("device", wanted, format!("--backend {backend} uses no GPU"))),
            (BackendChoice::Auto, None) => {
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                let adapter = (work >= WORK_FOR_A_GPU * cores as f64).then(Self::automatic_adapter).flatten();
                adapter.and_then(|adapter| on_gpu(adapter).ok()).map_or_else(|| on_host(BackendChoice::Cpu), Ok)
            }
            (backend, None) => on_host(backend),
        }
    }

    /// The GPU that `auto` takes for a large job.
    pub fn automatic_adapter() -> Option<gpu::Adapter> {
        gpu::adapters().into_iter().find(gpu::Adapter::is_hardware)
    }

    pub fn on_gpu(hardware: &Hardware, adapter: gpu::Adapter) -> Result<Self> {
        let shaders = hardware.shaders.as_deref().map_or_else(|| Ok(Shaders::default()), Shaders::edited)?;
        Self::new(hardware, BackendChoice::Gpu, Some(Arc::new(Gpu::open(adapter, shaders, None)?)))
    }

    fn new(hardware: &Hardware, backend: BackendChoice, gpu: Option<Arc<Gpu>>) -> Result<Self> {
        let threads = hardware.threads.unwrap_or_else(rayon::current_num_threads);
        require(
            (1..=MOST_THREADS).contains(&threads),
            "threads",
            threads,
            format!("it must be from 1 to {MOST_THREADS}"),
        )?;
        let threads = if gpu.is_some() { threads.max(BATCHES_IN_FLIGHT.0) } else { threads };
        let (host_memory, interrupt) = (available_memory(), hardware.interrupt.clone());
        Ok(Self {
            backend,
            gpu: RwLock::new(gpu),
            memory: hardware.memory,
            host_memory,
            threads,
            interrupt,
            note: None,
        })
    }

    /// An engine on this GPU's matrix units, unchecked, if they take any of `problems`.
    /// It has a device of its own, so that a driver that fails on their kernels cannot spoil this one.
    pub fn on_matrix_units(&self, problems: &[Problem]) -> Result<Option<Self>> {
        let Some(gpu) = self.gpu() else { return Ok(None) };
        let units = gpu.adapter.units.filter(|units| problems.iter().any(|problem| units.blocks(problem).is_some()));
        let open = |_| {
            Self {
                gpu: RwLock::new(Some(gpu.reopen(units)?.into())),
                interrupt: self.interrupt.clone(),
                note: None,
                ..*self
            }
            .holding(problems)
        };
        units.map(open).transpose()
    }

    /// Moves to matrix units if they are wanted, and if their kernels compile and agree with the portable ones.
    pub fn fastest(self, wanted: MatrixUnits, problems: &[Problem], losses: &[Loss], work: f64) -> Self {
        if wanted == MatrixUnits::Never || (wanted == MatrixUnits::Auto && work < WORK_FOR_MATRIX_UNITS) {
            return self;
        }
        let reason = match self.on_checked_units(problems, losses) {
            Ok(Some(faster)) => return faster,
            Ok(None) if wanted == MatrixUnits::Auto => return self,
            Ok(None) => "this backend has none that take this sweep".into(),
            Err(error) => error.to_string(),
        };
        Self { note: Some(format!("matrix units are not used: {reason}")), ..self }
    }

    fn on_checked_units(&self, problems: &[Problem], losses: &[Loss]) -> Result<Option<Self>> {
        let (Some(faster), Some(portable)) = (self.on_matrix_units(problems)?, self.gpu()) else { return Ok(None) };
        let matrix = faster.gpu().expect("matrix units are a GPU's");
        // Kernels do not depend on the number of rows, so each width and group size is checked once.
        let taken = problems.iter().filter(|problem| matrix.layout(problem).blocks.is_some());
        let distinct: HashMap<_, _> = taken.map(|problem| ((problem.width, problem.group_size), problem)).collect();
        for problem in distinct.values() {
            losses.iter().try_for_each(|&loss| gpu::check_agreement([&matrix, &portable], problem, loss))?;
        }
        Ok(Some(faster))
    }

    pub fn backend(&self) -> BackendChoice {
        self.backend
    }

    pub fn gpu(&self) -> Option<Arc<Gpu>> {
        self.gpu.read().expect("no holder panics").clone()
    }

    /// Replaces a GPU that was lost.
    pub fn reopen(&self) -> Result<()> {
        let reopened = self.gpu().map(|gpu| gpu.reopen(gpu.units).map(Arc::new)).transpose()?;
        *self.gpu.write().expect("no holder panics") = reopened;
        Ok(())
    }

    /// The backend, with the GPU's name if it is one.
    pub fn describe(&self) -> String {
        self.gpu().map_or(self.backend.to_string(), |gpu| {
            format!("gpu ({}{})", gpu.adapter.name, gpu.units.map_or("", |_| ", matrix units"))
        })
    }

    /// Bytes for one group: on the device, and on the host with room for any table and a float64 finish.
    fn needs(&self, problem: &Problem) -> (u64, u64) {
        let (bytes, in_host_memory) = match (self.gpu(), self.backend) {
            (Some(gpu), _) => {
                let layout = gpu.layout(problem);
                (layout.group_bytes() + layout.shared_bytes(), !gpu.adapter.has_own_memory())
            }
            (None, BackendChoice::Reference) => (Cpu::<f64>::bytes(problem), true),
            (None, _) => (Cpu::<f32>::bytes(problem), true),
        };
        let table = if problem.source().is_some() { 0 } else { 32 * problem.rows as u64 * problem.width as u64 };
        (bytes, exact::HostData::bytes(problem) + table + if in_host_memory { bytes } else { 0 })
    }

    fn holding(self, problems: &[Problem]) -> Result<Self> {
        for problem in problems {
            let (on_device, on_host) = self.needs(problem);
            if let Some(allowed) = self.memory.filter(|&allowed| allowed < on_device) {
                let reason = format!(
                    "one trial of {} rows and {} columns needs {}",
                    problem.rows,
                    problem.width,
                    ByteSize(on_device)
                );
                return Err(Error::input("memory", ByteSize(allowed), reason));
            }
            if on_host > self.host_memory {
                return Err(memory::beyond(
                    problem,
                    on_host,
                    format!("the {} that are free", ByteSize(self.host_memory)),
                ));
            }
        }
        // A card tells its free memory only by refusing an allocation.
        if let (Some(gpu), Some(largest)) = (self.gpu(), problems.iter().max_by_key(|problem| self.needs(problem))) {
            let beyond = || memory::beyond(largest, self.needs(largest).0, format!("{} can hold", gpu.adapter.name));
            self.workspace(largest, self.plan(largest, 1).capacity).map_err(|_| beyond())?;
        }
        Ok(self)
    }

    /// The workers and the batch size for a job of `groups` groups.
    pub fn plan(&self, problem: &Problem, groups: usize) -> Plan {
        let ((on_device, on_host), gpu) = (self.needs(problem), self.gpu());
        let on_a_card = gpu.as_ref().is_some_and(|gpu| gpu.adapter.has_own_memory());
        let budget = self.memory.unwrap_or(if on_a_card { ON_A_CARD } else { ON_THE_HOST });
        let budget = if on_a_card { budget } else { budget.min(self.host_memory / 2) }.max(on_device);
        let workers = self.threads.min((budget / on_device).min(self.host_memory / on_host) as usize).max(1);
        let Some(gpu) = gpu else { return Plan { workers, capacity: 1 } };
        // Given labels and tables wait on the host too, and their metrics keep every core busy.
        let (workers, share) = match problem.matrices {
            Matrices::Drawn(_) => (workers.min(BATCHES_IN_FLIGHT.1), budget),
            _ => (workers, budget.min(ON_THE_HOST).max(on_device)),
        };
        let capacity = gpu.layout(problem).capacity(share / workers as u64);
        Plan { workers, capacity: capacity.min(groups.div_ceil(workers)) }
    }

    /// Room for one batch. A GPU that is short of memory gives less than `capacity`.
    pub fn workspace(&self, problem: &Problem, capacity: usize) -> Result<Box<dyn Backend>> {
        Ok(match (self.gpu(), self.backend) {
            (Some(gpu), _) => {
                let layout = gpu.layout(problem);
                let workspace = (capacity > 0).then(|| Workspace::new(&gpu, problem, &layout, capacity)).flatten();
                Box::new(workspace.ok_or_else(|| Error::device("it has no room for one trial"))?)
            }
            (None, BackendChoice::Reference) => Cpu::<f64>::boxed(problem),
            (None, _) => Cpu::<f32>::boxed(problem),
        })
    }
}
