//! A table on axes in which the sum of (spread times coefficient)^2 is diagonal. `column::spread` defines a spread.

use faer::{Mat, MatRef};

use super::column::spread;
use super::whitening::principal_axes;
use crate::numeric::products::{apply, product};

pub struct Standardised {
    /// `[row][column]`: the table's rows, turned to these axes. The columns past its rank are as they were.
    pub values: Vec<f64>,
    /// The sum of (spread times coefficient)^2 is the sum of these times the squared weights.
    pub penalties: Vec<f64>,
    /// Each axis, in the table's own coordinates.
    axes: Mat<f64>,
    /// Takes the table's weights to the user's coefficients that give the same scores with the least sum of (spread
    /// times coefficient)^2.
    pub(super) to_user: Mat<f64>,
}

impl Standardised {
    /// The user's centred columns are `rows` times `from_user`. `penalties` are kept for the columns past the rank.
    pub(super) fn new(rows: MatRef<f64>, from_user: MatRef<f64>, weights: Option<&[f64]>, penalties: &[f64]) -> Self {
        let (rank, d) = from_user.shape();
        let user_columns = product(rows.get(.., ..rank), from_user);
        let spreads: Vec<_> = (0..d).map(|column| spread(user_columns.col_as_slice(column), weights)).collect();
        let columns = Mat::from_fn(d, rank, |column, axis| from_user[(axis, column)] / spreads[column]);
        let (lengths, axes) = if rank > 0 { principal_axes(columns.as_ref()) } else { (Vec::new(), Mat::new()) };
        let mut penalties = penalties.to_vec();
        penalties.iter_mut().zip(lengths).for_each(|(penalty, length)| *penalty = length.powi(-2));

        let (turned, along) = (product(rows.get(.., ..rank), axes.as_ref()), product(columns.as_ref(), axes.as_ref()));
        let entry = |row: usize, column: usize| if column < rank { turned[(row, column)] } else { rows[(row, column)] };
        let values =
            (0..rows.nrows()).flat_map(|row| (0..rows.ncols()).map(move |column| entry(row, column))).collect();
        let from_axes = Mat::from_fn(d, rank, |column, axis| along[(column, axis)] * penalties[axis] / spreads[column]);
        Self { values, penalties, to_user: product(from_axes.as_ref(), axes.transpose()), axes }
    }

    /// Turns the table's weights into weights on these axes.
    pub fn enter(&self, weights: &mut [f64]) {
        turn(self.axes.transpose(), weights);
    }

    /// The inverse of `enter`.
    pub fn leave(&self, weights: &mut [f64]) {
        turn(self.axes.as_ref(), weights);
    }
}

fn turn(rotation: MatRef<f64>, weights: &mut [f64]) {
    let weights = &mut weights[..rotation.ncols()];
    weights.copy_from_slice(&apply(rotation, weights));
}
