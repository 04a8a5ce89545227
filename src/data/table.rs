//! A user's matrix as the solver sees it: whitened in float64, before it is rounded to float32.

use std::ops::Range;
use std::sync::OnceLock;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::Standardised;
use super::column::Column;
use super::whitening::Basis;
use crate::numeric::parallel;
use crate::numeric::products::{PER_STEP, apply, columns_of, dot};

/// Rows that are whitened while they are in cache.
const RUN_ROWS: usize = 480;
/// Columns of a triangular basis that are taken together.
const BAND: usize = 96;
/// Keeps float32 finite. Under any l2 a weight with this penalty is too small to move a score.
const LARGEST_PENALTY: f64 = 1e24;

/// A whitened matrix: under the row weights, its columns are uncorrelated and have a mean square of one.
pub struct Table {
    pub rows: usize,
    /// The number of columns. Any intercept's column of ones is the last.
    pub width: usize,
    /// The whitened rows, as `[row][column]`.
    pub values: Vec<f64>,
    /// The user's |w|^2 is the sum of these times the squared weights, if it was made to be `penalised`.
    pub penalties: Vec<f64>,
    pub penalised: bool,
    /// Each row's Euclidean norm.
    pub norms: Vec<f64>,
    pub intercept: bool,
    weights: Option<Vec<f64>>,
    columns: Vec<Column>,
    basis: Basis,
    standardised: OnceLock<Standardised>,
}

impl Table {
    /// The width is the rank plus any intercept, or `least_width` if that is more: then columns of zeros fill up.
    /// `weights` have a mean of one.
    pub fn new(
        mut matrix: Mat<f64>,
        weights: Option<&[f64]>,
        intercept: bool,
        penalised: bool,
        least_width: usize,
    ) -> Self {
        let (rows, prepare) = (matrix.nrows(), |column| Column::prepare(column, weights, intercept));
        let columns = parallel::each(columns_of(&mut matrix), 4 * rows, prepare);
        let sizes: Vec<_> = columns.iter().map(|column| column.size).collect();
        let roots = weights.map(|weights| weights.iter().map(|weight| weight.sqrt()).collect::<Vec<_>>());
        let weighted =
            roots.map(|roots| Mat::from_fn(rows, sizes.len(), |row, column| roots[row] * matrix[(row, column)]));
        let basis = Basis::new(weighted.as_ref().unwrap_or(&matrix).as_ref(), &sizes, penalised);
        let width = (basis.to_user.ncols() + usize::from(intercept)).max(least_width).max(1);
        let (values, norms) = whiten(matrix.as_ref(), &sizes, &basis, width, intercept);

        let mut penalties: Vec<_> =
            basis.to_user.col_iter().map(|column| column.squared_norm_l2().min(LARGEST_PENALTY)).collect();
        penalties.resize(width, 1.0);
        if intercept {
            penalties[width - 1] = 0.0;
        }
        Self {
            rows,
            width,
            values,
            penalties,
            penalised,
            norms,
            intercept,
            weights: weights.map(Vec::from),
            columns,
            basis,
            standardised: OnceLock::new(),
        }
    }

