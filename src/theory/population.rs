//! Population minimisers: what a fit tends to as n grows.

use super::minimum::REPLICATES;
use super::{Minimum, NormalMixture, Points, Risks};
use crate::data::Source;
use crate::numeric::products::dot;
use crate::numeric::{Interrupt, parallel};
use crate::objective::{FitObjective, Weighting, linear_minimiser};
use crate::solver::Status;
use crate::solver::exact::{FeatureValues, Objective};

/// A fit to one point in this many gives the whole fit its start.
const THINNING: usize = 29;
/// The quadrature that all cells share resolves scorers up to this long.
const RESOLVED_NORM: f64 = 4.0;
/// A longer scorer gets its own quadrature, up to this many times, until it moves by less than `SETTLED` times its
/// norm.
const REFINEMENTS: usize = 6;
const SETTLED: f64 = 1e-3;
/// A risk below this is zero but for the gaps between the quadrature points.
const NO_RISK: f64 = 1e-6;
/// Risks this close are equal but for rounding.
const LEVEL: f64 = 1e-12;
/// A kink starts this wide from a point near the minimiser.
const NEAR_KINK: f64 = 0.01;

/// The corrupted, penalised risk of one objective under a source.
pub struct Population<'a> {
    pub source: &'a Source,
    pub risks: &'a Risks,
    pub fit: FitObjective,
    pub intercept: bool,
    /// The flip rates of negatives and of positives.
    pub rates: [f64; 2],
    /// The share of the rows' total weight that the noise can reach.
    pub noisy_share: f64,
    pub interrupt: &'a Interrupt,
}

