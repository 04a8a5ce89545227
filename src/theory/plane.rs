//! A signal that varies only in a plane, or along a line, and the label's mean along lines in it.

use super::quadrature::{self, REACH};
use super::{roots, trapezoids};
use crate::model::{Labels, Polynomial, normal};

/// A unit vector, as (column, entry) pairs.
pub type Axis = Vec<(usize, f64)>;

#[derive(Clone)]
pub struct Plane {
    /// One or two, orthogonal.
    pub axes: Vec<Axis>,
    pub labels: Labels,
    /// (coefficient, power of each axis).
    terms: Vec<(f64, [usize; 2])>,
    degree: usize,
}

impl Plane {
    /// `None` if the signal needs more than two axes. Features that enter only linearly share one.
    pub fn new(signal: &Polynomial, labels: Labels) -> Option<Self> {
        let curved_terms = signal.terms().iter().filter(|term| term.columns.len() > 1);
        let mut curved: Vec<_> = curved_terms.flat_map(|term| term.columns.clone()).collect();
        curved.sort_unstable();
        curved.dedup();
        let (straight, others): (Vec<_>, Vec<_>) = signal
            .terms()
            .iter()
            .partition(|term| term.columns.len() == 1 && curved.binary_search(&term.columns[0]).is_err());
        if curved.len() + usize::from(!straight.is_empty()) > 2 {
            return None;
        }

        let power = |columns: &[usize], axis| columns.iter().filter(|&column| Some(column) == curved.get(axis)).count();
        let mut terms: Vec<_> =
            others.iter().map(|term| (term.coefficient, [0, 1].map(|axis| power(&term.columns, axis)))).collect();
        let mut axes: Vec<Axis> = curved.iter().map(|&column| vec![(column, 1.0)]).collect();
        if !straight.is_empty() {
            let length = straight.iter().map(|term| term.coefficient.powi(2)).sum::<f64>().sqrt();
            terms.push((length, [0, 1].map(|axis| usize::from(axis == axes.len()))));
            axes.push(straight.iter().map(|term| (term.columns[0], term.coefficient / length)).collect());
        }
        if axes.is_empty() {
            axes.push(vec![(0, 1.0)]);
        }
        Some(Self { axes, labels, terms, degree: signal.degree() })
    }

    /// The signal at `origin + v * heading`, as a polynomial in v.
    fn along(&self, origin: [f64; 2], heading: [f64; 2]) -> Vec<f64> {
        let mut sum = vec![0.0; self.degree + 1];
        for &(coefficient, powers) in &self.terms {
            let mut product = [0.0; Polynomial::MAX_DEGREE + 1];
            product[0] = coefficient;
            for axis in std::iter::repeat_n(0, powers[0]).chain(std::iter::repeat_n(1, powers[1])) {
                for power in (1..=self.degree).rev() {
                    product[power] = product[power] * origin[axis] + product[power - 1] * heading[axis];
                }
                product[0] *= origin[axis];
            }
            sum.iter_mut().zip(product).for_each(|(sum, product)| *sum += product);
        }
        sum
    }

    /// Where to start panels along the unit vector `heading`, so that no band or island on it is missed.
    pub fn breaks(&self, heading: [f64; 2], spacing: f64) -> Vec<f64> {
        breaks(&self.along([0.0; 2], heading), spacing)
    }

    /// Shows `visit` the place, normal mass and signal of each quadrature node on a line.
    pub fn nodes_along(
        &self,
        origin: [f64; 2],
        heading: [f64; 2],
        spacing: f64,
        mut visit: impl FnMut([f64; 2], f64, f64),
    ) {
        let signal = self.along(origin, heading);
        for (v, mass) in quadrature::normal_nodes(&breaks(&signal, spacing)) {
            visit([0, 1].map(|axis| origin[axis] + v * heading[axis]), mass, roots::evaluate(&signal, v));
        }
    }

    /// E[Y | heading . U = t], for U standard normal in the plane.
    pub fn label_mean(&self, heading: [f64; 2], t: f64, tolerance: f64) -> f64 {
        let signal = self.along(heading.map(|entry| t * entry), [-heading[1], heading[0]]);
        if signal[1..].iter().all(|&coefficient| coefficient == 0.0) {
            return self.labels.mean(signal[0]);
        }
        let mean_at = |v| self.labels.mean(roots::evaluate(&signal, v));
        match self.labels {
            Labels::Logistic => trapezoids::logistic_label_mean(&signal, tolerance).unwrap_or_else(|| {
                quadrature::integrate(|v| normal::density(v) * mean_at(v), &breaks(&signal, 1.0), tolerance, drop)
            }),
            Labels::Sign => {
                let ends = [&[-REACH][..], &roots::of_polynomial(&signal), &[REACH]].concat();
                ends.windows(2)
                    .map(|ends| mean_at(ends[0].midpoint(ends[1])) * (normal::tail(ends[0]) - normal::tail(ends[1])))
                    .sum()
            }
        }
    }

    /// E[Y (heading . U)^power], good to about `tolerance`.
    pub fn moment(&self, heading: [f64; 2], power: i32, tolerance: f64) -> f64 {
        let integrand = |t: f64| {
            t.powi(power) * normal::density(t) * self.label_mean(heading, t, tolerance / normal::density(t).max(1e-6))
        };
        let spacing = if self.labels == Labels::Sign { 1.0 / 256.0 } else { 1.0 / 8.0 };
        quadrature::integrate(integrand, &self.breaks(heading, spacing), tolerance, drop)
    }
}

/// The label's mean is monotone between these.
fn breaks(signal: &[f64], spacing: f64) -> Vec<f64> {
    let turns = roots::of_polynomial(&roots::derivative(signal));
    quadrature::breaks(spacing, roots::of_polynomial(signal).into_iter().chain(turns))
}
