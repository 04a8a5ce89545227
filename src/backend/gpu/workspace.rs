//! One batch on the GPU. Several of these, each on its own thread, keep the device busy.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Zeroable, cast_slice};

use super::buffers::Buffers;
use super::kernels::{Kernel, Kernels};
use super::wire::{RawFit, RawReport, pack_request};
use super::{Gpu, Layout};
use crate::data::Table;
use crate::objective::Loss;
use crate::solver::{Backend, Group, GroupData, Problem, Report, StepRequest};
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
    groups: usize,
    round_number: u32,
}

impl Workspace {
    /// Room for `capacity` groups, or as many halvings of that as the device's free memory demands.
    /// `None` if there is no room for even one.
    pub fn new(gpu: &Arc<Gpu>, problem: &Problem, layout: &Layout, capacity: usize) -> Option<Self> {
        let mut capacities = std::iter::successors(Some(capacity), |&capacity| (capacity > 1).then_some(capacity / 2));
        let (capacity, buffers) =
            capacities.find_map(|capacity| Some((capacity, Buffers::new(gpu, problem, layout, capacity)?)))?;
        let (gpu, problem, layout, kernels) = (gpu.clone(), problem.clone(), layout.clone(), HashMap::new());
        Some(Self {
            gpu,
            problem,
            layout,
            capacity,
            buffers,
            kernels,
            loss: Loss::Logistic,
            shared: None,
            groups: 0,
            round_number: 0,
        })
    }

    /// Uploads the labels of `groups`, and any matrix that is not there yet.
    fn upload(&mut self, groups: &[Group]) -> Result<()> {
        let table = groups[0].table().expect("groups that are not drawn have a table");
        if self.layout.shared && !self.shared.as_ref().is_some_and(|held| Arc::ptr_eq(held, table)) {
            let resident = self.gpu.resident(table, &self.layout)?;
            self.buffers.slabs.iter_mut().zip(resident).for_each(|(slab, features)| slab.features = features);
            self.shared = Some(table.clone());
            self.kernels.clear();
        }
        for slab in &self.buffers.slabs {
            let (rows, width, mut all_labels) = (&slab.rows, self.problem.width, Vec::new());
            for (index, group) in groups.iter().enumerate() {
                let GroupData::Given { table, labels } = &group.data else { continue };
                all_labels.extend_from_slice(&labels[rows.clone()]);
                if !self.layout.shared {
                    let values = &table.values[rows.start * width..rows.end * width];
                    self.gpu.upload(&slab.features, index * rows.len(), values, width, self.layout.quads)?;
                }
            }
            self.gpu.queue.write_buffer(&slab.labels, 0, cast_slice(&all_labels));
        }
        Ok(())
    }

    fn upload_row_weights(&self, groups: &[Group]) {
        for (rows, buffer) in
            self.buffers.slabs.iter().filter_map(|slab| Some((&slab.rows, slab.row_weights.as_ref()?)))
        {
            let weights = groups.iter().flat_map(|group| &group.row_weights).flat_map(|weights| &weights[rows.clone()]);
            self.gpu.queue.write_buffer(
                buffer,
                0,
                cast_slice(&weights.map(|&weight| weight as f32).collect::<Vec<_>>()),
            );
        }
    }

    /// The number of live groups, and the requests as `Round` in `common.wgsl` holds them.
    fn pack(&self, requests: &[StepRequest]) -> (usize, Vec<[u32; 2]>) {
        let (size, memory) = (self.problem.group_size as u32, self.problem.settings.method.memory().max(1) as u32);
        let mut entries = Vec::with_capacity(2 + self.groups + requests.len());
        entries.extend([[self.round_number, 0], [requests.len() as u32, 0]]);
        for requests in requests.chunk_by(|a, b| a.slot / size == b.slot / size) {
            entries.push([requests[0].slot / size, requests.iter().map(|request| 1 << (request.slot % size)).sum()]);
        }
        let live_groups = entries.len() - 2;
        entries[0][1] = live_groups as u32;
        entries.extend(requests.iter().map(|request| pack_request(request, memory)));
        (live_groups, entries)
    }

    /// Encodes one slab's kernels after another, in submissions of their own so that each is short.
    fn dispatch_slabs(&self, encoder: &mut wgpu::CommandEncoder, slabs: &[Vec<Kernel>], groups: usize) {
        for (index, kernels) in slabs.iter().enumerate() {
            if index > 0 {
                self.gpu.queue.submit([std::mem::replace(encoder, self.gpu.encoder()).finish()]);
            }
            kernels.iter().for_each(|kernel| kernel.dispatch(&self.gpu, encoder, groups));
        }
    }

