//! Weights at which to compare loss and gradient.

use rand::RngExt;

use crate::Result;
use crate::data::features::fill_normal;
use crate::data::stream::{Address, Purpose};
use crate::solver::{Action, Backend, Group, GroupData, Problem, Report, StepRequest, Vectors};

#[derive(Clone, Copy)]
pub enum Probe {
    Zero,
    /// A random direction, with a norm from 0.1 to 10.
    Random,
    /// Margins from hundreds to millions, far past where a naive exp overflows. The weights are one power of
    /// two, so the scores are exact in float32 and any disagreement is the kernel's own.
    Extreme,
}

/// What a backend finds at a probe.
pub struct Reading {
    /// The reports, by slot from the first place's on. The gradients are `[slot][column]`.
    reports: Vec<Report>,
    gradients: Vec<f64>,
}

impl Reading {
    /// The report and gradient in one slot.
    pub fn at(&self, slot: usize) -> (Report, &[f64]) {
        let width = self.gradients.len() / self.reports.len();
        (self.reports[slot], &self.gradients[slot * width..][..width])
    }
}

impl Probe {
    pub const ALL: [Self; 3] = [Self::Zero, Self::Random, Self::Extreme];

    /// Evaluates every fit of `groups`, which `backend` holds from `first_place` on.
    pub fn read(
        self,
        backend: &mut dyn Backend,
        problem: &Problem,
        first_place: usize,
        groups: &[Group],
    ) -> Result<Reading> {
        let points: Vec<_> = groups.iter().flat_map(|group| self.points(problem, group)).collect();
        backend.set_points(first_place, &points)?;
        // A kink is rounded, since rounding could put a margin on either side of it.
        let action = match problem.certify && groups[0].fits[0].loss.vanishes() {
            true => Action::SaveAndTilt { tilt: 1.0 / 1024.0 },
            false => Action::Evaluate { smoothing: 0.25 },
        };
        let places = first_place..first_place + groups.len();
        let requests =
            places.clone().zip(groups).flat_map(|(place, group)| StepRequest::for_group(problem, place, group, action));
        let (requests, mut found) = (Vec::from_iter(requests), Vec::new());
        backend.round(&requests, &mut found)?;
        let mut reports = vec![Report::default(); groups.len() * problem.group_size];
        for (request, report) in requests.iter().zip(found) {
            reports[request.slot as usize - first_place * problem.group_size] = report;
        }
        Ok(Reading { reports, gradients: backend.vectors(Vectors::Gradients, places)? })
    }

    fn points(self, problem: &Problem, group: &Group) -> impl Iterator<Item = f64> {
        let address = match &group.data {
            GroupData::Drawn(address) => *address,
            GroupData::Given { labels, .. } => {
                Address { trial: crc32fast::hash(bytemuck::cast_slice(labels)), ..Address::default() }
            }
        };
        let mut stream = address.open(Purpose::Probes, 0);
        // Only features of 11 bits can be added up exactly.
        let columns = if problem.source().is_some_and(|source| source.features.fits_float16()) { 3 } else { 1 };
        let mut points = vec![0f32; problem.group_size * problem.width];
        for point in points.chunks_mut(problem.width) {
            match self {
                Self::Zero => {}
                // A loss whose growth is not known may itself overflow there.
                Self::Extreme if group.fits[0].loss.properties().growth.is_some() => {
                    let size = 2f32.powi(stream.random_range(7..=20));
                    for weight in [size, -size, size].into_iter().take(columns) {
                        point[stream.random_range(0..point.len())] = weight;
                    }
                }
                Self::Random | Self::Extreme => {
                    fill_normal(&mut stream, point);
                    let scale =
                        10f32.powf(stream.random_range(-1.0..1.0)) / point.iter().map(|x| x * x).sum::<f32>().sqrt();
                    point.iter_mut().for_each(|x| *x *= scale);
                }
            }
        }
        points.into_iter().map(f64::from)
    }
}
