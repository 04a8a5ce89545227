//! One batch's device memory.

use std::ops::Range;

use wgpu::util::DeviceExt;
use wgpu::{Buffer, BufferUsages};

use super::{Gpu, Layout};
use crate::model::{Source, normal};
use crate::solver::Problem;

/// Downloads go in pieces of this size: running out of staging memory would lose the device.
const STAGING_BYTES: u64 = 16 << 20;
pub const REPORT_BYTES: u64 = 32;

/// The rows that one binding holds, of every group.
pub struct Slab {
    pub rows: Range<usize>,
    pub shape: Buffer,
    pub features: Buffer,
    pub labels: Buffer,
}

pub struct Buffers {
    pub slabs: Vec<Slab>,
    pub segments: Buffer,
    pub factors: Buffer,
    pub addresses: Buffer,
    pub fits: Buffer,
    pub round: Buffer,
    pub points: Buffer,
    pub gradients: Buffer,
    pub vectors: Buffer,
    pub slopes: Buffer,
    pub partial_gradients: Buffer,
    pub tallies: Buffer,
    pub reports: Buffer,
    pub staging: Buffer,
}

impl Buffers {
    /// `None` if the device has no room for `groups` groups.
    pub fn new(gpu: &Gpu, problem: &Problem, layout: &Layout, groups: usize) -> Option<Self> {
        let (sizes, groups, size) = (layout.sizes(), groups as u64, problem.group_size as u64);
        let buffer = |usage, size: u64| {
            gpu.device.create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: size.max(32),
                usage,
                mapped_at_creation: false,
            })
        };
        let per_group =
            |bytes| buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST, groups * bytes);
        let constant = |usage, contents: &[[u32; 2]]| {
            let contents = bytemuck::cast_slice(contents);
            gpu.device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
        };
        let slab = |rows: Range<usize>| {
            let Source { n, seed, .. } = problem.source;
            let shape = [[rows.start, rows.len()], [n, layout.span_rows], [layout.spans, layout.tallies]];
            let shape =
                [&shape.map(|pair| pair.map(|count| count as u32))[..], &[[seed as u32, (seed >> 32) as u32]]].concat();
            Slab {
                shape: constant(BufferUsages::UNIFORM, &shape),
                features: per_group(rows.len() as u64 * sizes.features_per_row),
                labels: per_group(rows.len() as u64 * 4),
                rows,
            }
        };
        let staging_bytes = STAGING_BYTES.min(groups * layout.group_bytes()).next_multiple_of(16);

        let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffers = Self {
            segments: constant(BufferUsages::STORAGE, &*normal::SEGMENTS),
            factors: constant(BufferUsages::STORAGE, &factors(&problem.source)),
            slabs: layout.slabs().map(slab).collect(),
            addresses: per_group(8),
            fits: per_group(8 * size),
            round: per_group(24 + 8 * size),
            points: per_group(sizes.points),
            gradients: per_group(sizes.points),
            vectors: per_group(sizes.vectors),
            slopes: per_group(layout.slab_rows as u64 * sizes.slopes_per_row),
            partial_gradients: per_group(sizes.partial_gradients),
            tallies: per_group(sizes.tallies),
            reports: per_group(REPORT_BYTES * size),
            staging: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST, staging_bytes),
        };
        pollster::block_on(scope.pop()).is_none().then_some(buffers)
    }
}

/// The signal as `labels.wgsl` reads it. It starts with a factor of one, so that it is never empty.
fn factors(source: &Source) -> Vec<[u32; 2]> {
    let one = source.d as u32;
    let mut factors = vec![[one, 0]];
    for term in source.signal.terms() {
        let (last, others) = term.columns.split_last().unwrap_or((&source.d, &[]));
        factors.extend(others.iter().map(|&column| [column as u32, 0]));
        factors.push([*last as u32, (term.coefficient as f32).to_bits()]);
    }
    factors
}
