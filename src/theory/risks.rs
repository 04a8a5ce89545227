//! The clean risks of linear scorers under a synthetic source.

use super::half_planes::HalfPlanes;
use super::logistic_risk::{self, Minimum, Moments};
use super::plane::Plane;
use super::sampled::{Sampler, TEST_POINTS};
use crate::model::stream::{Address, Purpose};
use crate::model::{Labels, Source};

/// How a scorer does on clean labels.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    /// The logistic risk.
    pub risk: f64,
    /// The 0-1 risk. A zero margin is an error.
    pub error: f64,
    /// |w|, without the intercept.
    pub norm: f64,
}

pub type Scorer<'a> = Box<dyn Fn(&[f64]) -> Score + 'a>;

pub struct Risks {
    method: Method,
    /// E[Y X] along the signal's axes, then E[Y].
    moments: Vec<f64>,
    labels: Labels,
}

enum Method {
    Exact(Box<HalfPlanes>),
    Sampled(Sampler),
}

impl Risks {
    /// They hold for any n and d with this source's signal and labels.
    pub fn new(&Source { ref signal, labels, seed, .. }: &Source) -> Self {
        let Some(plane) = Plane::new(signal, labels) else {
            let sampler = Sampler::new(signal, labels, seed);
            return Self { moments: sampler.moments.clone(), labels, method: Method::Sampled(sampler) };
        };
        // One axis, or sign labels, need no inner integral, so more digits are cheap.
        let tolerance = if plane.axes.len() == 1 || labels == Labels::Sign { 1e-14 } else { 1e-9 };
        let along_axes = [[1.0, 0.0], [0.0, 1.0]].into_iter().take(plane.axes.len()).map(|heading| (heading, 1));
        let moments =
            along_axes.chain([([1.0, 0.0], 0)]).map(|(heading, power)| plane.moment(heading, power, tolerance));
        Self { moments: moments.collect(), labels, method: Method::Exact(Box::new(HalfPlanes::new(plane))) }
    }

    /// The points that score each trial and those behind population values, unless risks are exact.
    pub fn sample_sizes(&self) -> Option<(usize, usize)> {
        match &self.method {
            Method::Exact(_) => None,
            Method::Sampled(sampler) => Some((TEST_POINTS, sampler.population_points)),
        }
    }

    pub fn population(&self, rho: f64, l2: f64, with_intercept: bool) -> Minimum {
        let (&mean, along_axes) = self.moments.split_last().expect("E[Y] is always there");
        Moments { correlation: dot(along_axes, along_axes).sqrt(), mean, labels: self.labels }.minimum(
            rho,
            l2,
            with_intercept,
        )
    }

    /// Scores fits to the data set at `address`, given their weights, which end with any intercept.
    pub fn scorer(&self, address: Address) -> Scorer<'_> {
        let d = address.d as usize;
        match &self.method {
            Method::Exact(half_planes) => Box::new(move |weights| {
                let (weights, intercept) = (&weights[..d], weights.get(d).copied().unwrap_or(0.0));
                let axes = &half_planes.plane.axes;
                let along = |axis: usize| {
                    axes.get(axis).map_or(0.0, |axis| axis.iter().map(|&(column, entry)| entry * weights[column]).sum())
                };
                let within = [along(0), along(1)];
                score(weights, intercept, &within[..axes.len()], &self.moments, |outside| {
                    half_planes.agreement(within, outside, intercept)
                })
            }),
            Method::Sampled(sampler) => {
                let sample = sampler.draw(address, Purpose::TestSample);
                Box::new(move |weights| {
                    let (weights, intercept) = (&weights[..d], weights.get(d).copied().unwrap_or(0.0));
                    let within: Vec<_> = sampler.columns.iter().map(|&column| weights[column]).collect();
                    score(weights, intercept, &within, &sample.moments, |outside| {
                        sample.agreement(&within, outside, intercept)
                    })
                })
            }
        }
    }
}

/// `agreement` gives E[Y sign(score)] from the norm of the weights outside the signal.
fn score(weights: &[f64], intercept: f64, within: &[f64], moments: &[f64], agreement: impl Fn(f64) -> f64) -> Score {
    let squared_norm = dot(weights, weights);
    let (norm, outside) = (squared_norm.sqrt(), (squared_norm - dot(within, within)).max(0.0).sqrt());
    let mean_margin = dot(within, moments) + intercept * moments[within.len()];
    let error = if norm == 0.0 && intercept == 0.0 { 1.0 } else { ((1.0 - agreement(outside)) / 2.0).clamp(0.0, 1.0) };
    Score { risk: logistic_risk::regulariser(norm, intercept) - mean_margin / 2.0, error, norm }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
