//! One batch on the GPU. Several of these, each on its own thread, keep the device busy.

mod uploads;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;

use super::buffers::{Buffers, Slab};
use super::kernels::{Kernel, Kernels};
use super::wire::{RawReport, pack_round, unpack_reports};
use super::{Gpu, Layout};
use crate::data::Table;
use crate::objective::Loss;
use crate::solver::{Backend, Group, Problem, Report, StepRequest, Vectors};
use crate::{Error, Result};

pub struct Workspace {
    gpu: Arc<Gpu>,
    problem: Problem,
    layout: Layout,
    capacity: usize,
    buffers: Buffers,
    kernels: HashMap<Loss, Kernels>,
    loss: Loss,
    /// The table that `kernels` are bound to, if groups share one.
    shared: Option<Arc<Table>>,
    /// The groups that have been placed, whose kernels wait to go with the next submission.
    arrivals: usize,
    /// By place: whether all its points are zero.
    at_zero: Vec<bool>,
    /// By slot: the flip counts, unless groups have been drawn since they were read.
    flips: Option<Vec<u32>>,
    round_number: u32,
    packed: Vec<[u32; 2]>,
}

impl Workspace {
    /// Room for `capacity` groups, or as many halvings of that as the device's free memory demands.
    /// `None` if there is no room for even one.
    pub fn new(gpu: &Arc<Gpu>, problem: &Problem, layout: &Layout, capacity: usize) -> Option<Self> {
        let mut capacities = std::iter::successors(Some(capacity), |&capacity| (capacity > 1).then_some(capacity / 2));
        let (capacity, buffers) =
            capacities.find_map(|capacity| Some((capacity, Buffers::new(gpu, problem, layout, capacity)?)))?;
        Some(Self {
            gpu: gpu.clone(),
            problem: problem.clone(),
            layout: layout.clone(),
            capacity,
            buffers,
            kernels: HashMap::new(),
            loss: Loss::Logistic,
            shared: None,
            arrivals: 0,
            at_zero: vec![false; capacity],
            flips: None,
            round_number: 0,
            packed: Vec::new(),
        })
    }

    /// An encoder that begins with the kernels of the groups that have just been placed.
    fn encoder(&mut self) -> wgpu::CommandEncoder {
        let (mut encoder, arrivals) = (self.gpu.encoder(), std::mem::take(&mut self.arrivals));
        if arrivals > 0 {
            let kernels = &self.kernels[&self.loss];
            kernels.arrive.dispatch(&self.gpu, &mut encoder, arrivals);
            self.dispatch_slabs(&mut encoder, &kernels.draw, arrivals);
        }
        encoder
    }

    /// Runs those kernels now, since something other than a round needs their work done.
    fn flush(&mut self) {
        if self.arrivals > 0 {
            let encoder = self.encoder();
            self.gpu.submit(encoder);
        }
    }

    /// Encodes one slab's kernels after another, in submissions of their own so that each is short.
    fn dispatch_slabs(&self, encoder: &mut wgpu::CommandEncoder, slabs: &[Vec<Kernel>], groups: usize) {
        for (index, kernels) in slabs.iter().enumerate() {
            if index > 0 {
                self.gpu.submit(std::mem::replace(encoder, self.gpu.encoder()));
            }
            kernels.iter().for_each(|kernel| kernel.dispatch(&self.gpu, encoder, groups));
        }
    }

    fn slots(&self, places: Range<usize>) -> Range<usize> {
        places.start * self.problem.group_size..places.end * self.problem.group_size
    }
}

impl Backend for Workspace {
    fn capacity(&self) -> usize {
        self.capacity
    }

    fn epsilon(&self) -> f64 {
        // Two f16 halves hold 21 or 22 bits. Beyond 4,096 columns the rounding in adding up their blocks is the larger.
        let on_units = 4.0 * (self.problem.width as f64 / 4096.0).sqrt().max(1.0);
        f64::from(f32::EPSILON) * if self.layout.blocks.is_some() { on_units } else { 1.0 }
    }

    fn gradient_floor(&self) -> f64 {
        if self.layout.blocks.is_some() { 1e-9 } else { 0.0 }
    }

    fn place(&mut self, groups: &[(usize, &Group)]) -> Result<()> {
        self.flush();
        self.prepare_for(groups[0].1)?;
        self.upload_fits(groups)?;
        groups.chunk_by(|a, b| a.0 + 1 == b.0).try_for_each(|neighbours| self.upload_data(neighbours))?;
        groups.iter().for_each(|&(place, group)| self.at_zero[place] = group.starts.is_none());
        (self.arrivals, self.flips) = (groups.len(), None);
        Ok(())
    }