impl Population<'_> {
    /// `None` if the risk is unbounded below, or a sample cannot tell.
    pub fn minimum(&self) -> Option<Minimum> {
        let Self { source, risks, fit, intercept, rates, .. } = *self;
        self.interrupt.check().ok()?;
        if rates == [0.0; 2] && (fit.can_separate() || fit.can_cost_nothing()) && risks.is_separable(intercept) {
            return Some(Minimum::SEPARATED);
        }
        let is_symmetric = rates[0] == rates[1] && source.boundary_width.is_none() && self.noisy_share == 1.0;
        if let Some(mixture) = NormalMixture::of(fit.loss)
            && is_symmetric
            && fit.weighting == Weighting::PLAIN
            && source.features.is_standard_normal()
        {
            return risks.mixture_minimum(mixture, rates[1], fit.l2, intercept);
        }
        let (points, mut weights) = (risks.points(), Vec::new());
        let first = self.on_points(points, &mut weights)?;
        if risks.test_points().is_none() {
            return self.refined(first, weights);
        }
        let parts = parallel::ranges(points.masses.len(), points.masses.len() / REPLICATES);
        first.sampled(parts.map(|part| self.on_points(&points.part(part), &mut weights.clone())), 1.0)
    }

    fn refined(&self, mut minimum: Minimum, mut weights: Vec<f64>) -> Option<Minimum> {
        let dimensions = self.risks.points().penalties.len();
        if minimum.norm.is_some_and(|norm| norm <= RESOLVED_NORM)
            || weights[..dimensions].iter().all(|&weight| weight == 0.0)
        {
            return Some(minimum);
        }
        for _ in 0..REFINEMENTS {
            let intercept = weights.get(dimensions).copied().unwrap_or(0.0);
            let Some(points) = self.risks.points_near(&weights[..dimensions], intercept) else { break };
            let before = weights.clone();
            minimum = self.on_points(&points, &mut weights)?;
            let moved: Vec<_> = weights.iter().zip(before).map(|(now, before)| now - before).collect();
            if minimum.norm.is_none_or(|norm| dot(&moved, &moved).sqrt() <= SETTLED * norm) {
                break;
            }
        }
        Some(minimum)
    }

    /// Each point twice, as a negative and as a positive, and the weights of those rows.
    fn rows(&self, points: &Points) -> (Vec<f64>, Vec<f64>) {
        let (Self { source, rates, noisy_share, .. }, (mut rows, mut weights)) = (self, (Vec::new(), Vec::new()));
        for ((point, mass), &signal) in
            points.coordinates.chunks(points.penalties.len()).zip(&points.masses).zip(&points.signals)
        {
            let clean = (1.0 + source.labels.mean(signal)) / 2.0;
            let seen = clean + noisy_share * source.exposure(signal) * ((1.0 - clean) * rates[0] - clean * rates[1]);
            for chance in [1.0 - seen, seen] {
                rows.extend(point.iter().copied().chain(self.intercept.then_some(1.0)));
                weights.push(2.0 * points.masses.len() as f64 * mass * chance);
            }
        }
        (rows, weights)
    }

    /// Minimises the risk over `points`. It starts at `found` unless that is empty, and leaves the weights there.
    fn on_points(&self, points: &Points, found: &mut Vec<f64>) -> Option<Minimum> {
        let (fit, loss, dimensions) = (&self.fit, self.fit.loss, points.penalties.len());
        let ((rows, weights), mut smoothing) = (self.rows(points), NEAR_KINK);
        let penalties: Vec<_> = points.penalties.iter().copied().chain(self.intercept.then_some(0.0)).collect();
        let with_weights = |weights: &[f64]| {
            let positive = (0..weights.len()).map(|row| row % 2 == 1);
            Objective::new(FeatureValues::Double(&rows), positive, Some(weights), fit, &penalties).until(self.interrupt)
        };
        if found.is_empty() {
            let thinned =
                |(row, weight): (usize, &f64)| if row / 2 % THINNING == 0 { THINNING as f64 * weight } else { 0.0 };
            let repays = points.masses.len() > 100 * THINNING && !loss.is_linear();
            let start = repays.then(|| {
                rough_start(
                    &with_weights(&weights.iter().enumerate().map(thinned).collect::<Vec<_>>()),
                    penalties.len(),
                )
            });
            (*found, smoothing) = start.flatten().map_or((vec![0.0; penalties.len()], 0.0), |start| (start, NEAR_KINK));
        }
        let objective = with_weights(&weights);
        let status = if loss.is_linear() {
            (fit.l2 > 0.0).then_some(())?;
            let gradient = objective.value_and_gradient(&vec![0.0; penalties.len()]).1;
            let moments = gradient.into_iter().zip(&penalties).map(|(entry, penalty)| -entry / penalty.max(1.0));
            *found = linear_minimiser(moments.collect(), fit.l2, 0.0).0;
            Status::Converged
        } else if loss.has_kink() && self.source.features.atoms().is_empty() {
            // Narrower than the gaps between quadrature points, a kink would only pick up their pattern.
            objective.minimise(found, smoothing, 1e-6).ok()?.status
        } else {
            objective.minimise(found, 0.0, 1e-10).ok()?.status
        };
        // Under pure noise the hinge risk is constant around zero, which is the shortest of those minimisers.
        if loss.has_kink() && objective.value(&vec![0.0; found.len()]) <= objective.value(found) + LEVEL {
            found.fill(0.0);
        }
        let (intercept, weights) = (found.get(dimensions).copied().unwrap_or(0.0), &found[..dimensions]);
        let norm = weights
            .iter()
            .zip(&points.penalties)
            .map(|(weight, penalty)| penalty * weight * weight)
            .sum::<f64>()
            .sqrt();
        let risk = points.risk(self.source.labels, fit.loss, weights, intercept);
        match status {
            // With no loss at all, any longer vector does as well.
            Status::Converged => {
                Some(Minimum { norm: (risk > NO_RISK || fit.l2 > 0.0).then_some(norm), intercept, risk, risk_se: None })
            }
            Status::Separable if self.rates == [0.0; 2] => Some(Minimum::SEPARATED),
            _ => None,
        }
    }
}

/// The minimiser over a few of the points, as a start for the fit to all. `None` if its risk is about zero or about that
/// of zero weights: the minimiser may then not be unique, and the result would depend on the start.
fn rough_start(thinned: &Objective, width: usize) -> Option<Vec<f64>> {
    let mut start = vec![0.0; width];
    let clear_gain = 1e-3..0.999 * thinned.value(&start);
    let termination = thinned.minimise(&mut start, 0.0, 1e-4).ok()?;
    (termination.status == Status::Converged && clear_gain.contains(&termination.objective)).then_some(start)
}
