//! A signal that varies only in a plane, or along a line, and the label's mean along lines in it.

use super::trapezoids;
use crate::data::{Labels, Polynomial, Term};
use crate::numeric::quadrature::{self, REACH};
use crate::numeric::{normal, roots};

/// A unit vector, as (column, entry) pairs.
pub type Axis = Vec<(usize, f64)>;

#[derive(Clone)]
pub struct Plane {
    /// One or two orthogonal axes that span the plane.
    pub axes: Vec<Axis>,
    pub labels: Labels,
    /// The signal in the coordinates of `axes`.
    signal: Polynomial,
    /// The signal's sign on each stretch of the first axis. Its roots tell the sign even where rounding hides the
    /// signal's own.
    signs: Vec<([f64; 2], f64)>,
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

        let in_axes = |term: &&Term| Term {
            coefficient: term.coefficient,
            columns: term.columns.iter().map(|column| curved.partition_point(|other| other < column)).collect(),
        };
        let mut terms: Vec<_> = others.iter().map(in_axes).collect();
        let mut axes: Vec<Axis> = curved.iter().map(|&column| vec![(column, 1.0)]).collect();
        if !straight.is_empty() {
            let length = straight.iter().map(|term| term.coefficient.powi(2)).sum::<f64>().sqrt();
            terms.push(Term { coefficient: length, columns: vec![axes.len()] });
            axes.push(straight.iter().map(|term| (term.columns[0], term.coefficient / length)).collect());
        }
        if axes.is_empty() {
            axes.push(vec![(0, 1.0)]);
        }
        let signal = Polynomial::new(terms);
        Some(Self { axes, labels, signs: roots::signs(&signal.along(&[0.0; 2], &[1.0, 0.0])), signal })
    }

    /// Where to start panels along the unit vector `heading`, so that no band or island on it is missed.
    pub fn breaks(&self, heading: [f64; 2], spacing: f64) -> Vec<f64> {
        breaks(&self.signal.along(&[0.0; 2], &heading), spacing, |_| Vec::new())
    }

    /// Shows `visit` the place, normal mass and signal of each quadrature node on a line.
    /// Panels also end where `more` says, given the places at which the signal is zero.
    pub fn nodes_along(
        &self,
        origin: [f64; 2],
        heading: [f64; 2],
        spacing: f64,
        more: impl Fn(&[f64]) -> Vec<f64>,
        mut visit: impl FnMut([f64; 2], f64, f64),
    ) {
        let signal = self.signal.along(&origin, &heading);
        let signs = roots::signs(&signal);
        for (v, mass) in quadrature::normal_nodes(&breaks(&signal, spacing, more)) {
            let value = roots::evaluate(&signal, v).copysign(roots::sign_at(&signs, v));
            visit([0, 1].map(|axis| origin[axis] + v * heading[axis]), mass, value);
        }
    }

    /// E[Y | heading . U = t], for U standard normal in the plane.
    pub fn label_mean(&self, heading: [f64; 2], t: f64, tolerance: f64) -> f64 {
        if self.labels == Labels::Sign && self.axes.len() == 1 && heading[1] == 0.0 {
            return roots::sign_at(&self.signs, t * heading[0]);
        }
        let signal = self.signal.along(&heading.map(|entry| t * entry), &[-heading[1], heading[0]]);
        if signal[1..].iter().all(|&coefficient| coefficient == 0.0) {
            return self.labels.mean(signal[0]);
        }
        let mean_at = |v| self.labels.mean(roots::evaluate(&signal, v));
        match self.labels {
            Labels::Logistic => trapezoids::logistic_label_mean(&signal, tolerance).unwrap_or_else(|| {
                quadrature::integrate(
                    |v| normal::density(v) * mean_at(v),
                    &breaks(&signal, 1.0, |_| Vec::new()),
                    tolerance,
                    drop,
                )
            }),
            Labels::Sign => roots::signs(&signal)
                .iter()
                .map(|([from, to], sign)| sign * (normal::tail(*from) - normal::tail(*to)))
                .sum(),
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

/// Ends of quadrature panels, between which the label's mean is monotone.
fn breaks(signal: &[f64], spacing: f64, more: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let (zeros, turns) = (roots::of_polynomial(signal), roots::of_polynomial(&roots::derivative(signal)));
    let more = more(&zeros).into_iter().filter(|place| place.abs() < REACH);
    quadrature::breaks(spacing, zeros.into_iter().chain(turns).chain(more))
}
