//! A user's matrix as the solver sees it: whitened in float64, before it is rounded to float32.

use faer::linalg::matmul::matmul;
use faer::{Accum, ColRef, Mat, MatMut, MatRef, Par};

use super::column::{Column, columns_of};
use super::parallel;
use super::products::{PER_STEP, dot, product};
use super::whitening::Basis;

/// Rows that are whitened while they are in cache.
const RUN_ROWS: usize = 480;
/// Columns of a triangular basis that are taken together.
const BAND: usize = 96;
/// Keeps float32 finite. Under any l2 a weight with this penalty is too small to move a score.
const LARGEST_PENALTY: f64 = 1e24;

pub struct Table {
    pub rows: usize,
    /// The intercept's column of ones is the last.
    pub width: usize,
    /// `[row][column]`.
    pub values: Vec<f64>,
    /// The user's |w|^2 is the sum of these times the squared weights, if it was made to be `penalised`.
    pub penalties: Vec<f64>,
    pub penalised: bool,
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
    pub fn new(mut matrix: Mat<f64>, intercept: bool, penalised: bool, least_width: usize) -> Self {
        let rows = matrix.nrows();
        let columns = parallel::each(columns_of(&mut matrix), 4 * rows, |column| Column::prepare(column, intercept));
        let sizes: Vec<_> = columns.iter().map(|column| column.size).collect();
        let basis = Basis::new(matrix.as_ref(), &sizes, penalised);
        let width = (basis.to_user.ncols() + usize::from(intercept)).max(least_width).max(1);
        let (values, reach) = whiten(matrix.as_ref(), &sizes, &basis, width, intercept);

        let mut penalties: Vec<_> =
            basis.to_user.col_iter().map(|column| column.squared_norm_l2().min(LARGEST_PENALTY)).collect();
        penalties.resize(width, 1.0);
        if intercept {
            penalties[width - 1] = 0.0;
        }
        let squeeze = columns.iter().map(|column| column.squeeze).fold(1.0, f64::min);
        let means = columns.iter().map(|column| column.mean).collect();
        let witnesses = columns.into_iter().flat_map(|column| column.witnesses).collect();
        Self { rows, width, values, penalties, penalised, reach, squeeze, intercept, means, basis, witnesses }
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

    /// The same for a fit under a penalty, where a weight whose penalty was capped came out too large by as much.
    pub fn penalised_user_weights(&self, weights: &[f64]) -> Vec<f64> {
        let mut weights = weights.to_vec();
        for (axis, weight) in
            weights.iter_mut().enumerate().filter(|(axis, _)| self.penalties[*axis] == LARGEST_PENALTY)
        {
            *weight *= LARGEST_PENALTY / self.basis.to_user.col(axis).squared_norm_l2();
        }
        self.user_weights(&weights)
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

/// The rows in `basis`, each `width` long, and the largest one's norm.
fn whiten(unit_columns: MatRef<f64>, sizes: &[f64], basis: &Basis, width: usize, intercept: bool) -> (Vec<f64>, f64) {
    let (rows, (d, rank)) = (unit_columns.nrows(), basis.to_user.shape());
    let change = Mat::from_fn(rank, d, |axis, column| basis.to_user[(column, axis)] * sizes[column]);
    let (mut values, band) = (vec![0.0; rows * width], if basis.triangular { BAND } else { d });
    let runs = parallel::ranges(rows, RUN_ROWS).zip(values.chunks_mut(RUN_ROWS * width));
    let reaches = parallel::each(runs, RUN_ROWS * width * (d / PER_STEP + 2), |(rows, values)| {
        for axes in parallel::ranges(rank, band) {
            let used = if basis.triangular { axes.end } else { d };
            let whitened = MatMut::from_column_major_slice_mut(values, width, rows.len()).get_mut(axes.clone(), ..);
            let raw = unit_columns.get(rows.clone(), ..used).transpose();
            matmul(whitened, Accum::Replace, change.get(axes, ..used), raw, 1.0, Par::Seq);
        }
        values.chunks_mut(width).filter(|_| intercept).for_each(|row| row[width - 1] = 1.0);
        values.chunks(width).map(|row| dot(row, row)).fold(0.0, f64::max)
    });
    (values, reaches.into_iter().fold(0.0, f64::max).sqrt())
}
