//! One fit's objective, with its gradient and Hessian.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, Mat, Par};

use crate::model::loss::Weighting;
use crate::solver::{Fit, Interrupt};

/// Rows put into one matrix product.
const PANEL_ROWS: usize = 256;

/// `[row][column]`.
#[derive(Clone, Copy)]
pub enum Features<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

/// A row that counts.
#[derive(Clone, Copy)]
pub(super) struct Row {
    start: usize,
    sign: f64,
    /// Its weights on loss(margin) and on loss(-margin), over the number of rows.
    pub own: f64,
    pub mirrored: f64,
}

#[derive(Clone)]
pub struct Objective<'a> {
    features: Features<'a>,
    pub(super) rows: Vec<Row>,
    pub(super) fit: Fit,
    pub(super) penalties: Vec<f64>,
    pub interrupt: Interrupt,
}

impl<'a> Objective<'a> {
    /// `penalties` are for l2 = 1, and `weights` have a mean of one.
    pub fn new(
        features: Features<'a>,
        positive: impl ExactSizeIterator<Item = bool>,
        weights: Option<&[f64]>,
        fit: &Fit,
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

    /// Adds `multiple` times the row, signed by its label, to `target`.
    #[inline]
    pub(super) fn add_row(&self, row: &Row, multiple: f64, target: &mut [f64]) {
        let multiple = multiple * row.sign;
        match self.features {
            Features::Single(values) => {
                target.iter_mut().zip(&values[row.start..]).for_each(|(sum, &x)| *sum += multiple * f64::from(x))
            }
            Features::Double(values) => {
                target.iter_mut().zip(&values[row.start..]).for_each(|(sum, x)| *sum += multiple * x)
            }
        }
    }

    pub fn margins(&self, weights: &[f64]) -> Vec<f64> {
        let score = |row: &Row| match self.features {
            Features::Single(values) => dot(&values[row.start..][..weights.len()], weights),
            Features::Double(values) => dot(&values[row.start..][..weights.len()], weights),
        };
        self.rows.iter().map(|row| row.sign * score(row)).collect()
    }

    /// A row's cost and its first two derivatives.
    #[inline]
    pub(super) fn terms(&self, row: &Row, margin: f64, knob: f64) -> [f64; 3] {
        let own = self.fit.loss.at(margin, knob).map(|term| row.own * term);
        if row.mirrored == 0.0 {
            return own;
        }
        let [value, slope, curvature] = self.fit.loss.at(-margin, knob).map(|term| row.mirrored * term);
        [own[0] + value, own[1] - slope, own[2] + curvature]
    }

    pub(super) fn penalty(&self, left: &[f64], right: &[f64]) -> f64 {
        left.iter().zip(right).zip(&self.penalties).map(|((left, right), penalty)| left * right * penalty).sum()
    }

    pub fn value(&self, weights: &[f64]) -> f64 {
        let costs = self.rows.iter().zip(self.margins(weights)).map(|(row, margin)| self.terms(row, margin, 0.0)[0]);
        costs.sum::<f64>() + self.penalty(weights, weights) / 2.0
    }

    pub fn gradient(&self, weights: &[f64]) -> Vec<f64> {
        let terms: Vec<_> =
            self.rows.iter().zip(self.margins(weights)).map(|(row, margin)| self.terms(row, margin, 0.0)).collect();
        self.gradient_from(&terms, weights)
    }

    pub(super) fn gradient_from(&self, terms: &[[f64; 3]], weights: &[f64]) -> Vec<f64> {
        let mut gradient: Vec<_> =
            weights.iter().zip(&self.penalties).map(|(weight, penalty)| weight * penalty).collect();
        self.rows
            .iter()
            .zip(terms)
            .filter(|(_, terms)| terms[1] != 0.0)
            .for_each(|(row, terms)| self.add_row(row, terms[1], &mut gradient));
        gradient
    }

    /// The lower triangle of the sum of `curvatures` times x x', over the rows where they are positive.
    pub(super) fn gram(&self, curvatures: impl Iterator<Item = f64>) -> crate::Result<Mat<f64>> {
        let width = self.penalties.len();
        // Smaller ones add nothing, and their products would turn subnormal, which is slow.
        let curved: Vec<_> = self.rows.iter().zip(curvatures).filter(|(_, curvature)| *curvature > 1e-100).collect();
        let (mut gram, mut panel) = (Mat::zeros(width, width), Mat::zeros(width, PANEL_ROWS.min(curved.len())));
        for rows in curved.chunks(PANEL_ROWS) {
            self.interrupt.check()?;
            panel.fill(0.0);
            rows.iter().enumerate().for_each(|(index, (row, curvature))| {
                self.add_row(row, curvature.sqrt(), panel.col_as_slice_mut(index))
            });
            let (panel, full) = (panel.subcols(0, rows.len()), BlockStructure::Rectangular);
            triangular::matmul(
                &mut gram,
                BlockStructure::TriangularLower,
                Accum::Add,
                panel,
                full,
                panel.transpose(),
                full,
                1.0,
                Par::Seq,
            );
        }
        Ok(gram)
    }
}

/// In eight lanes, so that it vectorises.
#[inline]
pub(super) fn dot<T: Copy + Into<f64>>(left: &[T], right: &[f64]) -> f64 {
    let ((lefts, left_rest), (rights, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let add = |sums: [f64; 8], (left, right): (&[T; 8], &[f64; 8])| {
        std::array::from_fn(|lane| sums[lane] + left[lane].into() * right[lane])
    };
    let rest = left_rest.iter().zip(right_rest).map(|(&left, right)| left.into() * right);
    lefts.iter().zip(rights).fold([0.0; 8], add).into_iter().chain(rest).sum()
}
