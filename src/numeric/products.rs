//! Matrix products in float64, on all threads where that pays.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, ColRef, Mat, MatRef, Par};

use super::parallel;

/// Multiplications in one of `parallel`'s steps, which is about a nanosecond.
pub const PER_STEP: usize = 16;
/// Room for the partial sums of a Gram matrix.
pub const PARTIAL_GRAM_BYTES: usize = 1 << 28;

pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    let size = parallel::piece_size(left.nrows(), right.nrows() * right.ncols() / PER_STEP).max(192);
    parallel::map(parallel::row_blocks(product.as_mut(), size), |(rows, block)| {
        matmul(block, Accum::Replace, left.get(rows, ..), right, 1.0, Par::Seq)
    });
    product
}

pub fn apply(matrix: MatRef<f64>, vector: &[f64]) -> Vec<f64> {
    product(matrix, ColRef::from_slice(vector).as_mat()).col_as_slice(0).to_vec()
}

/// Adds R'R, where R is `rows`, to the lower triangle of `sum`.
pub fn add_gram(sum: &mut Mat<f64>, rows: MatRef<f64>) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    triangular::matmul(sum, lower, Accum::Add, rows.transpose(), full, rows, full, 1.0, Par::Seq);
}

/// The lower triangle of a Gram matrix. `add` adds some of its `rows` rows to a partial sum.
pub fn gram(rows: usize, width: usize, add: impl Fn(&mut Mat<f64>, Range<usize>) + Sync) -> Mat<f64> {
    let most_pieces = (PARTIAL_GRAM_BYTES / (8 * width * width).max(1)).max(1);
    let size = parallel::piece_size(rows, width * (width / PER_STEP + 2)).max(rows.div_ceil(most_pieces)).max(width);
    let partial_sums = parallel::map(parallel::ranges(rows, size), |rows| {
        let mut sum = Mat::zeros(width, width);
        add(&mut sum, rows);
        sum
    });
    let total = partial_sums.into_iter().reduce(|mut total, sum| {
        total += sum;
        total
    });
    total.unwrap_or_else(|| Mat::zeros(width, width))
}

/// The lower triangle of M'M, where M is `matrix`.
pub fn gram_of(matrix: MatRef<f64>) -> Mat<f64> {
    gram(matrix.nrows(), matrix.ncols(), |sum, rows| add_gram(sum, matrix.get(rows, ..)))
}

/// The dot product, taken in eight lanes so that it vectorises.
#[inline(always)]
pub fn dot<T: Copy + Into<f64>>(left: &[T], right: &[f64]) -> f64 {
    let ((lefts, left_rest), (rights, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let rest = left_rest.iter().zip(right_rest).fold(0.0, |sum, (&left, right)| sum + left.into() * right);
    if lefts.is_empty() {
        return rest;
    }
    let mut sums = [0.0; 8];
    for (left, right) in lefts.iter().zip(rights) {
        (0..8).for_each(|lane| sums[lane] += left[lane].into() * right[lane]);
    }
    rest + ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// Each column of `matrix`, as a slice.
pub fn columns_of(matrix: &mut Mat<f64>) -> impl Iterator<Item = &mut [f64]> {
    matrix.col_iter_mut().map(|column| column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut())
}
