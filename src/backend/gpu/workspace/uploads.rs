//! What the host sends when groups are put in their places.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use bytemuck::{Zeroable, cast_slice};

use super::Workspace;
use crate::Result;
use crate::backend::gpu::buffers::Slab;
use crate::backend::gpu::kernels::Kernels;
use crate::backend::gpu::wire::{RawArrival, RawFit};
use crate::solver::{Group, GroupData, Matrices};

impl Workspace {
    /// Makes sure of the kernels for `group`, and of what all groups have in common with it.
    pub(super) fn prepare_for(&mut self, group: &Group) -> Result<()> {
        let is_held = |table| self.shared.as_ref().is_some_and(|held| Arc::ptr_eq(held, table));
        if let Some(table) = group.table().filter(|&table| self.layout.shared && !is_held(table)) {
            let resident = self.gpu.resident(table, &self.layout)?;
            self.buffers.slabs.iter_mut().zip(resident).for_each(|(slab, features)| slab.features = features);
            self.shared = Some(table.clone());
            self.kernels.clear();
        }
        if self.kernels.is_empty() && !matches!(self.problem.matrices, Matrices::PerGroup) {
            self.upload_rows(&self.buffers.penalties, 0, &self.problem.penalties(group).repeat(self.capacity))?;
        }
        self.loss = group.fits[0].loss;
        if let Entry::Vacant(entry) = self.kernels.entry(self.loss) {
            entry.insert(Kernels::new(&self.gpu, &self.problem, &self.layout, self.loss, &self.buffers)?);
        }
        Ok(())
    }

    /// Writes rows of the problem's width to `buffer`, from its row `first` on.
    pub(super) fn upload_rows(&self, buffer: &wgpu::Buffer, first: usize, values: &[f64]) -> Result<()> {
        self.gpu.upload(buffer, first, values, self.problem.width, self.layout.quads)
    }

    /// Uploads what the host holds of the rows of `groups`, whose places follow one another.
    pub(super) fn upload_data(&self, groups: &[(usize, &Group)]) -> Result<()> {
        for Slab { rows, features, labels, row_weights, .. } in &self.buffers.slabs {
            let (mut all_labels, mut all_weights) = (Vec::new(), Vec::new());
            for &(place, group) in groups {
                let weights = group.row_weights.iter().flat_map(|weights| &weights[rows.clone()]);
                all_weights.extend(weights.map(|&weight| weight as f32));
                let GroupData::Given { table, labels } = &group.data else { continue };
                all_labels.extend_from_slice(&labels[rows.clone()]);
                if !self.layout.shared {
                    let values = &table.values[rows.start * table.width..rows.end * table.width];
                    self.upload_rows(features, place * rows.len(), values)?;
                }
            }
            let offset = (4 * groups[0].0 * rows.len()) as u64;
            self.gpu.write(labels, offset, cast_slice(&all_labels))?;
            row_weights.iter().try_for_each(|buffer| self.gpu.write(buffer, offset, cast_slice(&all_weights)))?;
        }
        if matches!(self.problem.matrices, Matrices::PerGroup) {
            let penalties = groups.iter().flat_map(|(_, group)| self.problem.penalties(group).into_owned());
            self.upload_rows(&self.buffers.penalties, groups[0].0, &Vec::from_iter(penalties))?;
        }
        Ok(())
    }

    /// Uploads the fits of `groups` and their starting points, as `arrive.wgsl` takes them.
    pub(super) fn upload_fits(&self, groups: &[(usize, &Group)]) -> Result<()> {
        let (size, width) = (self.problem.group_size, self.problem.width);
        let (mut arrivals, mut fits, mut starts) = (Vec::new(), Vec::with_capacity(groups.len() * size), Vec::new());
        for (index, &(place, group)) in groups.iter().enumerate() {
            arrivals.push(RawArrival::new(place, group));
            fits.extend(group.fits.iter().map(RawFit::from));
            fits.resize((index + 1) * size, RawFit::zeroed());
            if let Some(given) = &group.starts {
                starts.resize(index * size * width, 0.0);
                starts.extend(given);
                starts.resize((index + 1) * size * width, 0.0);
            }
        }
        self.gpu.write(&self.buffers.arrivals, 0, cast_slice(&arrivals))?;
        self.gpu.write(&self.buffers.new_fits, 0, cast_slice(&fits))?;
        self.upload_rows(&self.buffers.partial_gradients, 0, &starts)
    }
}
