//! A distribution as weighted points: a finite one exactly, any other by quadrature or sampling.

use super::plane::Plane;
use crate::data::features::Atom;
use crate::data::{Labels, Source};
use crate::numeric::products::dot;
use crate::numeric::{normal, quadrature};
use crate::objective::Loss;

/// The sizes of score at which panels end, for a long scorer. They close in on the hinge's kink.
const SCORES: [f64; 24] = [
    0.0, 0.25, 0.5, 0.75, 0.9, 0.97, 0.992, 0.998, 1.0, 1.002, 1.008, 1.03, 1.1, 1.3, 1.6, 2.0, 3.0, 4.5, 7.0, 10.0,
    15.0, 30.0, 100.0, 1e3,
];
/// Panels also close in on the classes' boundary, each a quarter as wide as the last.
const CLOSINGS: i32 = 9;

/// Weighted points, in as few coordinates as the population minimiser needs.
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
            let columns = atom.point.map(|x| [x as f32]);
            let ([signal], [size]) = source.signal.evaluate(&columns);
            points.push(&atom.point, atom.mass, source.labels.break_tie(signal, size, columns[source.tie_column()][0]));
        }
        points
    }

    /// Gauss's rule on panels that end where the label jumps.
    pub(super) fn of_plane(plane: &Plane) -> Self {
        // Lines at an odd angle, so that a loss's kink never runs along them.
        let (heading, spacing) =
            if plane.axes.len() == 1 { ([1.0, 0.0], 1.0 / 1024.0) } else { ([-(0.8f64.sin()), 0.8f64.cos()], 0.2) };
        Self::on_lines(plane, heading, spacing, |_| Vec::new())
    }

    /// Points for scorers near `weights`, whose loss changes within a band too narrow for `of_plane`. They lie on lines
    /// that cross that band.
    pub(super) fn of_plane_near(plane: &Plane, weights: &[f64], intercept: f64) -> Self {
        let norm = dot(weights, weights).sqrt();
        let heading = [0, 1].map(|axis| weights.get(axis).map_or(0.0, |weight| weight / norm));
        Self::on_lines(plane, heading, 0.5, |zeros| {
            let by_score = SCORES.iter().flat_map(|size| [-size, *size]).map(|score| (score - intercept) / norm);
            let distances =
                (1..=CLOSINGS).map(|closing| 0.25f64.powi(closing)).flat_map(|distance| [-distance, distance]);
            by_score
                .chain(zeros.iter().flat_map(|zero| distances.clone().map(move |distance| zero + distance)))
                .collect()
        })
    }

    fn on_lines(plane: &Plane, heading: [f64; 2], spacing: f64, more: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        let (axes, across) = (plane.axes.len(), [heading[1], -heading[0]]);
        let mut lines = vec![(0.0, 1.0)];
        if axes > 1 {
            let (density, mut ends) =
                (|t| normal::density(t) * plane.label_mean(across, t, 1e-8), vec![-quadrature::REACH]);
            quadrature::integrate(density, &plane.breaks(across, 0.25), 1e-7, |panel| ends.push(panel.end));
            lines = quadrature::normal_nodes(&ends).collect();
        }
        let mut points = Self { penalties: vec![1.0; axes], ..Self::default() };
        for (t, line_mass) in lines {
            let on_line = |at: [f64; 2], mass: f64, signal| points.push(&at[..axes], line_mass * mass, signal);
            plane.nodes_along(across.map(|entry| t * entry), heading, spacing, &more, on_line);
        }
        points
    }

    /// Some of a sample's points, as a sample of their own.
    pub fn part(&self, range: std::ops::Range<usize>) -> Self {
        let width = self.penalties.len();
        Self {
            penalties: self.penalties.clone(),
            coordinates: self.coordinates[range.start * width..range.end * width].to_vec(),
            masses: vec![1.0 / range.len() as f64; range.len()],
            signals: self.signals[range].to_vec(),
        }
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
