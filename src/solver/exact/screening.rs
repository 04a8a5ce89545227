//! Under a loss with a kink, rows far from it are linear in the weights. One row then stands for them all, until
//! one of them comes near: the "glob" of Portnoy and Koenker (1997).

use super::objective::Row;
use super::{FeatureValues, Objective};
use crate::Result;

/// Which rows stay out of the glob.
pub(super) struct Screen {
    /// At least this many, the nearest to the kink in proportion to their norms.
    pub count: usize,
    /// Also any whose margin comes this near the kink.
    pub reach: f64,
}

impl Row {
    /// How far `margin` is from the row's nearest kink.
    pub(super) fn distance(&self, margin: f64) -> f64 {
        (if self.mirrored == 0.0 { margin } else { margin.abs() } - 1.0).abs()
    }

    /// The row's weight on each of its two hinges, or zero where that hinge is flat at `margin`.
    fn sloped(&self, margin: f64) -> [f64; 2] {
        [self.own * f64::from(margin < 1.0), self.mirrored * f64::from(margin > -1.0)]
    }
}

impl Objective<'_> {
    /// Runs `solve` on as few rows as give the same result. `margins` are those of `weights`, before and after.
    pub(super) fn screened<T>(
        &self,
        Screen { count, reach }: Screen,
        norms: &[f64],
        weights: &mut [f64],
        margins: &mut Vec<f64>,
        solve: impl Fn(&Objective, &mut [f64]) -> Result<T>,
    ) -> Result<T> {
        let distances: Vec<_> = self.rows.iter().zip(&*margins).map(|(row, &margin)| row.distance(margin)).collect();
        let mut near: Vec<_> = distances.iter().map(|&distance| distance < 2.0 * reach).collect();
        let mut candidates: Vec<_> =
            distances.iter().zip(norms).map(|(distance, norm)| distance / norm).zip(0..).collect();
        let mut wanted = count;
        // The glob is a lower bound only where no weight is negative.
        while self.fit.is_convex() {
            if wanted < candidates.len() {
                candidates.select_nth_unstable_by(wanted, |a, b| a.0.total_cmp(&b.0));
            }
            candidates.iter().take(wanted).for_each(|&(_, row)| near[row] = true);
            let kept = near.iter().filter(|&&near| near).count();
            if 3 * kept > 2 * near.len() {
                break;
            }
            let ((values, rows), mut found) = (self.with_glob(&near, margins), weights.to_vec());
            let result = solve(&self.with_rows(FeatureValues::Double(&values), rows), &mut found)?;
            let moved = self.margins(&found);
            let stays = |(index, row): &(usize, &Row)| {
                near[*index]
                    || (row.sloped(moved[*index]) == row.sloped(margins[*index])
                        && row.distance(moved[*index]) >= reach)
            };
            // Of the rows that strayed, those that reach their kink first are the ones that would have stopped the
            // step.
            let strays = self.rows.iter().enumerate().filter(|row| !stays(row));
            candidates =
                strays.map(|(index, _)| (distances[index] / (moved[index] - margins[index]).abs(), index)).collect();
            if candidates.is_empty() {
                weights.copy_from_slice(&found);
                *margins = moved;
                return Ok(result);
            }
            wanted = kept / 2 + 1;
        }
        let result = solve(self, weights)?;
        *margins = self.margins(weights);
        Ok(result)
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
                let [own, mirrored] = row.sloped(margin);
                (*slope, total) = (own - mirrored, total + own + mirrored);
            }
        }
        if total > 0.0 {
            rows.push(Row::signed(values.len(), total, 0.0));
            values.extend(self.sum_of_rows(|row| slopes[row]).into_iter().map(|sum| sum / total));
        }
        (values, rows)
    }
}
