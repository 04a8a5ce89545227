//! An open GPU: runs commands and turns wgpu's failures into errors.

use std::cell::Cell;
use std::panic;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Once, OnceLock, Weak, mpsc};

use super::pipelines::Pipelines;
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
    pub(super) pipelines: Pipelines,
    pub(super) tables: Mutex<Vec<(Weak<Table>, Vec<wgpu::Buffer>)>>,
    pub(super) stopwatch: OnceLock<Stopwatch>,
    /// The bytes that have been written since the last submission.
    pub(super) staged: AtomicU64,
    failures: Arc<Failures>,
}

#[derive(Default)]
struct Failures {
    first: OnceLock<String>,
    /// Why a kernel did not compile. That can lose the device too, and is then the better reason to give.
    compiling: OnceLock<String>,
    lost: AtomicBool,
}

impl Gpu {
    pub fn open(adapter: Adapter, shaders: Shaders, units: Option<Units>) -> Result<Self> {
        let limits = adapter.handle.limits();
        if limits.max_compute_workgroup_storage_size < WORKGROUP_BYTES {
            return Err(Error::device(format!("{} has under 24 KiB of workgroup memory", adapter.name)));
        }
        let mut descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.handle.features()
                & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::PIPELINE_CACHE),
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
        let failures = Arc::new(Failures::default());
        let (on_error, on_loss) = (failures.clone(), failures.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.first.set(in_one_line(&error)))));
        device.set_device_lost_callback(move |_, _| {
            on_loss.lost.store(true, Ordering::Relaxed);
            on_loss.first.get_or_init(|| "the device was lost".into());
        });
        Ok(Self {
            pipelines: Pipelines::new(&device, &adapter),
            adapter,
            units,
            device,
            queue,
            shaders,
            tables: Mutex::default(),
            stopwatch: OnceLock::new(),
            staged: AtomicU64::new(0),
            failures,
        })
    }

    /// A fresh device on the same card.
    pub fn reopen(&self, units: Option<Units>) -> Result<Self> {
        let found = super::adapters().into_iter().find(|found| found.identity() == self.adapter.identity());
        let adapter =
            Adapter { limits: self.adapter.limits, ..found.ok_or_else(|| Error::device("its card is gone"))? };
        let reopened = Self::open(adapter, self.shaders.clone(), units)?;
        self.stopwatch.get().map_or(Ok(()), |_| reopened.start_profile()).map(|()| reopened)
    }

    pub fn layout(&self, problem: &Problem) -> Layout {
        Layout::new(problem, self.adapter.limits, self.units)
    }

    pub(super) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Sends off `encoder`'s commands, after all writes so far.
    pub(super) fn submit(&self, encoder: wgpu::CommandEncoder) -> Option<wgpu::SubmissionIndex> {
        self.staged.store(0, Ordering::Relaxed);
        self.queue.submit([encoder.finish()])
    }

    /// Runs `encoder`'s commands, then gives `read` these ranges of bytes, one after another, by way of `staging`.
    pub(super) fn read_after(
        &self,
        mut encoder: wgpu::CommandEncoder,
        sources: &[(&wgpu::Buffer, std::ops::Range<u64>)],
        staging: &wgpu::Buffer,
        read: impl FnOnce(&[u8]),
    ) -> Result<()> {
        let ((sender, mapped), mut size) = (mpsc::channel(), 0);
        for (source, range) in sources {
            encoder.copy_buffer_to_buffer(source, range.start, staging, size, range.end - range.start);
            size += range.end - range.start;
        }
        encoder.map_buffer_on_submit(staging, wgpu::MapMode::Read, ..size, move |result| drop(sender.send(result)));
        self.wait(self.submit(encoder))?;
        mapped.recv().map_err(Error::device)?.map_err(Error::device)?;
        read(&staging.get_mapped_range(..size).map_err(Error::device)?);
        staging.unmap();
        self.check()
    }

    /// Waiting for one submission alone lets other batches keep the device busy.
    pub(super) fn wait(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        self.check()?;
        // wgpu panics here when the device is lost.
        let poll = || self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        let Some(polled) = catch_quietly(poll) else {
            self.failures.lost.store(true, Ordering::Relaxed);
            return Err(Error::device("the device was lost"));
        };
        polled.map_err(Error::device)?;
        self.check()
    }

    /// Ends the device as a driver's reset would. Work on it then fails.
    #[cfg(feature = "internals")]
    pub fn lose(&self) {
        self.device.destroy();
    }

    /// Whether opening it again may help.
    pub fn is_lost(&self) -> bool {
        self.failures.lost.load(Ordering::Relaxed) && self.failures.compiling.get().is_none()
    }

    /// Fails if anything has gone wrong while kernels were compiled, or if the compiler has this `complaint`.
    pub(super) fn check_compiled(&self, complaint: Option<&String>) -> Result<()> {
        if let Some(reason) = complaint.or(self.failures.first.get()) {
            self.failures.compiling.get_or_init(|| format!("a kernel did not compile: {reason}"));
        }
        self.check()
    }

    /// Fails once anything has gone wrong. The device is not used after that.
    pub fn check(&self) -> Result<()> {
        self.failures
            .compiling
            .get()
            .or(self.failures.first.get())
            .map_or(Ok(()), |failure| Err(Error::device(failure)))
    }
}

fn in_one_line(error: &wgpu::Error) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What `work` returns, or `None` if it panics. Such a panic prints nothing, and all others print as they did.
fn catch_quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |report| {
            if !IS_QUIET.get() {
                print(report);
            }
        }));
    });
    IS_QUIET.set(true);
    let result = panic::catch_unwind(panic::AssertUnwindSafe(work));
    IS_QUIET.set(false);
    result.ok()
}