    pub fn matrix(&self) -> MatRef<'_, f64> {
        MatRef::from_row_major_slice(&self.values, self.rows, self.width)
    }

    /// The columns of zeros that pad the table to its width.
    pub fn padding(&self) -> Range<usize> {
        self.rank()..self.width - usize::from(self.intercept)
    }

    pub fn standardised(&self) -> &Standardised {
        // The value is made outside the `OnceLock`: making it shares work among threads, and one that waited here could
        // deadlock.
        self.standardised.get().unwrap_or_else(|| {
            let made = Standardised::new(
                self.matrix(),
                self.basis.from_user.as_ref(),
                self.weights.as_deref(),
                &self.penalties,
            );
            self.standardised.get_or_init(|| made)
        })
    }

    pub fn rank(&self) -> usize {
        self.basis.to_user.ncols()
    }

    /// The columns that take part in some linear dependency, constant ones included.
    pub fn dependent_columns(&self) -> Vec<usize> {
        (0..self.columns.len()).filter(|&column| self.basis.dependencies.row(column).norm_l2() > 1e-6).collect()
    }

    /// A basis of the coefficients that give every row the same score, or without an intercept a score of zero.
    pub fn dependencies(&self) -> Vec<Vec<f64>> {
        let raw = |(entry, column): (&f64, &Column)| if entry.abs() > 1e-9 { entry / column.size } else { 0.0 };
        self.basis.dependencies.col_iter().map(|unit| unit.iter().zip(&self.columns).map(raw).collect()).collect()
    }

    /// Zeroes the user's weights that move scores by less than `share` of what the strongest does.
    pub fn drop_negligible(&self, user: &mut [f64], share: f64) {
        let effects: Vec<_> =
            user.iter().zip(&self.columns).map(|(weight, column)| weight.abs() * column.size).collect();
        let least = share * effects.iter().copied().fold(0.0, f64::max);
        for index in (0..effects.len()).filter(|&index| effects[index] < least) {
            user[self.columns.len()] += std::mem::take(&mut user[index]) * self.columns[index].mean;
        }
    }

    /// The score of the mean row, without the intercept. It is zero if the table has none.
    pub fn mean_score(&self, user: &[f64]) -> f64 {
        user.iter().zip(&self.columns).map(|(weight, column)| weight * column.mean).sum()
    }

    /// The user's weights and, last, the intercept (zero if there is none).
    pub fn user_weights(&self, weights: &[f64]) -> Vec<f64> {
        self.mapped(self.basis.to_user.as_ref(), weights)
    }

    /// As `user_weights`, but among all weights with the same scores, those that are least in `Standardised`'s norm.
    pub fn standardised_user_weights(&self, weights: &[f64]) -> Vec<f64> {
        self.mapped(self.standardised().to_user.as_ref(), weights)
    }

    fn mapped(&self, to_user: MatRef<f64>, weights: &[f64]) -> Vec<f64> {
        let mut user = apply(to_user, &weights[..self.rank()]);
        user.push(if self.intercept { weights[self.width - 1] - self.mean_score(&user) } else { 0.0 });
        user
    }

    /// As `user_weights`, for a fit under a penalty. A weight whose penalty was capped at `LARGEST_PENALTY` came out
    /// too large, and is scaled back.
    pub fn penalised_user_weights(&self, weights: &[f64]) -> Vec<f64> {
        let mut weights = weights.to_vec();
        for (axis, weight) in
            weights.iter_mut().enumerate().filter(|(axis, _)| self.penalties[*axis] == LARGEST_PENALTY)
        {
            *weight *= LARGEST_PENALTY / self.basis.to_user.col(axis).squared_norm_l2();
        }
        self.user_weights(&weights)
    }

    /// The inverse of `user_weights`: whitened weights that give the same scores. Only a table with an intercept reads
    /// one.
    pub fn whitened_weights(&self, user: &[f64]) -> Vec<f64> {
        let d = self.columns.len();
        let mut weights = apply(self.basis.from_user.as_ref(), &user[..d]);
        weights.resize(self.width, 0.0);
        if self.intercept {
            weights[self.width - 1] = user[d] + self.mean_score(&user[..d]);
        }
        weights
    }

    /// Turns a weighted mean of whitened rows into the same mean of the user's rows, and then of the intercept's one.
    pub fn user_moments(&self, moments: &[f64]) -> Vec<f64> {
        let of_one = if self.intercept { moments[self.width - 1] } else { 0.0 };
        let centred = apply(self.basis.from_user.transpose(), &moments[..self.rank()]);
        centred
            .iter()
            .zip(&self.columns)
            .map(|(moment, column)| moment + of_one * column.mean)
            .chain([of_one])
            .collect()
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Table({} x {})", self.rows, self.width)
    }
}

/// The rows in `basis`, each `width` long, and their norms.
fn whiten(
    unit_columns: MatRef<f64>,
    sizes: &[f64],
    basis: &Basis,
    width: usize,
    intercept: bool,
) -> (Vec<f64>, Vec<f64>) {
    let (rows, (d, rank)) = (unit_columns.nrows(), basis.to_user.shape());
    let change = Mat::from_fn(rank, d, |axis, column| basis.to_user[(column, axis)] * sizes[column]);
    let (mut values, band) = (vec![0.0; rows * width], if basis.triangular { BAND } else { d });
    let runs = parallel::ranges(rows, RUN_ROWS).zip(values.chunks_mut(RUN_ROWS * width));
    let norms = parallel::each(runs, RUN_ROWS * width * (d / PER_STEP + 2), |(rows, values)| {
        for axes in parallel::ranges(rank, band) {
            let used = if basis.triangular { axes.end } else { d };
            let whitened = MatMut::from_column_major_slice_mut(values, width, rows.len()).get_mut(axes.clone(), ..);
            let raw = unit_columns.get(rows.clone(), ..used).transpose();
            matmul(whitened, Accum::Replace, change.get(axes, ..used), raw, 1.0, Par::Seq);
        }
        values.chunks_mut(width).filter(|_| intercept).for_each(|row| row[width - 1] = 1.0);
        values.chunks(width).map(|row| dot(row, row).sqrt()).collect::<Vec<_>>()
    });
    (values, norms.concat())
}
