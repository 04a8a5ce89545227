//! Decides quasi-separation, once Newton's method has brought the objective to its infimum.
//!
//! Rows that can be separated have huge margins by then, and the others hold the weights in place. If those others
//! leave some directions free, the weights' part in them is the candidate, and its margins are the proof.

use faer::{ColRef, Mat};

use super::{Ending, Objective};
use crate::model::{null_space, product};
use crate::solver::Status;

/// A row with a smaller margin still adds more to the objective than Newton's method leaves undone.
const HELD: f64 = 14.0;
/// A margin this small beside the greatest is zero but for rounding.
const ZERO: f64 = 1e-9;

impl Objective<'_> {
    /// `still` says that Newton's last steps moved no margin. `None` means that it must go on.
    pub(super) fn examine_separation(&self, weights: &[f64], still: bool) -> Option<Ending> {
        let margins = self.margins(weights);
        let held: Vec<_> =
            self.rows.iter().zip(&margins).filter(|(_, margin)| **margin < HELD).map(|(row, _)| row).collect();
        let mut columns = Mat::zeros(weights.len(), held.len());
        held.iter().enumerate().for_each(|(index, row)| self.add_row(row, 1.0, columns.col_as_slice_mut(index)));
        let free = null_space(columns.transpose(), ZERO);

        // Directions that move no row at all are only redundant columns.
        let moves_a_row = |axis: usize| self.margins(free.col_as_slice(axis)).iter().any(|margin| margin.abs() > 1e-7);
        if !(0..free.ncols()).any(moves_a_row) {
            return still.then_some(Status::Converged.into());
        }
        let escape = product(free.as_ref(), product(free.transpose(), ColRef::from_slice(weights).as_mat()).as_ref());
        let escape = escape.col_as_slice(0).to_vec();
        let margins = self.margins(&escape);
        let greatest = margins.iter().copied().fold(0.0, f64::max);
        let separates = greatest > 1.0 && margins.iter().all(|&margin| margin >= -ZERO * greatest);
        separates.then_some(Ending { status: Status::QuasiSeparable, escape: Some(escape) })
    }
}
