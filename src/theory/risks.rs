//! The clean risks of linear scorers under a synthetic source.

use std::sync::OnceLock;

use super::half_planes::HalfPlanes;
use super::normal_mixture::Moments;
use super::plane::Plane;
use super::sampled::Sampler;
use super::surrogate::NormalScore;
use super::{Minimum, NormalMixture, Points};
use crate::data::stream::Address;
use crate::data::{Labels, Source, Term};
use crate::numeric::products::dot;
use crate::objective::Loss;

/// How a scorer does on clean labels.
#[derive(Clone, Copy, Debug)]
pub struct CleanRisks {
    /// NaN if the loss grows too fast for it to be integrated.
    pub risk: f64,
    /// The 0-1 risk. A zero margin is an error.
    pub error: f64,
    /// |w|, without the intercept.
    pub norm: f64,
}

/// Gives the risks of weights, which end with any intercept, under a loss.
pub type RisksOf<'a> = Box<dyn Fn(Loss, &[f64]) -> CleanRisks + 'a>;

pub struct Risks {
    source: Source,
    method: Method,
    /// For Gaussian features: E[Y X] along the signal's axes, then E[Y]. Once if they are exact, and else for each
    /// replicate.
    moments: Vec<Vec<f64>>,
    points: OnceLock<Points>,
}

enum Method {
    /// By integration, from a coarse table and a fine one.
    Exact(Box<[HalfPlanes; 2]>),
    Sampled(Box<Sampler>),
    Finite,
}

impl Risks {
    /// The risks under `source`. They hold for any n, and for Gaussian features for any d too.
    pub fn new(source: &Source) -> Self {
        let gaussian = source.features.is_standard_normal();
        let (method, moments) = if !source.features.atoms().is_empty() {
            (Method::Finite, Vec::new())
        } else if let Some(plane) = Plane::new(&source.signal, source.labels).filter(|_| gaussian) {
            // One axis, or sign labels, need no inner integral, so more digits are cheap.
            let tolerance = if plane.axes.len() == 1 || source.labels == Labels::Sign { 1e-14 } else { 1e-9 };
            let along_axes = [[1.0, 0.0], [0.0, 1.0]].into_iter().take(plane.axes.len()).map(|heading| (heading, 1));
            let moments = along_axes
                .chain([([1.0, 0.0], 0)])
                .map(|(heading, power)| plane.moment(heading, power, tolerance))
                .collect();
            (
                Method::Exact(Box::new([1.0, 16.0].map(|fineness| HalfPlanes::new(plane.clone(), fineness)))),
                vec![moments],
            )
        } else {
            let sampler = Sampler::new(source);
            let moments = if gaussian { sampler.moments() } else { Vec::new() };
            (Method::Sampled(Box::new(sampler)), moments)
        };
        Self { source: source.clone(), method, moments, points: OnceLock::new() }
    }

    /// The size of each trial's test sample, unless risks are exact.
    pub fn test_points(&self) -> Option<usize> {
        if let Method::Sampled(sampler) = &self.method { Some(sampler.test_points) } else { None }
    }

    /// Whether a linear scorer is known to classify every point rightly.
    pub fn is_separable(&self, with_intercept: bool) -> bool {
        let Source { features, signal, labels, .. } = &self.source;
        let is_reached = |term: &Term| term.columns.len() == 1 || (with_intercept && term.columns.is_empty());
        // A discrete feature can put rows on the boundary with nothing to part them. Long and Servedio's points never do.
        let is_strict = features.is_continuous() || !features.atoms().is_empty();
        *labels == Labels::Sign && is_strict && signal.terms().iter().all(is_reached)
    }

    /// The population minimiser under symmetric noise, which for Gaussian features has a closed form.
    /// `None` for other features, and where a sample cannot tell.
    pub fn mixture_minimum(&self, mixture: NormalMixture, rho: f64, l2: f64, with_intercept: bool) -> Option<Minimum> {
        let (count, width) = (self.moments.len(), self.moments.first()?.len());
        let without = |left_out: Option<usize>| {
            let kept = || (0..count).filter(|&replicate| Some(replicate) != left_out);
            let mean = |index: usize| {
                kept().map(|replicate| self.moments[replicate][index]).sum::<f64>() / kept().count() as f64
            };
            let correlation = (0..width - 1).map(|axis| mean(axis).powi(2)).sum::<f64>().sqrt();
            Moments { correlation, mean: mean(width - 1), labels: self.source.labels }.minimum(
                mixture,
                rho,
                l2,
                with_intercept,
            )
        };
        if count == 1 {
            return Some(without(None));
        }
        // The jackknife.
        without(None).sampled((0..count).map(|replicate| Some(without(Some(replicate)))), (count - 1) as f64)
    }

    /// Where the signal lies in a plane: points that resolve scorers near this one, however long it is.
    pub fn points_near(&self, weights: &[f64], intercept: f64) -> Option<Points> {
        let Method::Exact(tables) = &self.method else { return None };
        Some(Points::of_plane_near(&tables[0].plane, weights, intercept))
    }

    pub fn points(&self) -> &Points {
        self.points.get_or_init(|| match (&self.method, &self.source.features) {
            (Method::Exact(tables), _) => Points::of_plane(&tables[0].plane),
            (Method::Sampled(sampler), _) => sampler.points(),
            (Method::Finite, features) => Points::of_atoms(features.atoms(), &self.source),
        })
    }

    /// The risks of fits to the data set at `address`.
    pub fn of_fits(&self, address: Address) -> RisksOf<'_> {
        let sample = if let Method::Sampled(sampler) = &self.method { Some(sampler.draw(address)) } else { None };
        let (d, labels) = (address.d as usize, self.source.labels);
        Box::new(move |loss, weights| {
            let (weights, intercept) = (&weights[..d], weights.get(d).copied().unwrap_or(0.0));
            let norm = dot(weights, weights).sqrt();
            let (risk, error) = match (&self.method, &sample) {
                (Method::Exact(tables), _) => self.exact(tables, loss, weights, norm, intercept),
                (_, Some(sample)) => sample.risks(loss, weights, intercept),
                _ => {
                    let error = self.points().mean(labels, weights, intercept, |margin| f64::from(margin <= 0.0));
                    (self.points().risk(labels, loss, weights, intercept), error)
                }
            };
            CleanRisks { risk, error, norm }
        })
    }

    fn exact(&self, tables: &[HalfPlanes; 2], loss: Loss, weights: &[f64], norm: f64, intercept: f64) -> (f64, f64) {
        let axes = &tables[0].plane.axes;
        let along = |axis: usize| {
            axes.get(axis).map_or(0.0, |axis| axis.iter().map(|&(column, entry)| entry * weights[column]).sum())
        };
        let (within, label_mean) = ([along(0), along(1)], self.moments[0][axes.len()]);
        let outside = (norm * norm - dot(&within, &within)).max(0.0).sqrt();
        let mean_margin = dot(&within[..axes.len()], &self.moments[0][..axes.len()]) + intercept * label_mean;
        let agreement = || tables[0].agreement(within, outside, intercept);
        let error = if norm == 0.0 && intercept == 0.0 { 1.0 } else { ((1.0 - agreement()) / 2.0).clamp(0.0, 1.0) };
        if let Some(mixture) = NormalMixture::of(loss) {
            return (mixture.regulariser(norm, intercept) - mean_margin / 2.0, error);
        }
        (
            NormalScore { within, outside, mean: intercept, spread: norm, mean_margin, label_mean }.risk(loss, tables),
            error,
        )
    }
}
