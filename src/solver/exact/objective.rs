//! One fit's objective, with its gradient and Hessian.

use faer::Mat;
use fearless_simd::{Level, dispatch};

use crate::data::Table;
use crate::numeric::products::{self, dot};
use crate::numeric::{Interrupt, parallel};
use crate::objective::{FitObjective, Loss, Weighting};

/// Rows put into one matrix product.
const PANEL_ROWS: usize = 256;
/// The time that a row's loss takes, in `parallel`'s steps.
const LOSS_STEPS: usize = 30;
/// A weight w with the penalty p is zero but for rounding if |w| (1 + p) is below this.
const RESIDUE: f64 = 1e-14;

/// A matrix as `[row][column]`, in either precision.
#[derive(Clone, Copy)]
pub enum FeatureValues<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// A row whose weight is not zero.
#[derive(Clone, Copy)]
pub(super) struct Row {
    start: usize,
    pub sign: f64,
    /// The row's weights on loss(margin) and on loss(-margin), over the number of rows.
    pub own: f64,
    pub mirrored: f64,
}

impl Row {
    /// A row whose values have been multiplied by its label already.
    pub fn signed(start: usize, own: f64, mirrored: f64) -> Self {
        Self { start, sign: 1.0, own, mirrored }
    }
}

#[derive(Clone)]
pub struct Objective<'a> {
    features: FeatureValues<'a>,
    pub(super) rows: Vec<Row>,
    pub(super) fit: FitObjective,
    pub(super) penalties: Vec<f64>,
    pub(super) interrupt: Interrupt,
}

impl<'a> Objective<'a> {
    /// `penalties` has each weight's penalty for l2 = 1. The row `weights` have a mean of one.
    pub fn new(
        features: FeatureValues<'a>,
        positive: impl ExactSizeIterator<Item = bool>,
        weights: Option<&[f64]>,
        fit: &FitObjective,
        penalties: &[f64],
    ) -> Self {
        let (count, Weighting { own, mirrored }) = (positive.len() as f64, fit.weighting);
        let row = |(index, positive): (usize, bool)| {
            let (weight, class) = (weights.map_or(1.0, |weights| weights[index]) / count, usize::from(positive));
            Row {
                start: index * penalties.len(),
                sign: [-1.0, 1.0][class],
                own: weight * own[class],
                mirrored: weight * mirrored[class],
            }
        };
        let rows = positive.enumerate().map(row).filter(|row| row.own != 0.0 || row.mirrored != 0.0).collect();
        Self {
            features,
            rows,
            fit: *fit,
            penalties: penalties.iter().map(|penalty| fit.l2 * penalty).collect(),
            interrupt: Interrupt::default(),
        }
    }

    pub fn on_table(
        table: &'a Table,
        positive: impl ExactSizeIterator<Item = bool>,
        weights: Option<&[f64]>,
        fit: &FitObjective,
    ) -> Self {
        let mut objective = Self::new(FeatureValues::Double(&table.values), positive, weights, fit, &table.penalties);
        // No row reaches these weights, and a penalty keeps them out of the Hessian's null space.
        objective.penalties[table.padding()].fill(1.0);
        objective
    }

    /// The same objective, whose work ends once `interrupt` is raised.
    pub fn until(self, interrupt: &Interrupt) -> Self {
        Self { interrupt: interrupt.clone(), ..self }
    }

    pub fn fit(&self) -> &FitObjective {
        &self.fit
    }

    pub(super) fn with_loss(&self, loss: Loss) -> Self {
        Self { fit: FitObjective { loss, ..self.fit }, ..self.clone() }
    }

