//! An open GPU: compiles kernels, runs commands and turns wgpu's failures into errors.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak, mpsc};

use super::profile::Stopwatch;
use super::{Adapter, Layout, Shaders, Units};
use crate::data::Table;
use crate::solver::Problem;
use crate::{Error, Result};

/// The workgroup memory that the largest kernel needs.
const WORKGROUP_BYTES: u32 = 24 << 10;

pub struct Gpu {
    pub adapter: Adapter,
    /// The adapter's matrix units, if it was opened to use them.
    pub units: Option<Units>,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    pub(super) shaders: Shaders,
    pipelines: Mutex<HashMap<String, wgpu::ComputePipeline>>,
    pub(super) tables: Mutex<Vec<(Weak<Table>, Vec<wgpu::Buffer>)>>,
    pub(super) stopwatch: OnceLock<Stopwatch>,
    first_failure: Arc<OnceLock<String>>,
}

impl Gpu {
    pub fn open(adapter: Adapter, shaders: Shaders, units: Option<Units>) -> Result<Self> {
        let limits = adapter.handle.limits();
        if limits.max_compute_workgroup_storage_size < WORKGROUP_BYTES {
            return Err(Error::device(format!("{} has under 24 KiB of workgroup memory", adapter.name)));
        }
        let mut descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.handle.features() & wgpu::Features::TIMESTAMP_QUERY,
            required_limits: limits,
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        if units.is_some() {
            descriptor.required_features |= Units::FEATURES;
            // SAFETY: the matrix kernels load and store whole blocks, within buffers that are sized in blocks.
            descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
        }
        let (device, queue) = pollster::block_on(adapter.handle.request_device(&descriptor)).map_err(Error::device)?;
        let first_failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (first_failure.clone(), first_failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, message| drop(on_loss.set(format!("the device was lost: {message}"))));
        Ok(Self {
            adapter,
            units,
            device,
            queue,
            shaders,
            pipelines: Mutex::default(),
            tables: Mutex::default(),
            stopwatch: OnceLock::new(),
            first_failure,
        })
    }

    /// A fresh device on the same adapter.
    pub fn reopen(&self, units: Option<Units>) -> Result<Self> {
        let adapter = super::adapters()
            .into_iter()
            .find(|found| (&found.name, &found.api) == (&self.adapter.name, &self.adapter.api));
        let adapter = Adapter { binding_bytes: self.adapter.binding_bytes, ..adapter.ok_or(Error::NoAdapter)? };
        Self::open(adapter, self.shaders.clone(), units)
    }

    pub fn layout(&self, problem: &Problem) -> Layout {
        Layout::new(problem, self.adapter.binding_bytes, self.units)
    }

    /// Compiles `source`, once.
    pub(super) fn pipeline(&self, name: &str, source: &str) -> Result<wgpu::ComputePipeline> {
        let mut pipelines = self.pipelines.lock().expect("compiling does not panic");
        if let Some(pipeline) = pipelines.get(source) {
            return Ok(pipeline.clone());
        }
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: Some(name), source: wgpu::ShaderSource::Wgsl(source.into()) };
        // Loop bounding makes the kernels twenty times slower.
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: every loop in the shaders counts up to a bound that is fixed before it starts.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let messages = pollster::block_on(module.get_compilation_info()).messages;
        if let Some(error) = messages.iter().find(|message| message.message_type == wgpu::CompilationMessageType::Error)
        {
            return Err(Error::device(&error.message));
        }
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        self.check()?;
        Ok(pipelines.entry(source.into()).or_insert(pipeline).clone())
    }

    pub(super) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Runs `encoder`'s commands, then gives `read` the bytes `range` of `source`, by way of `staging`.
    pub(super) fn read_after(
        &self,
        mut encoder: wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        range: std::ops::Range<u64>,
        staging: &wgpu::Buffer,
        read: impl FnOnce(&[u8]),
    ) -> Result<()> {
        let size = range.end - range.start;
        let (sender, mapped) = mpsc::channel();
        encoder.copy_buffer_to_buffer(source, range.start, staging, 0, size);
        encoder.map_buffer_on_submit(staging, wgpu::MapMode::Read, ..size, move |result| drop(sender.send(result)));
        self.wait(self.queue.submit([encoder.finish()]))?;
        mapped.recv().map_err(Error::device)?.map_err(Error::device)?;
        read(&staging.get_mapped_range(..size).map_err(Error::device)?);
        staging.unmap();
        self.check()
    }

    /// Waiting for one submission alone lets other batches keep the device busy.
    pub(super) fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.check()?;
        // wgpu panics here when the device is lost.
        let poll =
            std::panic::AssertUnwindSafe(|| self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None }));
        std::panic::catch_unwind(poll).map_err(|_| Error::device("the device was lost"))?.map_err(Error::device)?;
        self.check()
    }

    /// Ends the device as a driver's reset would. Work on it then fails.
    #[cfg(feature = "internals")]
    pub fn lose(&self) {
        self.device.destroy();
    }

    pub(super) fn check(&self) -> Result<()> {
        self.first_failure.get().map_or(Ok(()), |failure| Err(Error::device(failure)))
    }
}
