//! A change of basis that makes a matrix's columns uncorrelated and of unit size, and any penalty diagonal.

use faer::linalg::triangular_inverse::invert_lower_triangular;
use faer::{Mat, MatRef, Par, Side};

use crate::numeric::products::{gram_of, product};
use crate::numeric::row_space::{echelon, orthonormal};

/// Among columns of unit size, a direction this much shorter than the longest is rounding, not data.
const RANK_TOLERANCE: f64 = 1e-11;
/// The Gram matrix's rounding is multiplied by its inverse. Up to this trace the result is white to about 1e-6.
const LARGEST_INVERSE_TRACE: f64 = 1e8;

/// For a matrix X with `rank` independent columns, Z = X `to_user` has Z'Z = n I, and X = Z `from_user`.
/// The columns of `to_user` lie in X's row space, so weights come out with the least norm.
/// If there is a penalty, those columns are also orthogonal, which makes the penalty diagonal.
pub struct Basis {
    pub to_user: Mat<f64>,
    pub from_user: Mat<f64>,
    /// Combinations of the unit-sized columns that vanish.
    pub dependencies: Mat<f64>,
    /// Whether `to_user` is zero below its diagonal.
    pub triangular: bool,
}

/// Each direction's length under `matrix`, longest first, and the directions.
pub(super) fn principal_axes(matrix: MatRef<f64>) -> (Vec<f64>, Mat<f64>) {
    // The Gram matrix is fast, but squares the condition number.
    if matrix.nrows() >= matrix.ncols() {
        let eigen = gram_of(matrix).self_adjoint_eigen(Side::Lower).expect("the matrix is finite");
        let squares: Vec<_> = eigen.S().column_vector().iter().rev().copied().collect();
        if squares[squares.len() - 1] > 1e-6 * squares[0] {
            return (squares.into_iter().map(f64::sqrt).collect(), eigen.U().reverse_cols().to_owned());
        }
    }
    singular_axes(matrix)
}

fn singular_axes(matrix: MatRef<f64>) -> (Vec<f64>, Mat<f64>) {
    let svd = if matrix.nrows() > matrix.ncols() { matrix.qr().thin_R().svd() } else { matrix.svd() }
        .expect("the matrix is finite");
    (svd.S().column_vector().iter().copied().collect(), svd.V().to_owned())
}

/// An orthonormal basis of the directions that `matrix` shrinks below `tolerance` times its longest.
pub fn null_space(matrix: MatRef<f64>, tolerance: f64) -> Mat<f64> {
    if matrix.nrows() == 0 {
        return Mat::identity(matrix.ncols(), matrix.ncols());
    }
    // The Gram matrix picks out the short directions, and only those need the matrix's own digits.
    let eigen = gram_of(matrix).self_adjoint_eigen(Side::Lower).expect("the matrix is finite");
    let squares = eigen.S().column_vector();
    let longest = squares[squares.nrows() - 1];
    let short = eigen.U().get(.., ..squares.iter().filter(|&&square| square <= 1e-4 * longest).count());
    if short.ncols() == 0 {
        return short.to_owned();
    }
    let (lengths, axes) = singular_axes(product(matrix, short).as_ref());
    let rank = lengths.partition_point(|&length| length > tolerance * longest.sqrt());
    product(short, axes.get(.., rank..))
}

impl Basis {
    /// `matrix` is X with each column divided by its entry in `sizes`, which gives it a norm of one or zero.
    pub fn new(matrix: MatRef<f64>, sizes: &[f64], penalised: bool) -> Self {
        let scales: Vec<_> = sizes.iter().map(|size| size / (matrix.nrows() as f64).sqrt()).collect();
        let (mut basis, row_space) = Self::by_cholesky(matrix, &scales)
            .map_or_else(|| Self::by_singular_values(matrix, &scales), |basis| (basis, None));
        if penalised {
            basis.make_orthogonal();
        }
        if let Some(row_space) = row_space {
            basis.to_user = product(row_space.as_ref(), basis.to_user.as_ref());
        }
        basis
    }

