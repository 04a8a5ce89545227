//! A distribution as weighted points: a finite one exactly, any other by quadrature or sampling.

use super::plane::Plane;
use super::quadrature;
use crate::model::{Atom, Labels, Loss, Source, normal};

/// In as few coordinates as the population minimiser needs.
#[derive(Default)]
pub struct Points {
    /// A scorer's |w|^2 is the sum of these times its squared weights on the coordinates.
    pub penalties: Vec<f64>,
    /// `[point][coordinate]`.
    pub coordinates: Vec<f64>,
    pub masses: Vec<f64>,
    pub signals: Vec<f64>,
}

impl Points {
    pub(super) fn push(&mut self, coordinates: &[f64], mass: f64, signal: f64) {
        if mass > 1e-13 {
            self.coordinates.extend(coordinates);
            self.masses.push(mass);
            self.signals.push(signal);
        }
    }

    pub(super) fn of_atoms(atoms: &[Atom], source: &Source) -> Self {
        let mut points = Self { penalties: vec![1.0; 2], ..Self::default() };
        for atom in atoms {
            points.push(&atom.point, atom.mass, source.signal.evaluate(&atom.point.map(|x| [x as f32])).0[0]);
        }
        points
    }

    /// Gauss's rule on panels that end where the label jumps.
    pub(super) fn of_plane(plane: &Plane) -> Self {
        let mut points = Self { penalties: vec![1.0; plane.axes.len()], ..Self::default() };
        if plane.axes.len() == 1 {
            plane.nodes_along([0.0; 2], [1.0, 0.0], 1.0 / 1024.0, |at, mass, signal| {
                points.push(&at[..1], mass, signal)
            });
            return points;
        }
        // Lines at an odd angle, so that a loss's corner never runs along them.
        let (heading, mut ends) = ([0.8f64.cos(), 0.8f64.sin()], vec![-quadrature::REACH]);
        let density = |t| normal::density(t) * plane.label_mean(heading, t, 1e-8);
        quadrature::integrate(density, &plane.breaks(heading, 0.25), 1e-7, |panel| ends.push(panel.end));
        for (t, line_mass) in quadrature::normal_nodes(&ends) {
            let on_line = |at: [f64; 2], mass: f64, signal| points.push(&at, line_mass * mass, signal);
            plane.nodes_along(heading.map(|entry| t * entry), [-heading[1], heading[0]], 0.2, on_line);
        }
        points
    }

    /// The clean risk under `cost` of each margin.
    pub fn mean(&self, labels: Labels, weights: &[f64], intercept: f64, cost: impl Fn(f64) -> f64) -> f64 {
        let at = |((coordinates, mass), &signal): ((&[f64], &f64), &f64)| {
            let score = coordinates.iter().zip(weights).map(|(x, weight)| x * weight).sum::<f64>() + intercept;
            let chance = (1.0 + labels.mean(signal)) / 2.0;
            mass * (chance * cost(score) + (1.0 - chance) * cost(-score))
        };
        self.coordinates.chunks(self.penalties.len()).zip(&self.masses).zip(&self.signals).map(at).sum()
    }

    pub fn risk(&self, labels: Labels, loss: Loss, weights: &[f64], intercept: f64) -> f64 {
        self.mean(labels, weights, intercept, |margin| loss.value(margin))
    }
}
