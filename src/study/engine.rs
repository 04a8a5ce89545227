//! Chooses the backend for a job, and sizes its batches.

use std::sync::Arc;

use bytesize::ByteSize;

use super::{BackendChoice, Hardware, memory};
use crate::cpu::Cpu;
use crate::error::require;
use crate::gpu::{self, Gpu, Layout, Shaders, Workspace};
use crate::solver::{Backend, Problem, newton};
use crate::{Error, Result};

/// Multiplications per pass below which `auto` stays on the CPU: two cores finish before a GPU has started.
const WORK_FOR_A_GPU: f64 = 1e9;
/// Default memory for batches. A single trial may take more.
const ON_THE_HOST: u64 = 1 << 30;
const ON_A_CARD: u64 = 8 << 30;
/// While some wait for the host, the others keep the device busy.
const BATCHES_IN_FLIGHT: (usize, usize) = (3, 8);

#[derive(Clone)]
enum Device {
    Cpu,
    Reference,
    Gpu(Arc<Gpu>),
}

#[derive(Clone)]
pub struct Engine {
    device: Device,
    memory: Option<u64>,
    host_memory: u64,
    threads: usize,
    pub(super) pool: Arc<rayon::ThreadPool>,
}

impl Engine {
    /// Opens the backend for `problems`, which add up to `work`, and refuses any that do not fit in memory.
    pub fn open(hardware: &Hardware, problems: &[Problem], work: f64) -> Result<Self> {
        let on_gpu = |adapter| Self::on_gpu(hardware, adapter)?.holding(problems);
        let on_host = |device| Self::new(hardware, device)?.holding(problems);
        let wanted = hardware.device.as_deref();
        match (hardware.backend, wanted) {
            (BackendChoice::Gpu, _) | (BackendChoice::Auto, Some(_)) => on_gpu(gpu::choose(wanted)?),
            (backend, Some(wanted)) => Err(Error::input("device", wanted, format!("--backend {backend} uses no GPU"))),
            (BackendChoice::Cpu, None) => on_host(Device::Cpu),
            (BackendChoice::Reference, None) => on_host(Device::Reference),
            (BackendChoice::Auto, None) => {
                let adapter = (work >= WORK_FOR_A_GPU).then(Self::automatic_adapter).flatten();
                adapter.and_then(|adapter| on_gpu(adapter).ok()).map_or_else(|| on_host(Device::Cpu), Ok)
            }
        }
    }

    /// The GPU that `auto` takes for a large job.
    pub fn automatic_adapter() -> Option<gpu::Adapter> {
        gpu::adapters().into_iter().find(gpu::Adapter::is_hardware)
    }

    pub fn on_gpu(hardware: &Hardware, adapter: gpu::Adapter) -> Result<Self> {
        let shaders = hardware.shaders.as_deref().map_or_else(|| Ok(Shaders::default()), Shaders::edited)?;
        Self::new(hardware, Device::Gpu(Arc::new(Gpu::open(adapter, shaders)?)))
    }

    fn new(hardware: &Hardware, device: Device) -> Result<Self> {
        let threads = hardware.threads.unwrap_or_else(rayon::current_num_threads);
        require((1..=1024).contains(&threads), "threads", threads, "it must be from 1 to 1024")?;
        let threads = if matches!(device, Device::Gpu(_)) { threads.max(BATCHES_IN_FLIGHT.0) } else { threads };
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|error| Error::input("threads", threads, error))?;
        Ok(Self {
            device,
            memory: hardware.memory,
            host_memory: memory::available_on_host(),
            threads,
            pool: Arc::new(pool),
        })
    }

    /// The float64 reference, on the same threads.
    pub fn reference(&self) -> Self {
        Self { device: Device::Reference, memory: None, ..self.clone() }
    }

    pub fn backend(&self) -> BackendChoice {
        match self.device {
            Device::Cpu => BackendChoice::Cpu,
            Device::Reference => BackendChoice::Reference,
            Device::Gpu(_) => BackendChoice::Gpu,
        }
    }

    /// The backend, with the GPU's name if it is one.
    pub fn describe(&self) -> String {
        match &self.device {
            Device::Gpu(gpu) => format!("gpu ({})", gpu.adapter.name),
            _ => self.backend().to_string(),
        }
    }

    /// Bytes for one group: on the device, and on the host with room for a float64 finish.
    fn needs(&self, problem: &Problem) -> (u64, u64) {
        let (bytes, shared) = match &self.device {
            Device::Cpu => (Cpu::<f32>::bytes(problem), true),
            Device::Reference => (Cpu::<f64>::bytes(problem), true),
            Device::Gpu(gpu) => {
                (Layout::new(problem, gpu.adapter.binding_bytes).group_bytes(), !gpu.adapter.has_own_memory())
            }
        };
        (bytes, newton::Objective::bytes(problem) + if shared { bytes } else { 0 })
    }

    pub fn holding(self, problems: &[Problem]) -> Result<Self> {
        for problem in problems {
            let (on_device, on_host) = self.needs(problem);
            if let Some(allowed) = self.memory.filter(|&allowed| allowed < on_device) {
                let (n, d) = (problem.source.n, problem.source.d);
                let reason = format!("one trial at --n {n} --d {d} needs {}", ByteSize(on_device));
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
        if let (Device::Gpu(_), Some(largest)) =
            (&self.device, problems.iter().max_by_key(|problem| self.needs(problem)))
        {
            self.workspaces(largest, 1)?;
        }
        Ok(self)
    }

    /// One backend for each batch in flight, for a job of `groups` groups.
    pub fn workspaces(&self, problem: &Problem, groups: usize) -> Result<Vec<Box<dyn Backend>>> {
        let (on_device, on_host) = self.needs(problem);
        let on_a_card = matches!(&self.device, Device::Gpu(gpu) if gpu.adapter.has_own_memory());
        let budget = self.memory.unwrap_or(if on_a_card { ON_A_CARD } else { ON_THE_HOST });
        let budget = if on_a_card { budget } else { budget.min(self.host_memory / 2) }.max(on_device);
        let count = self.threads.min(groups).min((budget / on_device).min(self.host_memory / on_host) as usize).max(1);
        let gpu = match &self.device {
            Device::Cpu => return Ok((0..count).map(|_| Box::new(Cpu::<f32>::new(problem)) as _).collect()),
            Device::Reference => return Ok((0..count).map(|_| Box::new(Cpu::<f64>::new(problem)) as _).collect()),
            Device::Gpu(gpu) => gpu,
        };
        let (count, layout) = (count.min(BATCHES_IN_FLIGHT.1), Layout::new(problem, gpu.adapter.binding_bytes));
        let capacity = layout.capacity(budget / count as u64).min(groups.div_ceil(count));
        let open = |_| Workspace::new(gpu, problem, &layout, capacity).transpose();
        let workspaces =
            (0..if capacity > 0 { count } else { 0 }).map_while(open).map(|workspace| Ok(Box::new(workspace?) as _));
        match workspaces.collect::<Result<Vec<_>>>()? {
            none if none.is_empty() => {
                Err(memory::beyond(problem, on_device, format!("{} can hold", gpu.adapter.name)))
            }
            workspaces => Ok(workspaces),
        }
    }
}
