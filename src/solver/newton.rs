//! Damped Newton's method in float64, for one fit. It finishes what descent leaves open.

use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::Solve;
use faer::{Accum, Col, Mat, Par, Side};

use super::{Fit, Problem, Status, stopping};
use crate::model::logistic;

const MAX_STEPS: usize = 200;
/// A step that moves no margin by more than this leaves an error of about its square.
const SETTLED: f64 = 1e-6;
/// Rows turned into float64 at a time, which bounds the memory.
const PANEL_ROWS: usize = 256;

pub struct Objective<'a> {
    /// `[row][column]`.
    features: &'a [f32],
    signs: Vec<f64>,
    penalties: Vec<f64>,
    intercept: bool,
}

impl<'a> Objective<'a> {
    /// The fit that reads bit `member` of `labels`.
    pub fn new(problem: &Problem, fit: &Fit, features: &'a [f32], labels: &[u32], member: usize) -> Self {
        Self {
            features,
            signs: labels.iter().map(|bits| if (bits >> member) & 1 == 1 { 1.0 } else { -1.0 }).collect(),
            penalties: (0..problem.width()).map(|column| problem.penalty(fit, column)).collect(),
            intercept: problem.intercept,
        }
    }

    /// Host memory that a run needs, with its copy of the data.
    pub fn bytes(problem: &Problem) -> u64 {
        let (n, width) = (problem.source.n as u64, problem.width() as u64);
        n * (4 * width + 36) + 8 * width * (2 * width + PANEL_ROWS as u64)
    }

    /// Moves `weights` to the minimiser, or to a vector that separates.
    pub fn minimise(&self, weights: &mut [f64]) -> Status {
        if self.intercept && self.signs.iter().all(|&sign| sign == self.signs[0]) {
            return Status::Separable;
        }
        let better_than_zero = self.value(&self.margins(weights), weights) <= std::f64::consts::LN_2;
        if !better_than_zero {
            weights.fill(0.0);
        }
        let unpenalised = self.penalties.iter().all(|&penalty| penalty == 0.0);
        for _ in 0..MAX_STEPS {
            let margins = self.margins(weights);
            let least_margin = margins.iter().copied().fold(f64::INFINITY, f64::min);
            if unpenalised
                && stopping::separates(least_margin, dot(weights, weights).sqrt(), weights.len(), f64::EPSILON)
            {
                return Status::Separable;
            }
            let gradient = self.gradient(&margins, weights);
            let Some((direction, exact)) = self.direction(&margins, &gradient) else { break };
            let shifts = self.margins(&direction);
            let step = self.step_length(weights, &margins, &direction, &shifts, dot(&gradient, &direction));
            weights.iter_mut().zip(&direction).for_each(|(weight, direction)| *weight += step * direction);
            if (exact || !unpenalised) && shifts.iter().all(|shift| shift.abs() <= SETTLED) {
                return Status::Converged;
            }
        }
        Status::Unfinished
    }

    fn rows(&self) -> impl Iterator<Item = (&[f32], &f64)> {
        self.features.chunks_exact(self.penalties.len()).zip(&self.signs)
    }

    pub fn margins(&self, weights: &[f64]) -> Vec<f64> {
        self.rows().map(|(row, sign)| sign * dot(row, weights)).collect()
    }

    fn value(&self, margins: &[f64], weights: &[f64]) -> f64 {
        let penalty: f64 = weights.iter().zip(&self.penalties).map(|(weight, penalty)| penalty * weight * weight).sum();
        margins.iter().map(|&margin| logistic::loss(margin)).sum::<f64>() / margins.len() as f64 + penalty / 2.0
    }

    pub fn gradient(&self, margins: &[f64], weights: &[f64]) -> Vec<f64> {
        let mut gradient: Vec<_> =
            weights.iter().zip(&self.penalties).map(|(weight, penalty)| weight * penalty).collect();
        for ((row, sign), margin) in self.rows().zip(margins) {
            let slope = -sign * logistic::sigmoid(-margin) / margins.len() as f64;
            gradient.iter_mut().zip(row).for_each(|(sum, &x)| *sum += slope * f64::from(x));
        }
        gradient
    }

    /// The lower triangle.
    fn hessian(&self, margins: &[f64]) -> Mat<f64> {
        let width = self.penalties.len();
        let mut hessian = Mat::from_fn(width, width, |i, j| if i == j { self.penalties[i] } else { 0.0 });
        let mut panel = Mat::<f64>::zeros(width, PANEL_ROWS.min(margins.len()));
        for (rows, panel_margins) in self.features.chunks(width * PANEL_ROWS).zip(margins.chunks(PANEL_ROWS)) {
            for (index, (row, margin)) in rows.chunks_exact(width).zip(panel_margins).enumerate() {
                // The root of the loss's curvature. The floor keeps products from going subnormal, which is slow.
                let root = (0.5 / (margin / 2.0).cosh()).max(1e-100);
                panel.col_as_slice_mut(index).iter_mut().zip(row).for_each(|(entry, &x)| *entry = root * f64::from(x));
            }
            let (panel, full) = (panel.subcols(0, panel_margins.len()), BlockStructure::Rectangular);
            let (lower, scale) = (BlockStructure::TriangularLower, 1.0 / margins.len() as f64);
            triangular::matmul(&mut hessian, lower, Accum::Add, panel, full, panel.transpose(), full, scale, Par::Seq);
        }
        hessian
    }

    /// Newton's direction, and whether it is exact: a singular Hessian needs a ridge, which bends it.
    fn direction(&self, margins: &[f64], gradient: &[f64]) -> Option<(Vec<f64>, bool)> {
        let mut hessian = self.hessian(margins);
        let largest = hessian.diagonal().column_vector().max()?;
        [0.0, 1e-12, 1e-9, 1e-6].into_iter().find_map(|ridge| {
            hessian.diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += ridge * largest);
            let factor = hessian.llt(Side::Lower).ok()?;
            let singular = ridge == 0.0 && factor.L().diagonal().column_vector().min()?.powi(2) < 1e-13 * largest;
            let direction = factor.solve(Col::from_fn(gradient.len(), |column| -gradient[column]));
            (!singular).then(|| (direction.iter().copied().collect(), ridge == 0.0))
        })
    }

    fn step_length(&self, weights: &[f64], margins: &[f64], direction: &[f64], shifts: &[f64], slope: f64) -> f64 {
        let start = self.value(margins, weights);
        let along =
            |from: &[f64], by: &[f64], step: f64| from.iter().zip(by).map(|(a, b)| a + step * b).collect::<Vec<_>>();
        let mut steps = (0..60).map(|halvings| 0.5f64.powi(halvings));
        let decreases = |&step: &f64| {
            let value = self.value(&along(margins, shifts, step), &along(weights, direction, step));
            value <= start * (1.0 + 1e-12) + 1e-4 * step * slope
        };
        steps.find(decreases).unwrap_or(0.0)
    }
}

fn dot<T: Copy + Into<f64>>(left: &[T], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(&a, b)| a.into() * b).sum()
}
