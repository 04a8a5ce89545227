//! Decides quasi-separation, once Newton's method has brought the logistic objective to its infimum.
//!
//! Rows that still add to the objective cannot be separated, so a separating scorer lies in their null space.
//! Whether the other rows have one there is the same question again, on a smaller problem that is well scaled.

use faer::{Mat, Side};

use super::line_search::Point;
use super::newton::MOST_STEPS;
use super::objective::Row;
use super::{Objective, Termination};
use crate::Result;
use crate::data::{Table, null_space};
use crate::numeric::products::{apply, dot, gram_of, product};
use crate::objective::{FitObjective, Loss};
use crate::solver::Status;

/// A row whose loss is at least this share of the objective is not separated: Newton's method would have lowered it.
const HELD: f64 = 1e-10;
/// A part of a row that is this small beside the whole is zero but for rounding.
const ZERO: f64 = 1e-9;
/// The certificate needs every shift below one. docs/threshold.md has the proof.
const SETTLED: f64 = 1e-2;
/// Steps that settle nearly every fit that has a minimiser, from where descent stopped.
const QUICK_STEPS: usize = 6;

impl Objective<'_> {
    /// Decides whether the rows are quasi-separable. `Converged` here says only that a minimiser exists.
    pub(super) fn examine_separation(&self, point: &Point) -> Result<Termination> {
        let is_held = |row: usize| point.terms[row][0] >= HELD * point.size;
        let [held, others] = [true, false].map(|wanted| self.unit_rows(|row| is_held(row) == wanted));
        let free = null_space(held.transpose(), ZERO);
        let parts = product(free.transpose(), others.as_ref());
        let moved: Vec<_> =
            parts.col_iter().map(|part| (part, part.norm_l2())).filter(|(_, size)| *size > ZERO).collect();
        if moved.is_empty() {
            return Ok(Termination::new(Status::Converged, f64::NAN));
        }
        let table = Table::new(
            Mat::from_fn(moved.len(), free.ncols(), |row, axis| moved[row].0[axis] / moved[row].1),
            None,
            false,
            false,
            0,
        );
        let smaller = Objective::on_table(
            &table,
            std::iter::repeat_n(true, moved.len()),
            None,
            &FitObjective::plain(Loss::Logistic, 0.0),
        );
        let mut weights = vec![0.0; table.width];
        let termination = smaller.until(&self.interrupt).newton(&mut weights, 0.0, SETTLED, MOST_STEPS)?;
        if !matches!(termination.status, Status::Separable | Status::QuasiSeparable) {
            return Ok(termination);
        }
        let escape = table.user_weights(&termination.escape.unwrap_or(weights));
        Ok(Termination {
            escape: Some(apply(free.as_ref(), &escape[..free.ncols()])),
            ..Termination::new(Status::QuasiSeparable, f64::NAN)
        })
    }

    /// Minimises a vanishing loss that is not convex, which has a minimiser just when the logistic loss has.
    /// If it has none, `weights` become the logistic fit's.
    pub(super) fn minimise_unless_separated(&self, weights: &mut [f64], settled: f64) -> Result<Termination> {
        let termination = self.newton(weights, 0.0, settled, QUICK_STEPS)?;
        if termination.status != Status::Unfinished {
            return Ok(termination);
        }
        let mut logistic = vec![0.0; weights.len()];
        let termination = self.with_loss(Loss::Logistic).newton(&mut logistic, 0.0, SETTLED, MOST_STEPS)?;
        if !matches!(termination.status, Status::Separable | Status::QuasiSeparable) {
            return self.newton(weights, 0.0, settled, MOST_STEPS);
        }
        weights.copy_from_slice(&logistic);
        Ok(Termination { objective: self.limit(weights, termination.escape.as_deref()), ..termination })
    }

    /// The objective infinitely far along `escape` from `weights`. Without one all rows are separated.
    pub(super) fn limit(&self, weights: &[f64], escape: Option<&[f64]>) -> f64 {
        let Some(escape) = escape else { return 0.0 };
        let (margins, separated) = (self.margins(weights), self.separated_by(escape));
        let terms = self.all_terms(0.0, |row| margins[row]);
        terms.iter().zip(separated).filter(|(_, separated)| !separated).map(|(terms, _)| terms[0]).sum()
    }

    /// For each row that has any weight, whether its margin grows along `escape`.
    pub fn separated_by(&self, escape: &[f64]) -> Vec<bool> {
        let (rows, length) = (self.unit_rows(|_| true), dot(escape, escape).sqrt());
        apply(rows.transpose(), escape).into_iter().map(|margin| margin > ZERO * length).collect()
    }

    /// Whether the rows that `holds` picks, by their margins, leave no direction free that has no penalty.
    pub(super) fn is_held_by(&self, margins: &[f64], holds: impl Fn(&Row, f64) -> bool) -> bool {
        let mut gram = gram_of(self.unit_rows(|row| holds(&self.rows[row], margins[row])).transpose());
        self.penalties
            .iter()
            .enumerate()
            .for_each(|(column, &penalty)| gram[(column, column)] += f64::from(penalty > 0.0) - ZERO);
        gram.llt(Side::Lower).is_ok()
    }

    /// The `chosen` rows as columns, signed by their labels and scaled to a norm of one.
    fn unit_rows(&self, chosen: impl Fn(usize) -> bool) -> Mat<f64> {
        let (rows, width): (Vec<_>, _) =
            ((0..self.rows.len()).filter(|&row| chosen(row)).collect(), self.penalties.len());
        let mut columns = Mat::zeros(width, rows.len());
        for (index, row) in rows.into_iter().enumerate() {
            let column = columns.col_as_slice_mut(index);
            self.add_row(&self.rows[row], 1.0, column);
            let scale = dot(column, column).sqrt().max(f64::MIN_POSITIVE).recip();
            column.iter_mut().for_each(|entry| *entry *= scale);
        }
        columns
    }
}
