//! A GPU's matrix units, and how a problem is cut into their blocks.

use wgpu::CooperativeScalarType::{F16, F32};

use crate::solver::Problem;

/// Beyond this many blocks of columns the fused kernel's registers spill.
const FUSED_BLOCKS: usize = 8;
/// With fewer columns the time goes to the loss, not to the products.
const LEAST_WIDTH: usize = 17;
/// With more rows spans grow, and the units' sums over a span may truncate.
const MOST_ROWS: usize = 1 << 22;

/// A GPU's matrix units (tensor cores), which multiply square f16 blocks and add in f32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Units {
    pub side: usize,
    /// The threads of a subgroup.
    pub lanes: usize,
}

/// The counts of blocks in one group.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    pub units: Units,
    pub fused: bool,
    pub columns: usize,
    pub fits: usize,
}

impl Units {
    pub(super) const FEATURES: wgpu::Features =
        wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX.union(wgpu::Features::SHADER_F16);

    /// The adapter's units, if it has any and its subgroups have one known size, as the kernels need.
    pub(super) fn of(adapter: &wgpu::Adapter) -> Option<Self> {
        let (info, offered) = (adapter.get_info(), adapter.cooperative_matrix_properties());
        let has = |side: u32| {
            let wanted = ([side; 3], F16, F32);
            offered.iter().any(|it| ([it.m_size, it.n_size, it.k_size], it.ab_type, it.cr_type) == wanted)
        };
        let lanes = info.subgroup_max_size;
        let side = [16, 8].into_iter().find(|&side| has(side) && (side..=side * side).contains(&lanes))?;
        (adapter.features().contains(Self::FEATURES) && info.subgroup_min_size == lanes)
            .then_some(Self { side: side as usize, lanes: lanes as usize })
    }

    pub fn take_any(self, problems: &[Problem]) -> bool {
        problems.iter().any(|problem| self.blocks(problem).is_some())
    }

    /// `None` for a problem that they do not take. Features must be exact in f16, only unweighted
    /// slopes have a known range, and a proof of existence needs all of float32's digits.
    pub fn blocks(self, problem: &Problem) -> Option<Blocks> {
        let exact = problem.source().is_some_and(|source| source.features.fits_float16());
        let suits = problem.width >= LEAST_WIDTH && problem.rows <= MOST_ROWS;
        let [columns, fits] = [problem.width, problem.group_size].map(|count| count.div_ceil(self.side));
        let fused = columns <= FUSED_BLOCKS;
        let (columns, fits) =
            if fused { (columns, fits) } else { (columns.next_multiple_of(4), fits.next_multiple_of(2)) };
        (exact && suits && !problem.weighted && !problem.certify).then_some(Blocks {
            units: self,
            fused,
            columns,
            fits,
        })
    }
}

impl Blocks {
    /// Rows in a workgroup of `matrix/scores.wgsl`. Each group's rows are padded to a multiple of it.
    pub fn score_rows(&self) -> usize {
        4 * self.units.side
    }

    pub fn feature_bytes(&self, rows: usize) -> u64 {
        (2 * self.columns * self.units.side * rows.next_multiple_of(self.score_rows())) as u64
    }

    /// Where an entry of one group's matrix is, as `entry_at` in `entries.wgsl` says.
    pub fn entry_at(&self, row: usize, column: usize) -> usize {
        let side = self.units.side;
        ((row / side * self.columns + column / side) * side + row % side) * side + column % side
    }

    pub fn slope_bytes(&self, rows: usize) -> u64 {
        if self.fused { 0 } else { (4 * self.fits * self.units.side * rows.next_multiple_of(self.score_rows())) as u64 }
    }

    pub fn weight_bytes(&self) -> u64 {
        (4 * self.fits * self.columns * self.units.side.pow(2)) as u64
    }
}
