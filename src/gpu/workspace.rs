//! One batch on the GPU. Several of these, each on its own thread, keep the device busy.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice};

use super::buffers::{Buffers, REPORT_BYTES};
use super::kernels::{Kernel, Kernels};
use super::{Gpu, Layout};
use crate::solver::{Backend, Group, Order, Problem, Report};
use crate::{Error, Result};

/// `Report` in `report.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RawReport {
    objective: f32,
    base_slope: f32,
    slope: f32,
    gradient_max: f32,
    gradient_squared: f32,
    weight_squared: f32,
    least_margin: f32,
    round: u32,
}

pub struct Workspace {
    gpu: Arc<Gpu>,
    problem: Problem,
    layout: Layout,
    capacity: usize,
    buffers: Buffers,
    kernels: Kernels,
    groups: usize,
    round_number: u32,
}

impl Workspace {
    /// Room for `capacity` groups, or as many halvings of that as the device's free memory demands.
    /// `None` if there is no room for even one.
    pub fn new(gpu: &Arc<Gpu>, problem: &Problem, layout: &Layout, capacity: usize) -> Result<Option<Self>> {
        let mut capacities = std::iter::successors(Some(capacity), |&capacity| (capacity > 1).then_some(capacity / 2));
        let room = capacities.find_map(|capacity| Some((capacity, Buffers::new(gpu, problem, layout, capacity)?)));
        let Some((capacity, buffers)) = room else { return Ok(None) };
        let kernels = Kernels::new(gpu, problem, layout, &buffers)?;
        let (gpu, problem, layout) = (gpu.clone(), problem.clone(), layout.clone());
        Ok(Some(Self { gpu, problem, layout, capacity, buffers, kernels, groups: 0, round_number: 0 }))
    }

    /// `Round` in `common.wgsl`.
    fn pack(&self, orders: &[Order]) -> (usize, Vec<[u32; 2]>) {
        let (size, memory) = (self.problem.group_size as u32, self.problem.settings.method.memory().max(1) as u32);
        let mut entries = Vec::with_capacity(2 + self.groups + orders.len());
        entries.extend([[self.round_number, 0], [orders.len() as u32, 0]]);
        for orders in orders.chunk_by(|a, b| a.slot / size == b.slot / size) {
            entries.push([orders[0].slot / size, orders.iter().map(|order| 1 << (order.slot % size)).sum()]);
        }
        let live_groups = entries.len() - 2;
        entries[0][1] = live_groups as u32;
        entries.extend(orders.iter().map(|order| {
            // The kernel needs only the place in the ring of past moves, and whether it is full.
            let moves = order.moves.min(memory + order.moves % memory);
            [(order.slot << 8) | (moves << 2) | order.verdict as u32, order.step.to_bits()]
        }));
        (live_groups, entries)
    }

    /// Encodes one slab's kernels after another, in submissions of their own so that each is short.
    fn dispatch_slabs(&self, encoder: &mut wgpu::CommandEncoder, slabs: &[Vec<Kernel>], groups: usize) {
        for (index, kernels) in slabs.iter().enumerate() {
            if index > 0 {
                self.gpu.queue.submit([std::mem::replace(encoder, self.gpu.encoder()).finish()]);
            }
            kernels.iter().for_each(|kernel| kernel.dispatch(encoder, groups));
        }
    }

    /// Hands `take` the rows `rows` of `buffer`, each of `row_len` values.
    fn download<T: Pod>(
        &self,
        buffer: &wgpu::Buffer,
        rows: Range<usize>,
        row_len: usize,
        mut take: impl FnMut(&[T]),
    ) -> Result<()> {
        let (row_bytes, staging) = (row_len * size_of::<T>(), &self.buffers.staging);
        let piece = staging.size() as usize / row_bytes;
        rows.clone().step_by(piece).try_for_each(|first| {
            let bytes = (first * row_bytes) as u64..(rows.end.min(first + piece) * row_bytes) as u64;
            let read = |bytes: &[u8]| cast_slice(bytes).chunks_exact(row_len).for_each(&mut take);
            self.gpu.read_after(self.gpu.encoder(), buffer, bytes, staging, read)
        })
    }

    fn vectors(&self, buffer: &wgpu::Buffer) -> Result<Vec<f64>> {
        let (slots, width) = (self.groups * self.problem.group_size, self.problem.width());
        let mut values = Vec::with_capacity(slots * width);
        self.download(buffer, 0..slots, 4 * self.layout.quads, |row: &[f32]| {
            values.extend(row[..width].iter().map(|&x| f64::from(x)))
        })?;
        Ok(values)
    }
}

