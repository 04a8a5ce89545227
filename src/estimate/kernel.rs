//! Kernel fits of a linear loss. The minimiser is a weighted mean of the training rows' kernel functions, so fitting
//! takes no work, and one pass over the kernel matrix scores all label vectors.

use std::sync::Arc;

use faer::Mat;

use super::kernel_sums::{self, LabelVector};
use super::{Estimates, KernelScorer, Scorers, closed_form};
use crate::Result;
use crate::data::Scaling;
use crate::data::column::variance;
use crate::numeric::products::columns_of;
use crate::objective::{FitObjective, Weighting};
use crate::runtime::Engine;

/// The training rows of a kernel model.
pub struct TrainingPoints {
    rows: Mat<f64>,
    /// The rows' weights, which add up to one.
    masses: Vec<f64>,
    bandwidth: f64,
    intercept: bool,
}

impl TrainingPoints {
    /// `weights` have a mean of one.
    pub fn new(rows: Mat<f64>, weights: Option<&[f64]>, intercept: bool, bandwidth: Option<f64>) -> Self {
        let masses =
            (0..rows.nrows()).map(|row| weights.map_or(1.0, |weights| weights[row]) / rows.nrows() as f64).collect();
        Self { bandwidth: bandwidth.unwrap_or_else(|| default_bandwidth(&rows, weights)), rows, masses, intercept }
    }
}

/// The root of the columns' summed variances, which puts a typical pair of rows at exp(-1).
/// `weights` have a mean of one.
fn default_bandwidth(points: &Mat<f64>, weights: Option<&[f64]>) -> f64 {
    let variances = (0..points.ncols()).map(|column| variance(points.col_as_slice(column), weights));
    Some(variances.sum::<f64>().sqrt()).filter(|&bandwidth| bandwidth > 0.0).unwrap_or(1.0)
}

#[derive(Clone)]
pub struct KernelTask {
    points: Arc<TrainingPoints>,
    fits: Vec<FitObjective>,
    /// One for each fit.
    pub labels: Vec<LabelVector>,
}

impl KernelTask {
    pub(super) fn new(points: Arc<TrainingPoints>) -> Self {
        Self { points, fits: Vec::new(), labels: Vec::new() }
    }

    pub(super) fn push(&mut self, fit: FitObjective, labels: Vec<bool>) {
        let (Weighting { own, mirrored }, slope) = (fit.weighting, fit.loss.at(0.0, 0.0)[1]);
        let coefficient = |class: usize| {
            [slope, -slope][class] * (own[class] - mirrored[class]) / if fit.l2 > 0.0 { fit.l2 } else { 1.0 }
        };
        self.labels.push(LabelVector { labels, by_class: [0, 1].map(coefficient) });
        self.fits.push(fit);
    }

    /// The objectives are left as NaN, since each would take a pass over the kernel matrix.
    pub(super) fn fit(&self) -> Estimates {
        let results = self.fits.iter().map(|fit| closed_form::result(fit, f64::NAN)).collect();
        Estimates { results, flips: Vec::new(), scorers: Scorers::Kernel(self.clone()) }
    }

    /// For each of `queries` and each of `labels`: the sum over the training rows of coefficient times kernel.
    pub fn sums(&self, engine: &Engine, labels: &[LabelVector], queries: &Mat<f64>) -> Result<Mat<f64>> {
        let TrainingPoints { rows, masses, bandwidth, .. } = &*self.points;
        kernel_sums::sums(engine, rows.as_ref(), masses, labels, queries.as_ref(), *bandwidth)
    }

    pub(super) fn scores(&self, engine: &Engine, rows: &Mat<f64>) -> Result<Mat<f64>> {
        let mut scores = self.sums(engine, &self.labels, rows)?;
        for (member, scores) in columns_of(&mut scores).enumerate().filter(|_| self.points.intercept) {
            let intercept = self.intercept(member);
            scores.iter_mut().for_each(|score| *score += intercept);
        }
        Ok(scores)
    }

    /// The intercept is the weight on a constant kernel.
    fn intercept(&self, member: usize) -> f64 {
        let terms =
            self.points.masses.iter().enumerate().map(|(row, mass)| mass * self.labels[member].coefficient(row));
        if self.points.intercept { terms.sum() } else { 0.0 }
    }

    pub(super) fn scorer(&self, member: usize, scaling: &Scaling) -> KernelScorer {
        let (points, LabelVector { labels, by_class }) = (&self.points, self.labels[member].clone());
        KernelScorer {
            bandwidth: points.bandwidth,
            scaling: scaling.clone(),
            points: points.rows.row_iter().map(|row| row.iter().copied().collect()).collect(),
            labels,
            masses: points.masses.clone(),
            class_coefficients: by_class,
            intercept: self.intercept(member),
        }
    }
}
