//! The row space of a matrix with dependent columns, exact in each column whatever their sizes.

use faer::{Mat, Side};

use super::parallel;
use super::products::{columns_of, dot, gram_of};

/// Orthonormal columns with the same span, by Cholesky factors: reflections would swamp the tiny entries that tiny
/// columns of X need exact.
/// Each pass with a ridge brings the condition number down far enough for the next.
pub fn orthonormal(mut columns: Mat<f64>) -> Mat<f64> {
    for ridge in [1e-8, 1e-10, 0.0] {
        let mut gram = gram_of(columns.as_ref());
        (0..gram.nrows()).for_each(|index| gram[(index, index)] += ridge);
        let factor = gram.llt(Side::Lower).expect("the columns are independent");
        factor.L().solve_lower_triangular_in_place(columns.as_mut().transpose_mut());
    }
    columns
}

/// Gram-Schmidt on `columns` times `scales`, taking the longest remainder first. For each step: its length, and each
/// column's part along it, over that length. A remainder within `tolerance` is dropped, lest it outweigh a tiny column.
pub fn echelon(mut columns: Mat<f64>, scales: &[f64], tolerance: f64) -> (Vec<f64>, Vec<Vec<f64>>) {
    let (rank, mut leads, mut steps) = (columns.nrows(), Vec::new(), Vec::new());
    let mut remainders: Vec<_> = columns.col_iter().map(|column| column.norm_l2()).collect();
    while leads.len() < rank {
        let open = (0..scales.len()).filter(|&column| remainders[column] > tolerance);
        let lengths = open.map(|column| (remainders[column] * scales[column], column));
        let Some((lead, longest)) = lengths.max_by(|a, b| a.0.total_cmp(&b.0)) else { break };
        let direction: Vec<_> = columns.col(longest).iter().map(|entry| entry / remainders[longest]).collect();
        let open = columns_of(&mut columns).zip(&mut remainders).zip(scales);
        steps.push(parallel::each(open, 2 * rank, |((column, remainder), scale)| {
            if *remainder <= tolerance {
                return 0.0;
            }
            let part = dot(column, &direction);
            column.iter_mut().zip(&direction).for_each(|(entry, along)| *entry -= part * along);
            *remainder = dot(column, column).sqrt();
            part * scale / lead
        }));
        leads.push(lead);
    }
    (leads, steps)
}
