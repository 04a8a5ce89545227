//! The kernels, each bound to a batch's buffers in the order of its shader's bindings.

use std::collections::HashMap;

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

/// A kernel that is yet to be compiled and bound.
pub struct Recipe<'a> {
    pub name: &'static str,
    pub grid: [usize; 2],
    pub buffers: Vec<&'a Buffer>,
}

impl Kernel {
    pub fn new(gpu: &Gpu, pipeline: wgpu::ComputePipeline, Recipe { name, grid, buffers }: Recipe) -> Self {
        let entries = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() });
        let (layout, entries) = (&pipeline.get_bind_group_layout(0), &entries.collect::<Vec<_>>());
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        Self { name, pipeline, bindings, grid }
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
pub struct Kernels<K = Kernel> {
    pub arrive: K,
    /// The kernels that draw each slab. Empty unless the device draws the data.
    pub draw: Vec<Vec<K>>,
    pub step: K,
    /// The kernels that evaluate each slab.
    pub evaluate: Vec<Vec<K>>,
    pub report: K,
}

impl Kernels {
    pub fn new(gpu: &Gpu, problem: &Problem, layout: &Layout, loss: Loss, buffers: &Buffers) -> Result<Self> {
        let Kernels { arrive, draw, step, evaluate, report } = recipes(problem, layout, buffers);
        // All slabs have the same kernels.
        let distinct = [&arrive, &step, &report].into_iter().chain(draw.iter().take(1).flatten()).chain(&evaluate[0]);
        let render = |recipe: &Recipe| Ok((recipe.name, gpu.shaders.render(recipe.name, problem, layout, loss)?));
        let sources = distinct.map(render).collect::<Result<Vec<_>>>()?;
        let names = sources.iter().map(|(name, _)| *name);
        let pipelines: HashMap<_, _> = names.zip(gpu.compile(&sources)?).collect();
        let bind = |recipe: Recipe| Kernel::new(gpu, pipelines[recipe.name].clone(), recipe);
        let bind_slabs =
            |slabs: Vec<Vec<Recipe>>| slabs.into_iter().map(|slab| slab.into_iter().map(bind).collect()).collect();
        let kernels = Self {
            arrive: bind(arrive),
            draw: bind_slabs(draw),
            step: bind(step),
            evaluate: bind_slabs(evaluate),
            report: bind(report),
        };
        gpu.check().map(|()| kernels)
    }
}

fn recipes<'a>(problem: &Problem, layout: &Layout, buffers: &'a Buffers) -> Kernels<Recipe<'a>> {
    let kernel = |name, grid, buffers: &[&'a Buffer]| Recipe { name, grid, buffers: buffers.into() };
    let Buffers { arrivals, fits, flip_counts, round, points, gradients, vectors, penalties, .. } = buffers;
    let Buffers { slopes, partial_gradients, partial_sums, weight_blocks, scales, .. } = buffers;

    let draw = |Slab { rows, shape, features, labels, .. }: &'a Slab| {
        let grid = |threads: usize| [threads.div_ceil(DRAW_THREADS), rows.len().div_ceil(layout.span_rows)];
        let (blocks, table) = (layout.span_rows / BLOCK_ROWS * 4 * layout.quads, buffers.distribution_table.as_ref());
        let for_labels = [shape, arrivals, fits, &buffers.factors, features, labels, flip_counts];
        vec![
            kernel("features", grid(blocks), &[&[shape, arrivals, features], table.as_slice()].concat()),
            kernel("labels", grid(layout.span_rows / 4), &for_labels),
        ]
    };
    let evaluate = |Slab { rows, shape, features, labels, row_weights }: &'a Slab| {
        let grid = |pieces| [pieces, rows.len().div_ceil(layout.span_rows)];
        let writing = |output| {
            [&[shape, round, features, labels, points, output, partial_sums, fits], row_weights.as_ref().as_slice()]
                .concat()
        };
        let from_blocks = |output| [shape, round, features, scales, weight_blocks, labels, fits, partial_sums, output];
        let (row_tiles, column_tiles) =
            (layout.span_rows / layout.score_rows, layout.quads.div_ceil(layout.tile_quads));
        match (layout.blocks, layout.fused) {
            (None, true) => vec![kernel("fused", grid(1), &writing(partial_gradients))],
            (None, false) => vec![
                kernel("scores", grid(row_tiles), &writing(slopes)),
                kernel("gradients", grid(column_tiles), &[shape, round, features, slopes, partial_gradients]),
            ],
            (Some(blocks), true) => vec![kernel("matrix/fused", grid(blocks.fits), &from_blocks(partial_gradients))],
            (Some(blocks), false) => {
                let second_pass = [shape, round, features, scales, slopes, partial_gradients];
                vec![
                    kernel("matrix/scores", grid(row_tiles * blocks.fits / 2), &from_blocks(slopes)),
                    kernel("matrix/gradients", grid(blocks.columns / 4 * blocks.fits / 2), &second_pass),
                ]
            }
        }
    };
    let for_arriving = [arrivals, &buffers.new_fits, partial_gradients, fits, points, flip_counts];
    let mut for_step = vec![round, fits, gradients, points, vectors, penalties, &buffers.saved];
    for_step.extend(layout.blocks.iter().flat_map(|_| [weight_blocks, scales]));
    let (shape, reports) = (&buffers.slabs[0].shape, &buffers.reports);
    let for_report =
        [shape, round, fits, points, vectors, partial_gradients, partial_sums, gradients, reports, penalties];
    Kernels {
        arrive: kernel("arrive", [problem.group_size, 1], &for_arriving),
        draw: buffers.slabs.iter().filter(|_| problem.source().is_some()).map(draw).collect(),
        step: kernel("step", [1, 1], &for_step),
        evaluate: buffers.slabs.iter().map(evaluate).collect(),
        report: kernel("report", [1, 1], &for_report),
    }
}