    fn vectors(&self, buffer: &wgpu::Buffer) -> Result<Vec<f64>> {
        let (slots, width) = (self.groups * self.problem.group_size, self.problem.width);
        let mut values = Vec::with_capacity(slots * width);
        self.gpu.download(buffer, &self.buffers.staging, 0..slots, 4 * self.layout.quads, |row: &[f32]| {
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
        // Two f16 halves hold 21 or 22 bits.
        f64::from(f32::EPSILON) * if self.layout.blocks.is_some() { 4.0 } else { 1.0 }
    }

    fn gradient_floor(&self) -> f64 {
        if self.layout.blocks.is_some() { 1e-9 } else { 0.0 }
    }

    fn load(&mut self, groups: &[Group]) -> Result<()> {
        (self.groups, self.loss) = (groups.len(), groups[0].fits[0].loss);
        let size = self.problem.group_size;
        let fits = groups.iter().flat_map(|group| {
            group.fits.iter().map(RawFit::from).chain(std::iter::repeat(RawFit::zeroed())).take(size)
        });
        self.gpu.queue.write_buffer(&self.buffers.fits, 0, cast_slice(&fits.collect::<Vec<_>>()));
        let penalties: Vec<_> = groups.iter().flat_map(|group| self.problem.penalties(group).into_owned()).collect();
        self.gpu.upload(&self.buffers.penalties, 0, &penalties, self.problem.width, self.layout.quads)?;
        self.upload_row_weights(groups);
        let address = |group: &Group| {
            if let GroupData::Drawn(address) = group.data { Some([address.trial, address.rate]) } else { None }
        };
        match groups.iter().map(address).collect::<Option<Vec<_>>>() {
            Some(addresses) => self.gpu.queue.write_buffer(&self.buffers.addresses, 0, cast_slice(&addresses)),
            None => self.upload(groups)?,
        }
        if !self.kernels.contains_key(&self.loss) {
            self.kernels
                .insert(self.loss, Kernels::new(&self.gpu, &self.problem, &self.layout, self.loss, &self.buffers)?);
        }
        let mut encoder = self.gpu.encoder();
        encoder.clear_buffer(&self.buffers.points, 0, None);
        encoder.clear_buffer(&self.buffers.flip_counts, 0, None);
        self.dispatch_slabs(&mut encoder, &self.kernels[&self.loss].draw, groups.len());
        self.gpu.queue.submit([encoder.finish()]);
        self.gpu.check()
    }

    fn round(&mut self, requests: &[StepRequest], reports: &mut Vec<Report>) -> Result<()> {
        self.round_number = self.round_number.checked_add(1).unwrap_or(1);
        let (live_groups, entries) = self.pack(requests);
        self.gpu.queue.write_buffer(&self.buffers.round, 0, cast_slice(&entries));
        let teams = (requests.len() * self.layout.team).div_ceil(self.layout.team_threads());
        let (mut encoder, kernels) = (self.gpu.encoder(), &self.kernels[&self.loss]);
        kernels.step.dispatch(&self.gpu, &mut encoder, teams);
        kernels.split.iter().for_each(|split| split.dispatch(&self.gpu, &mut encoder, live_groups));
        self.dispatch_slabs(&mut encoder, &kernels.evaluate, live_groups);
        kernels.report.dispatch(&self.gpu, &mut encoder, teams);

        reports.clear();
        let size = RawReport::bytes(Layout::has_extras(&self.problem, self.loss));
        let bytes = 0..(size * requests.len()) as u64;
        self.gpu.read_after(encoder, &self.buffers.reports, bytes, &self.buffers.staging, |bytes| {
            reports.extend(bytes.chunks_exact(size).filter_map(|bytes| RawReport::read(bytes, self.round_number)));
        })?;
        // Some drivers end a long kernel early and report success.
        if reports.len() == requests.len() { Ok(()) } else { Err(Error::device("a kernel did not cover all its rows")) }
    }

    fn points(&mut self) -> Result<Vec<f64>> {
        self.vectors(&self.buffers.points)
    }

    fn set_points(&mut self, points: &[f64]) -> Result<()> {
        self.gpu.upload(&self.buffers.points, 0, points, self.problem.width, self.layout.quads)
    }

    fn saved(&mut self) -> Result<Vec<f64>> {
        self.vectors(&self.buffers.saved)
    }

    fn gradients(&mut self) -> Result<Vec<f64>> {
        self.vectors(&self.buffers.gradients)
    }

    fn features(&mut self, group: usize) -> Result<Vec<f32>> {
        let (width, group) = (self.problem.width, if self.layout.shared { 0 } else { group });
        let mut features = Vec::with_capacity(self.problem.rows * width);
        for slab in &self.buffers.slabs {
            let rows = group * slab.rows.len()..(group + 1) * slab.rows.len();
            self.gpu.download(&slab.features, &self.buffers.staging, rows, 4 * self.layout.quads, |row| {
                features.extend_from_slice(&row[..width])
            })?;
        }
        Ok(features)
    }

    fn labels(&mut self, groups: Range<usize>) -> Result<Vec<u32>> {
        let n = self.problem.rows;
        let mut labels = vec![0; groups.len() * n];
        for slab in &self.buffers.slabs {
            let mut targets = labels.chunks_mut(n).flat_map(|labels| &mut labels[slab.rows.clone()]);
            let rows = groups.start * slab.rows.len()..groups.end * slab.rows.len();
            self.gpu.download(&slab.labels, &self.buffers.staging, rows, 1, |bits| {
                *targets.next().expect("one place per row") = bits[0]
            })?;
        }
        Ok(labels)
    }

    fn flips(&mut self) -> Result<Vec<u32>> {
        let mut flips = Vec::new();
        let take = |counts: &[u32]| flips.extend_from_slice(counts);
        self.gpu.download(
            &self.buffers.flip_counts,
            &self.buffers.staging,
            0..self.groups,
            self.problem.group_size,
            take,
        )?;
        Ok(flips)
    }
}
