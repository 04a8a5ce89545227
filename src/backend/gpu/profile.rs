//! Times each kernel on the device's own clock.

use std::sync::Mutex;

use bytemuck::cast_slice;
use wgpu::{BufferUsages, QUERY_RESOLVE_BUFFER_ALIGNMENT, QUERY_SET_MAX_QUERIES, QuerySet};

use super::Gpu;
use crate::{Error, Result};

const PASSES_PER_SET: usize = QUERY_SET_MAX_QUERIES as usize / 2;
/// The most sets of timestamps, since Metal allows 32. Later passes are not timed.
const SETS: usize = 16;

pub(super) struct Stopwatch {
    sets: Vec<QuerySet>,
    /// The kernel of each pass.
    passes: Mutex<Vec<&'static str>>,
}

/// Where the device's time went, from the first pass to the last that was timed.
pub struct Profile {
    /// Each kernel's time, the longest first.
    pub kernels: Vec<KernelTime>,
    pub seconds: f64,
}

pub struct KernelTime {
    pub name: &'static str,
    pub passes: usize,
    pub seconds: f64,
}

impl Stopwatch {
    pub fn time(&self, kernel: &'static str) -> Option<wgpu::ComputePassTimestampWrites<'_>> {
        let mut passes = self.passes.lock().expect("no holder panics");
        let (query_set, index) =
            (self.sets.get(passes.len() / PASSES_PER_SET)?, (passes.len() % PASSES_PER_SET) as u32);
        passes.push(kernel);
        let [beginning_of_pass_write_index, end_of_pass_write_index] = [2 * index, 2 * index + 1].map(Some);
        Some(wgpu::ComputePassTimestampWrites { query_set, beginning_of_pass_write_index, end_of_pass_write_index })
    }
}

impl Gpu {
    /// Times the kernels from now on.
    pub fn start_profile(&self) -> Result<()> {
        if !self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            return Err(Error::input("profile", "true", format!("{} has no timestamps", self.adapter.name)));
        }
        let set =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: QUERY_SET_MAX_QUERIES };
        let sets = (0..SETS).map(|_| self.device.create_query_set(&set)).collect();
        self.stopwatch.get_or_init(|| Stopwatch { sets, passes: Mutex::default() });
        self.check()
    }

    /// The times so far, once all work has been submitted. `None` if no kernel was timed.
    pub fn profile(&self) -> Result<Option<Profile>> {
        let Some(stopwatch) = self.stopwatch.get() else { return Ok(None) };
        let (passes, mut ticks) = (stopwatch.passes.lock().map_err(Error::device)?, Vec::<[u64; 2]>::new());
        let bytes = (16 * PASSES_PER_SET as u64).next_multiple_of(QUERY_RESOLVE_BUFFER_ALIGNMENT);
        let resolved = self.buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC, bytes);
        let staging = self.buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST, bytes);
        for (set, passes) in stopwatch.sets.iter().zip(passes.chunks(PASSES_PER_SET)) {
            let mut encoder = self.encoder();
            encoder.resolve_query_set(set, 0..2 * passes.len() as u32, &resolved, 0);
            let take = |bytes: &[u8]| ticks.extend_from_slice(cast_slice(bytes));
            self.read_after(encoder, &[(&resolved, 0..16 * passes.len() as u64)], &staging, take)?;
        }
        let tick = 1e-9 * f64::from(self.queue.get_timestamp_period());
        Ok(Profile::new(ticks.into_iter().zip(passes.iter().copied()).collect(), tick))
    }
}

impl Profile {
    /// Sums the time between each pass's first and last tick. Where passes overlap, the time goes to the one that began
    /// first.
    fn new(mut passes: Vec<([u64; 2], &'static str)>, tick: f64) -> Option<Self> {
        passes.sort_unstable();
        let (mut kernels, first) = (Vec::<KernelTime>::new(), passes.first()?.0[0]);
        let mut reached = first;
        for ([begin, end], name) in passes {
            let seconds = tick * end.saturating_sub(begin.max(reached)) as f64;
            reached = reached.max(end);
            match kernels.iter_mut().find(|kernel| kernel.name == name) {
                Some(kernel) => (kernel.passes, kernel.seconds) = (kernel.passes + 1, kernel.seconds + seconds),
                None => kernels.push(KernelTime { name, passes: 1, seconds }),
            }
        }
        kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        Some(Self { kernels, seconds: tick * (reached - first) as f64 })
    }

    /// The seconds in which some kernel ran.
    pub fn busy_seconds(&self) -> f64 {
        self.kernels.iter().map(|kernel| kernel.seconds).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_count_once_and_gaps_are_idle() {
        let profile =
            Profile::new(vec![([130, 140], "step"), ([100, 104], "step"), ([102, 122], "fused")], 0.5).unwrap();
        assert_eq!((profile.seconds, profile.busy_seconds()), (20.0, 16.0));
        let kernels: Vec<_> =
            profile.kernels.iter().map(|kernel| (kernel.name, kernel.passes, kernel.seconds)).collect();
        assert_eq!(kernels, [("fused", 1, 9.0), ("step", 2, 7.0)]);
    }
}