impl Backend for Workspace {
    fn capacity(&self) -> usize {
        self.capacity
    }

    fn epsilon(&self) -> f64 {
        f32::EPSILON.into()
    }

    fn load(&mut self, groups: &[Group]) -> Result<()> {
        self.groups = groups.len();
        let addresses: Vec<_> = groups.iter().map(|group| [group.address.trial, group.address.rate]).collect();
        let mut fits = Vec::with_capacity(groups.len() * self.problem.group_size);
        for group in groups {
            let thresholds = group.flip_thresholds();
            let l2 = |member: usize| group.fits.get(member).map_or(0.0, |fit| fit.l2 as f32);
            fits.extend((0..self.problem.group_size).map(|member| [thresholds[member], l2(member).to_bits()]));
        }
        self.gpu.queue.write_buffer(&self.buffers.addresses, 0, cast_slice(&addresses));
        self.gpu.queue.write_buffer(&self.buffers.fits, 0, cast_slice(&fits));
        let mut encoder = self.gpu.encoder();
        encoder.clear_buffer(&self.buffers.points, 0, None);
        self.dispatch_slabs(&mut encoder, &self.kernels.draw, groups.len());
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.check()
    }

    fn round(&mut self, orders: &[Order], reports: &mut Vec<Report>) -> Result<()> {
        self.round_number = self.round_number.checked_add(1).unwrap_or(1);
        let (live_groups, entries) = self.pack(orders);
        self.gpu.queue.write_buffer(&self.buffers.round, 0, cast_slice(&entries));
        let teams = (orders.len() * self.layout.team).div_ceil(self.layout.team_threads());
        let mut encoder = self.gpu.encoder();
        self.kernels.step.dispatch(&mut encoder, teams);
        self.dispatch_slabs(&mut encoder, &self.kernels.evaluate, live_groups);
        self.kernels.report.dispatch(&mut encoder, teams);

        reports.clear();
        let bytes = 0..orders.len() as u64 * REPORT_BYTES;
        self.gpu.read_after(encoder, &self.buffers.reports, bytes, &self.buffers.staging, |bytes| {
            let complete = cast_slice::<u8, RawReport>(bytes).iter().filter(|raw| raw.round == self.round_number);
            reports.extend(complete.map(|raw| Report {
                objective: raw.objective.into(),
                base_slope: raw.base_slope.into(),
                slope: raw.slope.into(),
                gradient_max: raw.gradient_max.into(),
                gradient_norm: raw.gradient_squared.sqrt().into(),
                weight_norm: raw.weight_squared.sqrt().into(),
                least_margin: raw.least_margin.into(),
            }));
        })?;
        // Some drivers end a long kernel early and report success.
        if reports.len() == orders.len() { Ok(()) } else { Err(Error::device("a kernel did not cover all its rows")) }
    }

    fn points(&mut self) -> Result<Vec<f64>> {
        self.vectors(&self.buffers.points)
    }

    fn set_points(&mut self, points: &[f64]) -> Result<()> {
        let pitch = 4 * self.layout.quads;
        let padded = |point: &'_ [f64]| {
            point.iter().map(|&x| x as f32).chain(std::iter::repeat(0.0)).take(pitch).collect::<Vec<_>>()
        };
        let values: Vec<_> = points.chunks(self.problem.width()).flat_map(padded).collect();
        self.gpu.queue.write_buffer(&self.buffers.points, 0, cast_slice(&values));
        self.gpu.check()
    }

    fn gradients(&mut self) -> Result<Vec<f64>> {
        self.vectors(&self.buffers.gradients)
    }

    fn features(&mut self, group: usize) -> Result<Vec<f32>> {
        let width = self.problem.width();
        let mut features = Vec::with_capacity(self.problem.source.n * width);
        for slab in &self.buffers.slabs {
            let rows = group * slab.rows.len()..(group + 1) * slab.rows.len();
            self.download(&slab.features, rows, 4 * self.layout.quads, |row| {
                features.extend_from_slice(&row[..width])
            })?;
        }
        Ok(features)
    }

    fn labels(&mut self, groups: Range<usize>) -> Result<Vec<u32>> {
        let n = self.problem.source.n;
        let mut labels = vec![0; groups.len() * n];
        for slab in &self.buffers.slabs {
            let mut targets = labels.chunks_mut(n).flat_map(|labels| &mut labels[slab.rows.clone()]);
            let rows = groups.start * slab.rows.len()..groups.end * slab.rows.len();
            self.download(&slab.labels, rows, 1, |bits| *targets.next().expect("one place per row") = bits[0])?;
        }
        Ok(labels)
    }
}
