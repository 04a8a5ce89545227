//! A change of basis that makes a matrix's columns uncorrelated and of unit size, and the penalty diagonal.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par, Side};

/// Among columns of unit size, a direction this much shorter than the longest is rounding, not data.
const RANK_TOLERANCE: f64 = 1e-11;

/// For a matrix X with `rank` independent columns, Z = X `to_user` has Z'Z = n I, and X = Z `from_user`.
/// The columns of `to_user` are orthogonal, and lie in X's row space, so weights come out with the least norm.
pub struct Basis {
    pub to_user: Mat<f64>,
    pub from_user: Mat<f64>,
    /// Combinations of the unit-sized columns that vanish.
    pub dependencies: Mat<f64>,
}

pub fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    matmul(&mut product, Accum::Replace, left, right, 1.0, Par::Seq);
    product
}

/// Each direction's length under `matrix`, longest first, and the directions.
fn principal_axes(matrix: MatRef<f64>) -> (Vec<f64>, Mat<f64>) {
    // The Gram matrix is fast, but squares the condition number.
    if matrix.nrows() >= matrix.ncols() {
        let eigen = product(matrix.transpose(), matrix).self_adjoint_eigen(Side::Lower).expect("the matrix is finite");
        let squares: Vec<_> = eigen.S().column_vector().iter().rev().copied().collect();
        if squares[squares.len() - 1] > 1e-6 * squares[0] {
            return (squares.into_iter().map(f64::sqrt).collect(), eigen.U().reverse_cols().to_owned());
        }
    }
    let svd = if matrix.nrows() > matrix.ncols() { matrix.qr().thin_R().svd() } else { matrix.svd() }
        .expect("the matrix is finite");
    (svd.S().column_vector().iter().copied().collect(), svd.V().to_owned())
}

/// An orthonormal basis of the directions that `matrix` shrinks below `tolerance` times its longest.
pub fn null_space(matrix: MatRef<f64>, tolerance: f64) -> Mat<f64> {
    if matrix.nrows() == 0 {
        return Mat::identity(matrix.ncols(), matrix.ncols());
    }
    let (lengths, axes) = principal_axes(matrix);
    let rank = lengths.partition_point(|&length| length > tolerance * lengths[0]);
    axes.subcols(rank, axes.ncols() - rank).to_owned()
}

impl Basis {
    /// Scales the columns of `matrix` to unit size on the way, and returns those sizes too.
    pub fn new(matrix: &mut Mat<f64>) -> (Self, Vec<f64>) {
        let (root_n, d) = ((matrix.nrows() as f64).sqrt(), matrix.ncols());
        let sizes: Vec<_> = matrix
            .col_iter()
            .map(|column| Some(column.norm_l2()).filter(|&size| size > 1e-140).unwrap_or(1.0))
            .collect();
        (0..d).for_each(|column| matrix.col_as_slice_mut(column).iter_mut().for_each(|x| *x /= sizes[column]));
        let (lengths, axes) = principal_axes(matrix.as_ref());
        let rank = lengths.partition_point(|&length| length > RANK_TOLERANCE * lengths[0].max(1.0));

        let mut to_user =
            Mat::from_fn(d, rank, |column, axis| axes[(column, axis)] * root_n / (lengths[axis] * sizes[column]));
        let mut from_user =
            Mat::from_fn(rank, d, |axis, column| axes[(column, axis)] * lengths[axis] * sizes[column] / root_n);
        // Rounding in a dependency would be blown up by the ratio of the columns' sizes.
        let exact = |entry: f64| if entry.abs() < 1e-13 { 0.0 } else { entry };
        let dependencies = Mat::from_fn(d, d - rank, |column, axis| exact(axes[(column, rank + axis)]));
        if 0 < rank && rank < d {
            let null =
                orthonormal(Mat::from_fn(d, d - rank, |column, axis| dependencies[(column, axis)] / sizes[column]));
            to_user -= product(null.as_ref(), product(null.transpose(), to_user.as_ref()).as_ref());
        }
        if rank > 0 {
            let rotation = principal_axes(to_user.as_ref()).1;
            (to_user, from_user) =
                (product(to_user.as_ref(), rotation.as_ref()), product(rotation.transpose(), from_user.as_ref()));
        }
        (Self { to_user, from_user, dependencies }, sizes)
    }
}

/// Gram-Schmidt, twice over. It only ever combines columns, so an entry that is zero in all of them stays zero.
fn orthonormal(mut columns: Mat<f64>) -> Mat<f64> {
    for index in 0..columns.ncols() {
        let (done, mut rest) = columns.as_mut().split_at_col_mut(index);
        let (done, mut column) = (done.as_ref(), rest.as_mut().subcols_mut(0, 1));
        for _ in 0..2 {
            column -= product(done, product(done.transpose(), column.as_ref()).as_ref());
        }
        let length = column.norm_l2();
        column.col_mut(0).iter_mut().for_each(|entry| *entry /= length);
    }
    columns
}
