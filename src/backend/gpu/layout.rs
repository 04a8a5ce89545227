//! How a problem is cut up for the kernels, and how much of it fits in a batch.

use std::ops::Range;

use super::Units;
use super::units::Blocks;
use crate::numeric::parallel;
use crate::objective::Loss;
use crate::solver::{Matrices, Problem};

/// Rows in a workgroup of `scores.wgsl`.
const SCORE_ROWS: usize = 256;
pub const DRAW_THREADS: usize = 128;
/// Bounds the sum that one thread of `report.wgsl` makes.
const MAX_SPANS: usize = 4096;
/// The limit of a dispatch's dimension. It also keeps a round's transfers near 2 MB, where they are still cheap.
const MAX_SLOTS: usize = 65_535;
/// One submission reads at most this much, so that a desktop's watchdog never resets the device.
const MAX_BINDING_BYTES: u64 = 1 << 30;

/// What the layout depends on of a device.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most bytes in one buffer binding.
    pub binding_bytes: u64,
    /// The most columns that the fused kernel can hold in registers.
    pub fused_width: usize,
}

/// How the kernels cut up a problem. A *quad* is four columns, a *span* is the rows that are summed in one piece, and a
/// *slab* is the spans that fit in one binding. The order of every sum depends on the kernels that are chosen, but
/// not on the slabs.
#[derive(Clone, Debug)]
pub struct Layout {
    pub quads: usize,
    pub fused: bool,
    /// The problem's blocks, if matrix units evaluate the loss.
    pub blocks: Option<Blocks>,
    /// Rows in a workgroup of the first of two passes.
    pub score_rows: usize,
    /// Blocks of 16 fits that the two-pass kernels compute.
    pub halves: usize,
    /// Columns / 4 in a workgroup of `gradients.wgsl`.
    pub tile_quads: usize,
    /// Threads that share one fit's vectors.
    pub team: usize,
    pub span_rows: usize,
    pub spans: usize,
    pub partial_sums: usize,
    /// Rows that go in one binding. Less than all only when a single matrix outgrows it.
    pub slab_rows: usize,
    pub shared: bool,
    n: usize,
    has_row_weights: bool,
    group_size: usize,
    vectors: usize,
    binding_bytes: u64,
}

/// The bytes that one group takes in each buffer.
pub struct Sizes {
    /// One row of features, or one fit's vector, in float32.
    pub row: u64,
    /// The slopes of one slab's rows.
    pub slopes: u64,
    pub weight_blocks: u64,
    pub points: u64,
    pub vectors: u64,
    pub partial_gradients: u64,
    pub partial_sums: u64,
}

impl Layout {
    pub fn new(problem: &Problem, Limits { binding_bytes, fused_width }: Limits, units: Option<Units>) -> Self {
        let (n, quads) = (problem.rows, problem.width.div_ceil(4));
        let blocks = units.and_then(|units| units.blocks(problem));
        let (fused, score_rows) =
            blocks.map_or((problem.width <= fused_width, SCORE_ROWS), |blocks| (blocks.fused, blocks.score_rows()));
        let (usual_span, step) = if fused { (2048, 64) } else { (1024, SCORE_ROWS) };
        let span_rows = n.div_ceil(n.div_ceil(usual_span).min(MAX_SPANS)).next_multiple_of(step);
        let spans = n.div_ceil(span_rows);
        let binding_bytes = binding_bytes.min(MAX_BINDING_BYTES);
        let rows_in_binding = binding_bytes as usize / (16 * quads);
        Self {
            quads,
            fused,
            blocks,
            score_rows,
            halves: problem.group_size.div_ceil(16),
            tile_quads: quads.div_ceil(quads.div_ceil(64)).next_multiple_of(16),
            team: quads.next_power_of_two().min(256),
            span_rows,
            spans,
            partial_sums: if fused { spans } else { n.div_ceil(score_rows) },
            slab_rows: if n <= rows_in_binding { n } else { (rows_in_binding / span_rows).max(1) * span_rows }.min(n),
            shared: matches!(problem.matrices, Matrices::Shared),
            n,
            has_row_weights: problem.has_row_weights,
            group_size: problem.group_size,
            vectors: 3 + 2 * problem.settings.method.memory(),
            binding_bytes,
        }
    }

    /// Whether reports carry a gap and a growth.
    pub fn has_extras(problem: &Problem, loss: Loss) -> bool {
        problem.two_sided || loss.has_kink()
    }

    pub fn team_threads(&self) -> usize {
        self.team.max(64)
    }

    pub fn slabs(&self) -> impl Iterator<Item = Range<usize>> {
        parallel::ranges(self.n, self.slab_rows)
    }

    pub fn sizes(&self) -> Sizes {
        let points = 16 * (self.group_size * self.quads) as u64;
        let portable_slopes = if self.fused { 0 } else { 64 * (self.halves * self.slab_rows) as u64 };
        Sizes {
            row: 16 * self.quads as u64,
            slopes: self.blocks.map_or(portable_slopes, |blocks| blocks.slope_bytes(self.slab_rows)),
            weight_blocks: self.blocks.map_or(0, |blocks| blocks.weight_bytes()),
            points,
            vectors: points * self.vectors as u64,
            partial_gradients: points * self.spans as u64,
            partial_sums: 32 * (self.group_size * self.partial_sums) as u64,
        }
    }

    /// The bytes of this many rows of one matrix.
    pub fn feature_bytes(&self, rows: usize) -> u64 {
        self.blocks.map_or((16 * self.quads * rows) as u64, |blocks| blocks.feature_bytes(rows))
    }

    /// Device memory for the one matrix that all groups share, if they do.
    pub fn shared_bytes(&self) -> u64 {
        u64::from(self.shared) * self.feature_bytes(self.n)
    }

    /// Device memory for one group.
    pub fn group_bytes(&self) -> u64 {
        let sizes = self.sizes();
        let features: u64 = self.slabs().map(|rows| self.feature_bytes(rows.len())).sum();
        features - self.shared_bytes()
            + self.n as u64 * (4 + 4 * u64::from(self.has_row_weights))
            + sizes.slopes
            + sizes.weight_blocks
            + 4 * sizes.points
            + sizes.vectors
            + sizes.partial_gradients
            + sizes.partial_sums
            + 160 * self.group_size as u64
    }

    /// The most groups in a batch that takes `bytes`. Zero if not even one fits.
    pub fn capacity(&self, bytes: u64) -> usize {
        let sizes = self.sizes();
        let features = self.feature_bytes(self.slab_rows);
        let largest = [
            if self.shared { 4 * self.slab_rows as u64 } else { features },
            sizes.slopes,
            sizes.weight_blocks,
            sizes.vectors,
            sizes.partial_gradients,
            sizes.partial_sums,
        ];
        let by_binding = largest.into_iter().map(|size| self.binding_bytes / size.max(1));
        let by_work = MAX_BINDING_BYTES / features;
        by_binding.fold(bytes / self.group_bytes(), u64::min).min(by_work).min((MAX_SLOTS / self.group_size) as u64)
            as usize
    }
}