    fn round(&mut self, requests: &[StepRequest], reports: &mut Vec<Report>) -> Result<()> {
        self.round_number = self.round_number.checked_add(1).unwrap_or(1);
        let live_groups = pack_round(&self.problem, self.round_number, requests, &mut self.at_zero, &mut self.packed);
        let mut encoder = self.encoder();
        self.gpu.write(&self.buffers.round, 0, cast_slice(&self.packed))?;
        let teams = (requests.len() * self.layout.team).div_ceil(self.layout.team_threads());
        let kernels = &self.kernels[&self.loss];
        kernels.step.dispatch(&self.gpu, &mut encoder, teams);
        self.dispatch_slabs(&mut encoder, &kernels.evaluate, live_groups);
        kernels.report.dispatch(&self.gpu, &mut encoder, teams);

        let has_extras = Layout::has_extras(&self.problem, self.loss);
        let (size, mut is_complete) = (RawReport::bytes(has_extras), false);
        let mut sources = vec![(&self.buffers.reports, 0..(size * requests.len()) as u64)];
        // The counts of new groups' flips come back with their first reports.
        let flip_bytes = 0..4 * self.slots(0..self.capacity).end as u64;
        sources.extend(self.flips.is_none().then_some((&self.buffers.flip_counts, flip_bytes)));
        self.gpu.read_after(encoder, &sources, &self.buffers.staging, |bytes| {
            let (bytes, flips) = bytes.split_at(size * requests.len());
            is_complete = unpack_reports(bytes, has_extras, self.round_number, reports);
            self.flips.get_or_insert_with(|| cast_slice(flips).into());
        })?;
        // Some drivers end a long kernel early and report success.
        if is_complete { Ok(()) } else { Err(Error::device("a kernel did not cover all its rows")) }
    }

    fn read(&mut self, vectors: Vectors, places: Range<usize>, values: &mut Vec<f64>) -> Result<()> {
        self.flush();
        let buffer = match vectors {
            Vectors::Points => &self.buffers.points,
            Vectors::Saved => &self.buffers.saved,
            Vectors::Gradients => &self.buffers.gradients,
        };
        let (slots, width) = (self.slots(places), self.problem.width);
        values.clear();
        values.reserve(slots.len() * width);
        self.gpu.download(buffer, &self.buffers.staging, slots, 4 * self.layout.quads, |row: &[f32]| {
            values.extend(row[..width].iter().map(|&x| f64::from(x)))
        })
    }

    fn set_points(&mut self, first_place: usize, points: &[f64]) -> Result<()> {
        self.flush();
        let places = points.len().div_ceil(self.problem.group_size * self.problem.width);
        self.at_zero[first_place..][..places].fill(false);
        self.upload_rows(&self.buffers.points, first_place * self.problem.group_size, points)
    }

    fn features(&mut self, place: usize) -> Result<Vec<f32>> {
        self.flush();
        let (Self { gpu, layout, buffers: Buffers { slabs, staging, .. }, .. }, width) = (&*self, self.problem.width);
        let (place, mut found) = (if layout.shared { 0 } else { place }, Vec::with_capacity(self.problem.rows * width));
        for Slab { rows, features, .. } in slabs {
            let Some(blocks) = layout.blocks else {
                let rows = place * rows.len()..(place + 1) * rows.len();
                gpu.download(features, staging, rows, 4 * layout.quads, |row| found.extend_from_slice(&row[..width]))?;
                continue;
            };
            // A strip is one row of blocks.
            let (side, strip_bytes) = (blocks.units.side, 2 * blocks.entry_at(blocks.units.side, 0));
            let first = place * layout.feature_bytes(rows.len()) as usize / strip_bytes;
            gpu.download(features, staging, first..first + rows.len().div_ceil(side), strip_bytes / 2, |strip| {
                let entries = (0..side).flat_map(|row| (0..width).map(move |column| blocks.entry_at(row, column)));
                found.extend(entries.map(|at| half::f16::from_bits(strip[at]).to_f32()));
            })?;
            found.truncate(rows.end * width);
        }
        Ok(found)
    }

    fn labels(&mut self, places: Range<usize>) -> Result<Vec<u32>> {
        self.flush();
        let n = self.problem.rows;
        let mut labels = vec![0; places.len() * n];
        for slab in &self.buffers.slabs {
            let mut targets = labels.chunks_mut(n).flat_map(|labels| &mut labels[slab.rows.clone()]);
            let rows = places.start * slab.rows.len()..places.end * slab.rows.len();
            self.gpu.download(&slab.labels, &self.buffers.staging, rows, 1, |bits| {
                *targets.next().expect("one place per row") = bits[0]
            })?;
        }
        Ok(labels)
    }

    fn flips(&mut self, places: Range<usize>) -> Result<Vec<u32>> {
        if let Some(flips) = &self.flips {
            return Ok(flips[self.slots(places)].into());
        }
        self.flush();
        let (Buffers { flip_counts, staging, .. }, mut flips) = (&self.buffers, Vec::new());
        self.gpu.download(flip_counts, staging, places, self.problem.group_size, |counts| {
            flips.extend_from_slice(counts)
        })?;
        Ok(flips)
    }
}
