//! Weights at which to compare loss and gradient.

use rand::RngExt;

use crate::Result;
use crate::data::features::fill_normal;
use crate::data::stream::{Address, Purpose};
use crate::solver::{Action, Backend, Group, GroupData, Problem, Report, StepRequest};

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
    /// The reports, by slot. The gradients are `[slot][column]`.
    pub reports: Vec<Report>,
    pub gradients: Vec<f64>,
}

impl Probe {
    pub const ALL: [Self; 3] = [Self::Zero, Self::Random, Self::Extreme];

    /// Evaluates every fit of `groups`, which `backend` has loaded.
    pub fn read(self, backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<Reading> {
        let points: Vec<_> = groups.iter().flat_map(|group| self.points(problem, group)).collect();
        backend.set_points(&points)?;
        // A kink is rounded, since rounding could put a margin on either side of it.
        let (mut requests, mut found) = (StepRequest::evaluate_all(problem, groups, 0.25), Vec::new());
        if problem.certify && groups[0].fits[0].loss.vanishes() {
            requests.iter_mut().for_each(|request| request.action = Action::SaveAndTilt { tilt: 1.0 / 1024.0 });
        }
        backend.round(&requests, &mut found)?;
        let mut reports = vec![Report::default(); groups.len() * problem.group_size];
        requests.iter().zip(found).for_each(|(request, report)| reports[request.slot as usize] = report);
        Ok(Reading { reports, gradients: backend.gradients()? })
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
