//! A user's matrix as the solver sees it: whitened in float64, before it is rounded to float32.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColRef, Mat, MatMut, MatRef, Par};

use super::whitening::{Basis, product};

/// Noise soon puts both labels into a set of rows larger than this.
const WITNESS_ROWS: usize = 512;

pub struct Table {
    pub rows: usize,
    /// The intercept's column of ones is the last.
    pub width: usize,
    /// `[row][column]`.
    pub values: Vec<f64>,
    /// The user's |w|^2 is the sum of these times the squared weights.
    pub penalties: Vec<f64>,
    /// The largest row's norm.
    pub reach: f64,
    /// A few huge values make whitening squeeze the rest of their column. This is how far, as a factor of up to one.
    pub squeeze: f64,
    pub intercept: bool,
    means: Vec<f64>,
    basis: Basis,
    /// Sets of rows on which some scorer is positive while it is zero on all others, such as a rare category.
    witnesses: Vec<Vec<u32>>,
}

impl Table {
    /// The width is the rank plus any intercept, or `least_width` if that is more: then columns of zeros fill up.
    pub fn new(mut matrix: Mat<f64>, intercept: bool, least_width: usize) -> Self {
        let (rows, d) = (matrix.nrows(), matrix.ncols());
        let witnesses = (0..d).flat_map(|column| witnesses(matrix.col_as_slice(column), intercept)).collect();
        let means: Vec<_> =
            (0..d).map(|column| if intercept { centre(matrix.col_as_slice_mut(column)) } else { 0.0 }).collect();
        let (basis, sizes) = Basis::new(&mut matrix);
        let squeeze = (0..d).map(|column| squeeze(matrix.col_as_slice(column))).fold(1.0, f64::min);
        let rank = basis.to_user.ncols();
        let width = (rank + usize::from(intercept)).max(least_width).max(1);

        let mut values = vec![0.0; rows * width];
        let from_unit_columns = Mat::from_fn(d, rank, |column, axis| basis.to_user[(column, axis)] * sizes[column]);
        let whitened = MatMut::from_column_major_slice_mut(&mut values, width, rows).subrows_mut(0, rank);
        matmul(whitened, Accum::Replace, from_unit_columns.transpose(), matrix.transpose(), 1.0, Par::Seq);
        // The cap keeps float32 finite. Any penalty holds such a weight at zero either way.
        let mut penalties: Vec<_> = basis.to_user.col_iter().map(|column| column.squared_norm_l2().min(1e24)).collect();
        penalties.resize(width, 1.0);
        if intercept {
            values.iter_mut().skip(width - 1).step_by(width).for_each(|one| *one = 1.0);
            penalties[width - 1] = 0.0;
        }
        let reach =
            values.chunks(width).map(|row| ColRef::from_slice(row).squared_norm_l2()).fold(0.0, f64::max).sqrt();
        Self { rows, width, values, penalties, reach, squeeze, intercept, means, basis, witnesses }
    }

    pub fn rank(&self) -> usize {
        self.basis.to_user.ncols()
    }

    /// The columns that take part in some linear dependency, constant ones included.
    pub fn dependent_columns(&self) -> Vec<usize> {
        (0..self.means.len()).filter(|&column| self.basis.dependencies.row(column).norm_l2() > 1e-6).collect()
    }

    /// The user's weights and, last, the intercept (zero if there is none).
    pub fn user_weights(&self, weights: &[f64]) -> Vec<f64> {
        let mut user = apply(self.basis.to_user.as_ref(), &weights[..self.rank()]);
        let shift: f64 = user.iter().zip(&self.means).map(|(weight, mean)| weight * mean).sum();
        user.push(if self.intercept { weights[self.width - 1] - shift } else { 0.0 });
        user
    }

    /// The inverse of `user_weights`: whitened weights that give the same scores.
    pub fn whitened_weights(&self, user: &[f64]) -> Vec<f64> {
        let d = self.means.len();
        let mut weights = apply(self.basis.from_user.as_ref(), &user[..d]);
        weights.resize(self.width, 0.0);
        if self.intercept {
            weights[self.width - 1] =
                user[d] + user.iter().zip(&self.means).map(|(weight, mean)| weight * mean).sum::<f64>();
        }
        weights
    }

    /// Turns a weighted mean of whitened rows into the same mean of the user's rows, and then of the intercept's one.
    pub fn user_moments(&self, moments: &[f64]) -> Vec<f64> {
        let of_one = if self.intercept { moments[self.width - 1] } else { 0.0 };
        let centred = apply(self.basis.from_user.transpose(), &moments[..self.rank()]);
        centred.iter().zip(&self.means).map(|(moment, mean)| moment + of_one * mean).chain([of_one]).collect()
    }

    /// The bits of `labels` under which a single column separates some rows and leaves the others alone.
    pub fn separated_by_a_column(&self, labels: &[u32]) -> u32 {
        let mixed = |rows: &Vec<u32>| {
            rows.iter().fold(0, |mixed, &row| mixed | (labels[row as usize] ^ labels[rows[0] as usize]))
        };
        self.witnesses.iter().fold(0, |separated, rows| separated | !mixed(rows))
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Table({} x {})", self.rows, self.width)
    }
}

fn apply(matrix: MatRef<f64>, vector: &[f64]) -> Vec<f64> {
    product(matrix, ColRef::from_slice(vector).as_mat()).col_as_slice(0).to_vec()
}

/// Returns the mean. Going by the first value makes a constant column exactly zero, and keeps a large offset's digits.
fn centre(column: &mut [f64]) -> f64 {
    let first = column[0];
    let mean = column.iter().map(|x| x - first).sum::<f64>() / column.len() as f64;
    column.iter_mut().for_each(|x| *x = (*x - first) - mean);
    first + mean
}

/// The usual distance from the median, among the values that differ from it, over the root mean square.
/// `column` has a norm of one. Ordinary long tails, up to a factor of ten, count as no squeeze.
fn squeeze(column: &[f64]) -> f64 {
    let median = |mut values: Vec<f64>| {
        let middle = values.len().checked_sub(1)? / 2;
        Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
    };
    let sample = || column.iter().step_by(column.len().div_ceil(64)).copied();
    let centre = median(sample().collect()).unwrap_or(0.0);
    let usual = median(sample().map(|x| (x - centre).abs()).filter(|&distance| distance > 0.0).collect());
    usual.map_or(1.0, |usual| 10.0 * usual * (column.len() as f64).sqrt())
}

/// The few rows that leave the column's least or greatest value. Without an intercept that value must be zero.
fn witnesses(column: &[f64], intercept: bool) -> impl Iterator<Item = Vec<u32>> {
    let (low, high) = column.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
    let ends = if intercept { vec![low, high] } else { vec![0.0; usize::from(low >= 0.0 || high <= 0.0)] };
    let others = move |end: f64| {
        (0..).zip(column).filter(|(_, x)| **x != end).map(|(row, _)| row).take(WITNESS_ROWS + 1).collect()
    };
    ends.into_iter().map(others).filter(|rows: &Vec<u32>| (1..=WITNESS_ROWS).contains(&rows.len()))
}