    pub(super) fn with_rows<'b>(&self, features: FeatureValues<'b>, rows: Vec<Row>) -> Objective<'b> {
        Objective {
            features,
            rows,
            fit: self.fit,
            penalties: self.penalties.clone(),
            interrupt: self.interrupt.clone(),
        }
    }

    /// Where symmetry makes a weight zero, its residue would rank rows that are tied.
    pub(super) fn drop_residue(&self, weights: &mut [f64]) {
        let residues = weights
            .iter_mut()
            .zip(&self.penalties)
            .filter(|(weight, penalty)| weight.abs() * (1.0 + *penalty) < RESIDUE);
        residues.for_each(|(weight, _)| *weight = 0.0);
    }

    /// Adds `multiple` times the row, signed by its label, to `target`.
    #[inline(always)]
    pub(super) fn add_row(&self, row: &Row, multiple: f64, target: &mut [f64]) {
        self.combine(row, multiple, target, |old, new| old + new);
    }

    #[inline(always)]
    fn combine(&self, row: &Row, multiple: f64, target: &mut [f64], rule: impl Fn(f64, f64) -> f64) {
        let (multiple, target) = (multiple * row.sign, target.iter_mut());
        match self.features {
            FeatureValues::Single(values) => {
                target.zip(&values[row.start..]).for_each(|(entry, &x)| *entry = rule(*entry, multiple * f64::from(x)))
            }
            FeatureValues::Double(values) => {
                target.zip(&values[row.start..]).for_each(|(entry, x)| *entry = rule(*entry, multiple * x))
            }
        }
    }

    #[inline(always)]
    fn margin(&self, row: &Row, weights: &[f64]) -> f64 {
        row.sign
            * match self.features {
                FeatureValues::Single(values) => dot(&values[row.start..][..weights.len()], weights),
                FeatureValues::Double(values) => dot(&values[row.start..][..weights.len()], weights),
            }
    }

    pub fn margins(&self, weights: &[f64]) -> Vec<f64> {
        parallel::filled(self.rows.len(), weights.len(), |rows, margins| {
            dispatch!(Level::new(), _ => for (margin, row) in margins.iter_mut().zip(&self.rows[rows]) {
                *margin = self.margin(row, weights);
            })
        })
    }

    pub(super) fn row_norms(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.penalties.len()];
        dispatch!(Level::new(), _ => self.rows.iter().map(|row| {
            self.combine(row, 1.0, &mut values, |_, new| new);
            dot(&values, &values).sqrt()
        }).collect())
    }

    /// Each row's `terms`, at the margin that `margin` gives for its number.
    pub(super) fn all_terms(&self, smoothing: f64, margin: impl Fn(usize) -> f64 + Sync) -> Vec<[f64; 3]> {
        parallel::filled(self.rows.len(), LOSS_STEPS, |rows, terms| {
            rows.zip(terms).for_each(|(row, terms)| *terms = self.terms(&self.rows[row], margin(row), smoothing))
        })
    }

    /// A row's cost and its first two derivatives.
    #[inline]
    fn terms(&self, row: &Row, margin: f64, smoothing: f64) -> [f64; 3] {
        let own = self.fit.loss.at(margin, smoothing).map(|term| row.own * term);
        if row.mirrored == 0.0 {
            return own;
        }
        let [value, slope, curvature] = self.fit.loss.at(-margin, smoothing).map(|term| row.mirrored * term);
        [own[0] + value, own[1] - slope, own[2] + curvature]
    }

    pub(super) fn penalty(&self, left: &[f64], right: &[f64]) -> f64 {
        left.iter().zip(right).zip(&self.penalties).map(|((left, right), penalty)| left * right * penalty).sum()
    }

    pub fn value(&self, weights: &[f64]) -> f64 {
        self.value_at(&self.margins(weights), weights)
    }

    pub(super) fn value_at(&self, margins: &[f64], weights: &[f64]) -> f64 {
        self.value_from(&self.all_terms(0.0, |row| margins[row]), weights)
    }

    /// The value at zero. `slopes` gets its derivative in the score of each row that counts.
    pub fn at_zero(&self, slopes: &mut [f64]) -> f64 {
        let mut value = 0.0;
        for row in &self.rows {
            let [cost, slope, _] = self.terms(row, 0.0, 0.0);
            slopes[row.start / self.penalties.len()] = row.sign * slope;
            value += cost;
        }
        value
    }

    pub fn value_and_gradient(&self, weights: &[f64]) -> (f64, Vec<f64>) {
        let margins = self.margins(weights);
        let terms = self.all_terms(0.0, |row| margins[row]);
        (self.value_from(&terms, weights), self.gradient_from(&terms, weights))
    }

    pub(super) fn value_from(&self, terms: &[[f64; 3]], weights: &[f64]) -> f64 {
        terms.iter().map(|terms| terms[0]).sum::<f64>() + self.penalty(weights, weights) / 2.0
    }

    pub(super) fn gradient_from(&self, terms: &[[f64; 3]], weights: &[f64]) -> Vec<f64> {
        let mut gradient = self.sum_of_rows(|row| terms[row][1]);
        gradient
            .iter_mut()
            .zip(weights)
            .zip(&self.penalties)
            .for_each(|((entry, weight), penalty)| *entry += weight * penalty);
        gradient
    }

    /// The sum over rows of the label times the row times `multiple(row number)`.
    pub(super) fn sum_of_rows(&self, multiple: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
        let (count, width) = (self.rows.len(), self.penalties.len());
        let sums = parallel::map(parallel::ranges(count, parallel::piece_size(count, width)), |rows| {
            let mut sum = vec![0.0; width];
            dispatch!(Level::new(), _ => for row in rows.filter(|&row| multiple(row) != 0.0) {
                self.add_row(&self.rows[row], multiple(row), &mut sum);
            });
            sum
        });
        (0..width).map(|column| sums.iter().map(|sum| sum[column]).sum()).collect()
    }

    /// The lower triangle of the sum of curvature times x x', over the rows where `sign` times it is positive.
    pub(super) fn gram(&self, curvatures: &[f64], sign: f64) -> crate::Result<Mat<f64>> {
        let width = self.penalties.len();
        // Smaller ones add nothing, and their products would turn subnormal, which is slow.
        let curved: Vec<_> = (0..curvatures.len()).filter(|&row| sign * curvatures[row] > 1e-100).collect();
        let gram = products::gram(curved.len(), width, |sum, piece| {
            let mut panel = Mat::zeros(width, PANEL_ROWS.min(piece.len()));
            for rows in curved[piece].chunks(PANEL_ROWS).take_while(|_| self.interrupt.check().is_ok()) {
                dispatch!(Level::new(), _ => for (index, &row) in rows.iter().enumerate() {
                    self.combine(&self.rows[row], (sign * curvatures[row]).sqrt(), panel.col_as_slice_mut(index), |_, new| new);
                });
                products::add_gram(sum, panel.subcols(0, rows.len()).transpose());
            }
        });
        self.interrupt.check().map(|()| gram)
    }
}
