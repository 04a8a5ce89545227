//! A loss with a corner at a margin of one: Newton's method on ever narrower roundings of it.
//!
//! Rows far from the corner are linear in the weights, so one row stands for them all until one of them comes near
//! (the "glob" of Portnoy and Koenker, 1997).

use super::newton::MOST_STEPS;
use super::objective::Row;
use super::{Ending, Features, Objective};
use crate::Result;
use crate::solver::Status;
use crate::solver::convergence::{self, OBJECTIVE_ROUNDING};
use crate::solver::course::FIRST_WIDTH;

/// The least and the most by which a stage narrows the corner.
const NARROWING: (f64, f64) = (5.0, 1e3);
/// Float64 margins cannot resolve a narrower corner.
const LAST_WIDTH: f64 = 1e-11;
/// These four are in widths. A stage ends when no margin would move further than this.
const SETTLED: f64 = 0.1;
/// A row this near the corner has a slope strictly between the two sides', so every minimiser has it on the corner.
const HELD: f64 = 9.0;
/// A row stays in the glob if it keeps this far away, and goes into it from this far away.
const FELT: f64 = 12.0;
const SCREENED: f64 = 20.0;
/// The rows nearest the corner stay out of the glob, this many for each weight.
const LEAST_ROWS: usize = 3;

impl Row {
    /// How far `margin` is from the row's nearest corner.
    fn distance(&self, margin: f64) -> f64 {
        (if self.mirrored == 0.0 { margin } else { margin.abs() } - 1.0).abs()
    }
}

