//! The Hessian, or a positive stand-in for it, in factors that can serve several steps.

use faer::linalg::solvers::{Llt, Solve};
use faer::{Col, Mat, Side};

use super::Objective;
use crate::Result;

/// With fewer columns a new Hessian costs less than the further step that an old one needs.
const LEAST_WIDTH_TO_KEEP: usize = 32;
/// Curvatures may have changed by this share.
const MOST_DRIFT: f64 = 0.01;
const MOST_USES: u32 = 4;

pub(super) struct Hessian {
    factor: Llt<f64>,
    scales: Vec<f64>,
    /// Zero if it needed a ridge.
    pub least_curvature: f64,
    /// The largest share by which a row's curvature has changed since it was made.
    pub drift: f64,
    curvatures: Vec<f64>,
    uses: u32,
}

impl Hessian {
    /// `None` if not even a ridge makes it positive.
    pub fn new(objective: &Objective, terms: &[[f64; 3]]) -> Result<Option<Self>> {
        let (mut upward, width) = (objective.gram(terms, 1.0)?, objective.penalties.len());
        // Dividing out the penalties keeps a huge one from hiding the other weights' curvature.
        let largest = upward.diagonal().column_vector().max().unwrap_or(0.0);
        let typical = largest.max(1e-3 * terms.iter().map(|terms| terms[1].abs()).sum::<f64>());
        let scales: Vec<_> =
            objective.penalties.iter().map(|penalty| (typical + penalty).max(1e-290).sqrt().recip()).collect();
        (0..width).for_each(|column| upward[(column, column)] += objective.penalties[column]);
        let factorise = |hessian: &Mat<f64>, ridge: f64| {
            let entry = |i: usize, j: usize| hessian[(i, j)] * scales[i] * scales[j] + if i == j { ridge } else { 0.0 };
            let factor = Mat::from_fn(width, width, entry).llt(Side::Lower).ok()?;
            let least_pivot = factor.L().diagonal().column_vector().min()?.powi(2);
            (least_pivot > 1e-14).then_some((factor, if ridge == 0.0 { least_pivot * typical } else { 0.0 }))
        };

        let mut found = None;
        if terms.iter().any(|terms| terms[2] < 0.0) {
            // Where the Hessian is not positive, more and more of its negative part is left out.
            let downward = objective.gram(terms, -1.0)?;
            found = [1.0, 0.9, 0.6].into_iter().find_map(|share| factorise(&(&upward - share * &downward), 0.0));
        }
        let found = found.or_else(|| [0.0, 1e-13, 1e-10, 1e-6].into_iter().find_map(|ridge| factorise(&upward, ridge)));
        let curvatures = terms.iter().filter(|_| width >= LEAST_WIDTH_TO_KEEP).map(|terms| terms[2]).collect();
        Ok(found.map(|(factor, least_curvature)| Self {
            factor,
            scales,
            least_curvature,
            drift: 0.0,
            curvatures,
            uses: 1,
        }))
    }

    /// Itself, if it still fits `terms`.
    pub fn kept_for(self, terms: &[[f64; 3]]) -> Option<Self> {
        if self.curvatures.is_empty() || self.uses == MOST_USES {
            return None;
        }
        // Where curvatures change sign, the share of one near zero means nothing.
        let floor = -self.curvatures.iter().map(|old| old.min(0.0)).sum::<f64>() / terms.len() as f64 + 1e-100;
        let changes = self.curvatures.iter().zip(terms).map(|(old, new)| (new[2] - old).abs() / (old.abs() + floor));
        let drift = changes.fold(0.0, f64::max);
        (drift <= MOST_DRIFT).then_some(Self { drift, uses: self.uses + 1, ..self })
    }

    pub fn direction(&self, gradient: &[f64]) -> Vec<f64> {
        let scaled = self.factor.solve(Col::from_fn(gradient.len(), |column| -gradient[column] * self.scales[column]));
        scaled.iter().zip(&self.scales).map(|(entry, scale)| entry * scale).collect()
    }
}
