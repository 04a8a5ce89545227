//! One batch's device memory.

use std::ops::Range;

use bytemuck::cast_slice;
use wgpu::{Buffer, BufferUsages};

use super::wire::{RawArrival, RawFit, RawReport, RawSlab};
use super::{Gpu, Layout};
use crate::data::Source;
use crate::solver::Problem;

/// Transfers go in pieces of this size: running out of staging memory would lose the device.
pub const STAGING_BYTES: u64 = 16 << 20;
pub const STORAGE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// The rows that one binding holds, of every group.
pub struct Slab {
    pub rows: Range<usize>,
    pub shape: Buffer,
    /// In float32 rows, or for matrix units in float16 blocks.
    pub features: Buffer,
    pub labels: Buffer,
    pub row_weights: Option<Buffer>,
}

pub struct Buffers {
    pub slabs: Vec<Slab>,
    pub distribution_table: Option<Buffer>,
    pub factors: Buffer,
    pub arrivals: Buffer,
    pub new_fits: Buffer,
    pub penalties: Buffer,
    pub fits: Buffer,
    pub flip_counts: Buffer,
    pub round: Buffer,
    pub points: Buffer,
    pub weight_blocks: Buffer,
    pub scales: Buffer,
    pub saved: Buffer,
    pub gradients: Buffer,
    pub vectors: Buffer,
    pub slopes: Buffer,
    /// Between rounds it also brings new groups' starting points.
    pub partial_gradients: Buffer,
    pub partial_sums: Buffer,
    pub reports: Buffer,
    pub staging: Buffer,
}

impl Buffers {
    /// `None` if the device has no room for `groups` groups.
    pub fn new(gpu: &Gpu, problem: &Problem, layout: &Layout, groups: usize) -> Option<Self> {
        let (sizes, groups, size) = (layout.sizes(), groups as u64, problem.group_size as u64);
        let per_group = |bytes: u64| gpu.buffer(STORAGE, groups * bytes);
        let slab = |rows: Range<usize>| {
            // A shared table's buffers come with its first batch.
            let own_rows = if layout.shared { 0 } else { rows.len() };
            Slab {
                shape: gpu
                    .buffer_with(BufferUsages::UNIFORM, cast_slice(&[RawSlab::new(problem, layout, rows.clone())])),
                features: per_group(layout.feature_bytes(own_rows)),
                labels: per_group(rows.len() as u64 * 4),
                row_weights: problem.has_row_weights.then(|| per_group(rows.len() as u64 * 4)),
                rows,
            }
        };
        let staging_bytes =
            STAGING_BYTES.min(groups * layout.group_bytes() + layout.shared_bytes()).next_multiple_of(16);
        let table = problem.source().map(|source| source.features.shader_table()).filter(|table| !table.is_empty());
        gpu.if_room(|| Self {
            distribution_table: table.map(|table| gpu.buffer_with(STORAGE, cast_slice(table))),
            factors: gpu.buffer_with(STORAGE, cast_slice(&problem.source().map_or(vec![[0; 2]], factors))),
            slabs: layout.slabs().map(slab).collect(),
            arrivals: per_group(size_of::<RawArrival>() as u64),
            new_fits: per_group(size_of::<RawFit>() as u64 * size),
            penalties: per_group(sizes.row),
            fits: per_group(size_of::<RawFit>() as u64 * size),
            flip_counts: per_group(4 * size),
            round: per_group(32 + 8 * size),
            points: per_group(sizes.points),
            weight_blocks: per_group(sizes.weight_blocks),
            scales: per_group(8 * size),
            saved: per_group(if problem.certify { sizes.points } else { 0 }),
            gradients: per_group(sizes.points),
            vectors: per_group(sizes.vectors),
            slopes: per_group(sizes.slopes),
            partial_gradients: per_group(sizes.partial_gradients),
            partial_sums: per_group(sizes.partial_sums),
            reports: per_group(size_of::<RawReport>() as u64 * size),
            staging: gpu.buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST, staging_bytes),
        })
    }
}

/// The signal as `labels.wgsl` reads it. It starts with a factor of one, so that it is never empty.
pub fn factors(source: &Source) -> Vec<[u32; 2]> {
    let one = source.d as u32;
    let mut factors = vec![[one, 0]];
    for term in source.signal.terms() {
        let (last, others) = term.columns.split_last().unwrap_or((&source.d, &[]));
        factors.extend(others.iter().map(|&column| [column as u32, 0]));
        factors.push([*last as u32, (term.coefficient as f32).to_bits()]);
    }
    factors
}