impl Objective<'_> {
    pub(super) fn minimise_cornered(&self, weights: &mut [f64], corner_width: f64, tol: f64) -> Result<Ending> {
        let (mut width, mut margins) =
            (if corner_width > 0.0 { corner_width } else { FIRST_WIDTH }, self.margins(weights));
        let mut previous: Option<(f64, Vec<f64>, Vec<f64>)> = None;
        loop {
            let predicted = margins.clone();
            let ending = self.minimise_rounded(weights, &mut margins, width)?;
            if ending.status == Status::Unbounded || ending.is_tied {
                return Ok(ending);
            }
            let value = self.value_at(&margins, weights);
            let is_last = width <= LAST_WIDTH || convergence::is_gap_closed(self.gap(&margins, width), value, tol);
            if ending.status != Status::Converged || is_last {
                let may_tie = ending.status == Status::Converged && self.fit.l2 == 0.0 && self.fit.is_convex();
                let is_tied = may_tie && !self.is_held_by(&margins, |row, margin| row.distance(margin) < HELD * width);
                return Ok(Ending { objective: value, is_tied, ..ending });
            }
            // Once the rows on the corner are known, the minima lie on a line. The better it predicts, the longer the stride.
            let miss =
                margins.iter().zip(predicted).fold(0.0, |miss, (found, predicted)| (found - predicted).abs().max(miss));
            let narrowing =
                if previous.is_some() { (width / miss).clamp(NARROWING.0, NARROWING.1) } else { NARROWING.0 };
            let next = (width / narrowing).max(LAST_WIDTH);
            if let Some((wider, earlier_weights, earlier_margins)) =
                previous.replace((width, weights.to_vec(), margins.clone()))
            {
                let pace = (width - next) / (wider - width);
                let values = weights.iter_mut().zip(earlier_weights).chain(margins.iter_mut().zip(earlier_margins));
                values.for_each(|(value, earlier)| *value += pace * (*value - earlier));
            }
            width = next;
        }
    }

    /// By how much the tangents of the rounded losses lie below the exact ones.
    fn gap(&self, margins: &[f64], width: f64) -> f64 {
        let loss = self.fit.loss;
        let gap =
            |margin: f64, weight: f64| weight.abs() * (loss.value(margin) + loss.at(margin, width)[1] * (1.0 - margin));
        let near =
            self.rows.iter().zip(margins).filter(|(row, margin)| row.distance(**margin) < 2.0 * SCREENED * width);
        near.map(|(row, &margin)| gap(margin, row.own) + gap(-margin, row.mirrored)).sum()
    }

    /// One stage. `margins` are those of `weights`, before and after.
    fn minimise_rounded(&self, weights: &mut [f64], margins: &mut Vec<f64>, width: f64) -> Result<Ending> {
        let mut distances: Vec<_> =
            self.rows.iter().zip(&*margins).map(|(row, &margin)| row.distance(margin)).collect();
        let mut near = vec![false; distances.len()];
        let mut count = LEAST_ROWS * weights.len();
        // The glob is a lower bound only where no weight is negative.
        while 2 * count < near.len() && self.fit.is_convex() {
            let reach = distances.clone().select_nth_unstable_by(count, f64::total_cmp).1.max(SCREENED * width);
            near.iter_mut().zip(&distances).for_each(|(near, &distance)| *near |= distance <= reach);
            let (values, rows) = self.with_glob(&near, margins);
            if 2 * rows.len() > near.len() {
                break;
            }
            let mut found = weights.to_vec();
            let ending = self.with_rows(Features::Double(&values), rows).newton(
                &mut found,
                width,
                SETTLED * width,
                MOST_STEPS,
            )?;
            let (moved, mut strays) = (self.margins(&found), 0);
            for (index, row) in self.rows.iter().enumerate().filter(|(index, _)| !near[*index]) {
                let (before, after) = (margins[index], moved[index]);
                let crossed =
                    (before > 1.0) != (after > 1.0) || (row.mirrored != 0.0 && (before < -1.0) != (after < -1.0));
                if crossed || row.distance(after) < FELT * width {
                    (distances[index], strays) = (distances[index].min(row.distance(after)), strays + 1);
                }
            }
            if strays == 0 && ending.status == Status::Converged {
                weights.copy_from_slice(&found);
                *margins = moved;
                return Ok(ending);
            }
            count = 2 * near.iter().filter(|&&near| near).count();
        }
        let ending = self.newton(weights, width, SETTLED * width, MOST_STEPS)?;
        *margins = self.margins(weights);
        Ok(ending)
    }

    /// The `near` rows, signed by their labels, and then one row whose loss is the sum of all the others'.
    fn with_glob(&self, near: &[bool], margins: &[f64]) -> (Vec<f64>, Vec<Row>) {
        let (width, mut rows) = (self.penalties.len(), Vec::new());
        let (mut values, mut slopes, mut total) = (Vec::new(), vec![0.0; near.len()], 0.0);
        for (((row, &margin), slope), &near) in self.rows.iter().zip(margins).zip(&mut slopes).zip(near) {
            if near {
                let start = values.len();
                values.resize(start + width, 0.0);
                self.add_row(row, 1.0, &mut values[start..]);
                rows.push(Row::signed(start, row.own, row.mirrored));
            } else {
                let (own, mirrored) = (row.own * f64::from(margin < 1.0), row.mirrored * f64::from(margin > -1.0));
                (*slope, total) = (own - mirrored, total + own + mirrored);
            }
        }
        if total > 0.0 {
            rows.push(Row::signed(values.len(), total, 0.0));
            values.extend(self.sum_of_rows(|row| slopes[row]).into_iter().map(|sum| sum / total));
        }
        (values, rows)
    }

    /// The intercept is last and has no penalty, so a range of them can do equally well. This takes its middle.
    pub fn centre_intercept(&self, weights: &mut [f64]) {
        let (margins, mut ends) = (self.margins(weights), [f64::NEG_INFINITY, f64::INFINITY]);
        for (row, margin) in self.rows.iter().zip(&margins) {
            for corner in [1.0].into_iter().chain((row.mirrored != 0.0).then_some(-1.0)) {
                let shift = row.sign * (corner - margin);
                ends = if shift < 0.0 { [ends[0].max(shift), ends[1]] } else { [ends[0], ends[1].min(shift)] };
            }
        }
        let (shift, least) = (ends[0].midpoint(ends[1]), self.value_at(&margins, weights));
        let shifted: Vec<_> = self.rows.iter().zip(&margins).map(|(row, margin)| margin + row.sign * shift).collect();
        if shift.is_finite() && self.value_at(&shifted, weights) <= least + OBJECTIVE_ROUNDING * least.abs() {
            weights[weights.len() - 1] += shift;
        }
    }
}