    /// A rotation is exact only beside the longest axis, and a tiny column of X makes a huge one.
    /// So the long axes are settled first, and then the rest again among themselves.
    fn make_orthogonal(&mut self) {
        let (mut settled, rank) = (0, self.to_user.ncols());
        while settled < rank {
            let (lengths, rotation) = principal_axes(self.to_user.get(.., settled..));
            let turned = product(self.to_user.get(.., settled..), rotation.as_ref());
            self.to_user.get_mut(.., settled..).copy_from(turned);
            let turned = product(rotation.transpose(), self.from_user.get(settled.., ..));
            self.from_user.get_mut(settled.., ..).copy_from(turned);
            settled += lengths.partition_point(|&length| length > 1e-5 * lengths[0]).max(1);
            // Each pass gains about sixteen digits, and the limits on values leave fewer than 500 to gain.
            for _ in 0..40 {
                if settled == rank || !self.clear_of(settled) {
                    break;
                }
            }
        }
        self.triangular = false;
    }

    /// Takes out of the later axes the rounding that lies along the first `settled`.
    /// Says whether that was much of any row, where it then leaves rounding of its own.
    fn clear_of(&mut self, settled: usize) -> bool {
        let (long, mut rest) = self.to_user.as_mut().split_at_col_mut(settled);
        let long = long.as_ref();
        let mut shares = product(long.transpose(), rest.as_ref());
        for (shares, axis) in shares.row_iter_mut().zip(long.col_iter()) {
            let squared_length = axis.squared_norm_l2();
            shares.iter_mut().for_each(|share| *share /= squared_length);
        }
        let rounding = product(long, shares.as_ref());
        rest -= &rounding;
        let (mut long_rows, other_rows) = self.from_user.as_mut().split_at_row_mut(settled);
        long_rows += product(shares.as_ref(), other_rows.as_ref());
        rounding.row_iter().zip(rest.row_iter()).any(|(rounding, rest)| rounding.norm_max() > 100.0 * rest.norm_max())
    }

    /// Whitens by the Cholesky factor of the Gram matrix. `None` unless the columns are far from dependent.
    fn by_cholesky(matrix: MatRef<f64>, scales: &[f64]) -> Option<Self> {
        let d = matrix.ncols();
        let factor = (matrix.nrows() >= d).then(|| gram_of(matrix))?.llt(Side::Lower).ok()?;
        let (lower, mut inverse) = (factor.L(), Mat::zeros(d, d));
        invert_lower_triangular(inverse.as_mut(), lower, Par::Seq);
        (inverse.squared_norm_l2() < LARGEST_INVERSE_TRACE).then(|| Self {
            to_user: Mat::from_fn(d, d, |column, axis| inverse[(axis, column)] / scales[column]),
            from_user: Mat::from_fn(d, d, |axis, column| lower[(column, axis)] * scales[column]),
            dependencies: Mat::zeros(d, 0),
            triangular: true,
        })
    }

    /// Whitens by the singular values. Also gives orthonormal axes of X's row space, and leaves `to_user` in those.
    fn by_singular_values(matrix: MatRef<f64>, scales: &[f64]) -> (Self, Option<Mat<f64>>) {
        let ((lengths, axes), d) = (singular_axes(matrix), matrix.ncols());
        let rank = lengths.partition_point(|&length| length > RANK_TOLERANCE * lengths[0].max(1.0));
        let dependencies = axes.get(.., rank..).to_owned();
        let unit_columns = Mat::from_fn(rank, d, |axis, column| lengths[axis] * axes[(column, axis)]);
        let (leads, steps) = echelon(unit_columns, scales, RANK_TOLERANCE);
        let from_user = Mat::from_fn(leads.len(), d, |axis, column| leads[axis] * steps[axis][column]);

        let (rank, steps) = (leads.len(), Mat::from_fn(leads.len(), d, |axis, column| steps[axis][column]));
        let (row_space, mut inverse) = (orthonormal(steps.transpose().to_owned()), Mat::zeros(rank, rank));
        invert_lower_triangular(inverse.as_mut(), product(steps.as_ref(), row_space.as_ref()).as_ref(), Par::Seq);
        let to_user = Mat::from_fn(rank, rank, |row, axis| inverse[(row, axis)] / leads[axis]);
        (Self { to_user, from_user, dependencies, triangular: false }, Some(row_space))
    }
}
