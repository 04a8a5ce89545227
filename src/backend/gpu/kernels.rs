//! The kernels, each bound to a batch's buffers in the order of its shader's bindings.

use wgpu::Buffer;

use super::buffers::{Buffers, Slab};
use super::layout::DRAW_THREADS;
use super::{Gpu, Layout};
use crate::Result;
use crate::data::BLOCK_ROWS;
use crate::objective::Loss;
use crate::solver::Problem;

pub struct Kernel {
    name: &'static str,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    /// Workgroups within a span, and spans.
    grid: [usize; 2],
}

impl Kernel {
    pub fn new(gpu: &Gpu, name: &'static str, source: &str, grid: [usize; 2], buffers: &[&Buffer]) -> Result<Self> {
        let pipeline = gpu.pipeline(name, source)?;
        let entries = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let (layout, entries) = (&pipeline.get_bind_group_layout(0), &entries.collect::<Vec<_>>());
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Ok(Self { name, pipeline, bindings, grid })
    }

    /// Runs the kernel for `count` groups, or `count` workgroups of teams.
    pub fn dispatch(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, count: usize) {
        let timestamp_writes = gpu.stopwatch.get().and_then(|stopwatch| stopwatch.time(self.name));
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(self.grid[0] as u32, count as u32, self.grid[1] as u32);
    }
}

/// The kernels of one batch and one loss.
pub struct Kernels {
    /// The kernels that draw each slab. Empty unless the device draws the data.
    pub draw: Vec<Vec<Kernel>>,
    pub step: Kernel,
    /// Prepares the points for matrix units.
    pub split: Option<Kernel>,
    /// The kernels that evaluate each slab.
    pub evaluate: Vec<Vec<Kernel>>,
    pub report: Kernel,
}

impl Kernels {
    pub fn new(gpu: &Gpu, problem: &Problem, layout: &Layout, loss: Loss, buffers: &Buffers) -> Result<Self> {
        let kernel = |name, grid, buffers: &[&Buffer]| -> Result<Kernel> {
            Kernel::new(gpu, name, &gpu.shaders.render(name, problem, layout, loss)?, grid, buffers)
        };
        let Buffers {
            addresses,
            fits,
            round,
            points,
            gradients,
            vectors,
            slopes,
            partial_gradients,
            partial_sums,
            penalties,
            weight_blocks,
            scales,
            ..
        } = buffers;

        let draw = |Slab { rows, shape, features, feature_blocks, labels, .. }: &Slab| {
            let grid = |threads: usize| [threads.div_ceil(DRAW_THREADS), rows.len().div_ceil(layout.span_rows)];
            let blocks = layout.span_rows / BLOCK_ROWS * 4 * layout.quads;
            let table = buffers.distribution_table.as_ref();
            let for_labels = [shape, addresses, fits, &buffers.factors, features, labels, &buffers.flip_counts];
            let copy = layout.blocks.map(|blocks| {
                let threads = layout.span_rows / 16 * blocks.columns * blocks.units.side / 4;
                kernel("matrix/features", grid(threads), &[shape, features, feature_blocks])
            });
            let draw = [
                kernel("features", grid(blocks), &[&[shape, addresses, features], table.as_slice()].concat()),
                kernel("labels", grid(layout.span_rows / 4), &for_labels),
            ];
            draw.into_iter().chain(copy).collect()
        };
        let evaluate = |Slab { rows, shape, features, feature_blocks, labels, row_weights }: &Slab| {
            let grid = |pieces| [pieces, rows.len().div_ceil(layout.span_rows)];
            let writing = |output| {
                [&[shape, round, features, labels, points, output, partial_sums, fits], row_weights.as_ref().as_slice()]
                    .concat()
            };
            let from_blocks =
                |output| [shape, round, feature_blocks, scales, weight_blocks, labels, fits, partial_sums, output];
            let (row_tiles, column_tiles) =
                (layout.span_rows / layout.score_rows, layout.quads.div_ceil(layout.tile_quads));
            Ok(match (layout.blocks, layout.fused) {
                (None, true) => vec![kernel("fused", grid(1), &writing(partial_gradients))?],
                (None, false) => vec![
                    kernel("scores", grid(row_tiles), &writing(slopes))?,
                    kernel("gradients", grid(column_tiles), &[shape, round, features, slopes, partial_gradients])?,
                ],
                (Some(blocks), true) => {
                    vec![kernel("matrix/fused", grid(blocks.fits), &from_blocks(partial_gradients))?]
                }
                (Some(blocks), false) => {
                    let second_pass = [shape, round, feature_blocks, scales, slopes, partial_gradients];
                    vec![
                        kernel("matrix/scores", grid(row_tiles * blocks.fits / 2), &from_blocks(slopes))?,
                        kernel("matrix/gradients", grid(blocks.columns / 4 * blocks.fits / 2), &second_pass)?,
                    ]
                }
            })
        };
        let split = |_| kernel("matrix/weights", [problem.group_size, 1], &[round, points, weight_blocks, scales]);
        let shape = &buffers.slabs[0].shape;
        let report = [
            shape,
            round,
            fits,
            points,
            vectors,
            partial_gradients,
            partial_sums,
            gradients,
            &buffers.reports,
            penalties,
        ];
        let kernels = Self {
            draw: buffers.slabs.iter().filter(|_| problem.source().is_some()).map(draw).collect::<Result<_>>()?,
            step: kernel("step", [1, 1], &[round, fits, gradients, points, vectors, penalties, &buffers.saved])?,
            split: layout.blocks.map(split).transpose()?,
            evaluate: buffers.slabs.iter().map(evaluate).collect::<Result<_>>()?,
            report: kernel("report", [1, 1], &report)?,
        };
        gpu.check().map(|()| kernels)
    }
}
