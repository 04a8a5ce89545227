//! Gaussian-kernel sums on the GPU, in blocks that fit any binding.

use bytemuck::cast_slice;
use faer::{Mat, MatRef};
use wgpu::BufferUsages;

use super::Gpu;
use super::buffers::STAGING_BYTES;
use super::kernels::{Kernel, Recipe};
use crate::Result;
use crate::numeric::Interrupt;

const NAME: &str = "similarity";
/// The side of a workgroup's tile in `similarity.wgsl`.
const TILE: usize = 64;
/// A submission's multiplications: milliseconds on a card.
const SUBMISSION_WORK: usize = 1 << 33;
/// Software adapters end an invocation after 65,535 turns of its loops.
const LOOP_TURNS: usize = 50_000;

impl Gpu {
    /// As `cpu::similarity::sums`, before its shifts are undone.
    pub fn similarity_sums(
        &self,
        points: MatRef<f64>,
        coefficients: MatRef<f32>,
        queries: MatRef<f64>,
        shifts: &[f64],
        interrupt: &Interrupt,
    ) -> Result<Mat<f32>> {
        let (pitch, label_pitch) = (points.ncols().next_multiple_of(4), coefficients.ncols().next_multiple_of(TILE));
        let block = (STAGING_BYTES as usize / (4 * pitch.max(label_pitch))).clamp(1, 16_384);
        let span = (SUBMISSION_WORK / (block * label_pitch * (1 + pitch / 32)))
            .min(16 * LOOP_TURNS / (1 + pitch / 4))
            .clamp(1, block);
        let storage =
            |values: &[f32]| self.buffer_with(BufferUsages::STORAGE | BufferUsages::COPY_SRC, cast_slice(values));
        let spans = (0..points.nrows()).step_by(span).map(|first| {
            let rows = span.min(points.nrows() - first);
            let points = by_rows(points.subrows(first, rows), pitch, |x| x as f32);
            (rows, storage(&points), storage(&by_rows(coefficients.subrows(first, rows), label_pitch, |c| c)))
        });
        let spans: Vec<_> = spans.collect();
        let pipeline = self.compile(&[(NAME, self.shaders.render_plain(NAME)?)])?.remove(0);
        let mut sums = Mat::zeros(queries.nrows(), coefficients.ncols());

        for first in (0..queries.nrows()).step_by(block) {
            let count = block.min(queries.nrows() - first);
            let block_queries = storage(&by_rows(queries.subrows(first, count), pitch, |x| x as f32));
            let shifts = storage(&shifts[first..first + count].iter().map(|&shift| shift as f32).collect::<Vec<_>>());
            let totals = storage(&vec![0.0; count * label_pitch]);
            for (rows, points, coefficients) in &spans {
                interrupt.check()?;
                let shape = self.buffer_with(
                    BufferUsages::UNIFORM,
                    cast_slice(&[count, *rows, pitch / 4, label_pitch / 4].map(|size| size as u32)),
                );
                let buffers = vec![&shape, &block_queries, points, coefficients, &shifts, &totals];
                let mut encoder = self.encoder();
                let recipe = Recipe { name: NAME, grid: [count.div_ceil(TILE), 1], buffers };
                Kernel::new(self, pipeline.clone(), recipe).dispatch(self, &mut encoder, label_pitch / TILE);
                self.submit(encoder);
            }
            let staging = self.buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST, totals.size());
            self.read_after(self.encoder(), &[(&totals, 0..totals.size())], &staging, |bytes| {
                let found = MatRef::from_row_major_slice(cast_slice::<u8, f32>(bytes), count, label_pitch);
                sums.subrows_mut(first, count).copy_from(found.subcols(0, coefficients.ncols()));
            })?;
        }
        Ok(sums)
    }
}

fn by_rows<T: Copy>(matrix: MatRef<T>, pitch: usize, convert: impl Fn(T) -> f32) -> Vec<f32> {
    let entry = |row, column| if column < matrix.ncols() { convert(matrix[(row, column)]) } else { 0.0 };
    (0..matrix.nrows() * pitch).map(|index| entry(index / pitch, index % pitch)).collect()
}
