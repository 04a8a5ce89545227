//! Population minimisers: what each cell's fit tends to as n grows.

use std::collections::HashMap;

use rayon::prelude::*;

use crate::model::loss::Kind;
use crate::model::{Loss, Source};
use crate::solver::Status;
use crate::solver::exact::{Features, Objective};
use crate::study::{Cell, ClassWeights, Estimator, Kernel, Noise, Shape, Spec, objective};
use crate::theory::{Minimum, Risks};

/// A fit to one point in this many gives the whole fit its start.
const THINNING: usize = 29;

/// For each cell. Smoothing has the corrupted risk for its mean, and the correction undoes the noise, so cells share them.
pub fn minima(spec: &Spec, shape: &Shape) -> Vec<Option<Minimum>> {
    let Some((source, risks)) = shape.source.as_ref().zip(shape.risks()) else { return vec![None; shape.cells.len()] };
    let (mut distinct, mut places) = (Vec::new(), HashMap::new());
    let place = |cell: &Cell| {
        let rho = if cell.estimator == Estimator::Corrected { 0.0 } else { cell.rho };
        *places.entry((cell.loss, [cell.l2, rho, cell.rho_negative.unwrap_or(0.0)].map(f64::to_bits))).or_insert_with(
            || {
                distinct.push(Cell { estimator: Estimator::Plain, rho, ..*cell });
                distinct.len() - 1
            },
        )
    };
    let places: Vec<_> = shape.cells.iter().map(place).collect();
    let minima: Vec<_> = distinct.par_iter().map(|cell| minimum(spec, source, risks, cell)).collect();
    places.into_iter().map(|place| minima[place]).collect()
}

/// `None` if the objective has no lower bound, or the fits are not linear in the source's own features.
fn minimum(spec: &Spec, source: &Source, risks: &Risks, cell: &Cell) -> Option<Minimum> {
    if spec.kernel != Kernel::Linear
        || spec.scale != crate::model::Scale::None
        || spec.class_weights == ClassWeights::Balanced
    {
        return None;
    }
    let symmetric =
        spec.noise == Noise::Symmetric && spec.clean_fraction == 0.0 && spec.class_weights == ClassWeights::EQUAL;
    let closed_form =
        (symmetric && cell.loss == Loss::Logistic).then(|| risks.logistic_minimum(cell.rho, cell.l2, spec.intercept));
    closed_form.flatten().or_else(|| by_points(spec, source, risks, cell))
}

/// Fits the distribution's weighted points, each once as a negative and once as a positive.
fn by_points(spec: &Spec, source: &Source, risks: &Risks, cell: &Cell) -> Option<Minimum> {
    let (points, fit) = (risks.points(), cell.fit(spec.class_weights.given(|| 0.5)));
    let (dimensions, rates) = (points.penalties.len(), cell.flip_rates());
    let noisy = (1.0 - spec.clean_fraction) * spec.noisy_weight;
    let noisy = noisy / (noisy + spec.clean_fraction);
    let (mut rows, mut weights) = (Vec::new(), Vec::new());
    for ((point, mass), &signal) in points.coordinates.chunks(dimensions).zip(&points.masses).zip(&points.signals) {
        let clean = (1.0 + source.labels.mean(signal)) / 2.0;
        let seen = clean + noisy * source.exposure(signal) * ((1.0 - clean) * rates[0] - clean * rates[1]);
        for chance in [1.0 - seen, seen] {
            rows.extend(point.iter().copied().chain(spec.intercept.then_some(1.0)));
            weights.push(2.0 * points.masses.len() as f64 * mass * chance);
        }
    }
    let penalties: Vec<_> = points.penalties.iter().copied().chain(spec.intercept.then_some(0.0)).collect();
    let with_weights = |weights: &[f64]| {
        let positive = (0..weights.len()).map(|row| row % 2 == 1);
        Objective::new(Features::Double(&rows), positive, Some(weights), &fit, &penalties)
    };
    let (objective, mut found, mut corner_width) = (with_weights(&weights), vec![0.0; penalties.len()], 0.0);
    if points.masses.len() > 100 * THINNING && cell.loss.traits().kind != Kind::Linear {
        let thinned =
            |(row, weight): (usize, &f64)| if row / 2 % THINNING == 0 { THINNING as f64 * weight } else { 0.0 };
        let (rough, mut start) =
            (with_weights(&weights.iter().enumerate().map(thinned).collect::<Vec<_>>()), found.clone());
        // Where the least risk is zero, or no better than at zero, the minimiser is not unique and the start would show.
        let clear_gain = 1e-3..0.999 * rough.value(&start);
        if rough.minimise(&mut start, 0.0, 1e-4).ok()?.status == Status::Converged
            && clear_gain.contains(&rough.value(&start))
        {
            (found, corner_width) = (start, 0.01);
        }
    }
    let status = match cell.loss.traits().kind {
        Kind::Linear if cell.l2 == 0.0 => return None,
        Kind::Linear => {
            let moments = objective
                .value_and_gradient(&found)
                .1
                .into_iter()
                .zip(&penalties)
                .map(|(entry, penalty)| -entry / penalty.max(1.0));
            found = objective::unhinged(moments.collect(), cell.l2, 0.0).0;
            Status::Converged
        }
        // Narrower than the gaps between quadrature points, a corner would only pick up their pattern.
        Kind::Cornered if source.features.atoms().is_empty() => {
            objective.minimise(&mut found, corner_width, 1e-6).ok()?.status
        }
        _ => objective.minimise(&mut found, 0.0, 1e-10).ok()?.status,
    };
    let (intercept, weights) = (found.get(dimensions).copied().unwrap_or(0.0), &found[..dimensions]);
    let norm =
        weights.iter().zip(&points.penalties).map(|(weight, penalty)| penalty * weight * weight).sum::<f64>().sqrt();
    let risk = points.risk(source.labels, cell.loss, weights, intercept);
    match status {
        // With no loss at all, any longer vector does as well.
        Status::Converged => Some(Minimum { norm: (risk > 1e-6 || cell.l2 > 0.0).then_some(norm), intercept, risk }),
        Status::Separable if rates == [0.0; 2] => Some(Minimum { norm: None, intercept: 0.0, risk: 0.0 }),
        _ => None,
    }
}
