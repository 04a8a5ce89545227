//! Where the logistic minimiser begins to exist, as n and d grow together (Candes and Sur, 2020).
//!
//! It exists when d / n is below min over t of E (Z - t . V)_+^2, where V is the observed label times the
//! signal's coordinates (and a one, with an intercept), and Z is an independent standard normal.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};

use super::Points;
use crate::data::Labels;
use crate::numeric::normal;

pub struct Boundary<'a> {
    pub points: &'a Points,
    pub labels: Labels,
    pub intercept: bool,
}

impl Boundary<'_> {
    /// The d / n at which the minimiser stops existing, under symmetric noise.
    pub fn ratio(&self, rho: f64) -> f64 {
        self.minimise(rho, &mut self.origin())
    }

    fn origin(&self) -> Col<f64> {
        Col::zeros(self.points.penalties.len() + usize::from(self.intercept))
    }

    /// Newton's method, from `t`.
    fn minimise(&self, rho: f64, t: &mut Col<f64>) -> f64 {
        let (mut value, mut gradient, mut hessian) = self.terms(rho, t);
        for _ in 0..200 {
            let Ok(factor) = hessian.llt(Side::Lower) else { break };
            let direction = factor.solve(&gradient);
            if gradient.transpose() * &direction <= 1e-10 * value || value < 1e-5 {
                break;
            }
            let mut trials =
                (0..30).map(|halvings| &*t - 0.5f64.powi(halvings) * &direction).map(|t| (self.terms(rho, &t), t));
            let Some(lower) = trials.find(|((next, ..), _)| *next < value) else { break };
            ((value, gradient, hessian), *t) = lower;
        }
        // For separable classes the minimum is zero, which the quadrature points cannot follow all the way.
        if value < 1e-4 && rho == 0.0 { 0.0 } else { value }
    }

    /// The rho at which the minimiser begins to exist, if that is between 0 and 1/2.
    pub fn rate(&self, ratio: f64) -> Option<f64> {
        if ratio >= 0.5 || self.ratio(0.0) >= ratio {
            return None;
        }
        // Near zero the ratio goes like the cube root of rho.
        let (mut low, mut high, mut t) = (0.0, 0.5f64.cbrt(), self.origin());
        while high - low > 1e-6 * high && high > 1e-5 {
            let root = f64::midpoint(low, high);
            *(if self.minimise(root.powi(3), &mut t) < ratio { &mut low } else { &mut high }) = root;
        }
        Some(f64::midpoint(low, high).powi(3))
    }

    fn terms(&self, rho: f64, t: &Col<f64>) -> (f64, Col<f64>, Mat<f64>) {
        let (Points { coordinates, masses, signals, penalties }, size) = (self.points, t.nrows());
        let (mut value, mut gradient, mut hessian) = (0.0, Col::zeros(size), Mat::zeros(size, size));
        for ((point, mass), &signal) in coordinates.chunks(penalties.len()).zip(masses).zip(signals) {
            let entry = |index: usize| point.get(index).copied().unwrap_or(1.0);
            let score: f64 = (0..size).map(|index| t[index] * entry(index)).sum();
            let chance = (1.0 + (1.0 - 2.0 * rho) * self.labels.mean(signal)) / 2.0;
            let (density, far_tail) = (normal::density(score), normal::tail(score.abs()));
            let (mut slope, mut curvature) = (0.0, 0.0);
            for (sign, weight) in [(1.0, mass * chance), (-1.0, mass * (1.0 - chance))] {
                let (margin, tail) = (sign * score, if sign * score > 0.0 { far_tail } else { 1.0 - far_tail });
                value += weight * ((1.0 + margin * margin) * tail - margin * density);
                slope -= 2.0 * weight * sign * (density - margin * tail);
                curvature += 2.0 * weight * tail;
            }
            for row in 0..size {
                gradient[row] += slope * entry(row);
                (0..=row).for_each(|column| hessian[(row, column)] += curvature * entry(row) * entry(column));
            }
        }
        (value, gradient, hessian)
    }
}
