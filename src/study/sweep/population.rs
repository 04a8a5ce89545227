//! The population minimiser of each cell.

use std::collections::HashMap;

use crate::data::Scale;
use crate::numeric::{Interrupt, parallel};
use crate::objective::{ClassWeights, Estimator};
use crate::study::Design;
use crate::study::design::{Cell, Shape};
use crate::theory::{Minimum, Population};

/// `None` for fits that are not linear in the source's own features, or whose class weights depend on the sample.
///
/// Cells share minimisers: the smoothed objective's mean is the corrupted risk, and the corrected one's is the clean
/// risk.
pub fn minima(design: &Design, shape: &Shape, interrupt: &Interrupt) -> Vec<Option<Minimum>> {
    let (fitting, is_scaled) =
        (&design.fitting, design.sampling.held_out().is_some_and(|held_out| held_out.scale != Scale::None));
    let has_limit = !fitting.model.is_kernel() && !is_scaled && fitting.class_weights != ClassWeights::Balanced;
    let Some((source, risks)) = shape.source.as_ref().zip(shape.risks()).filter(|_| has_limit) else {
        return vec![None; shape.cells.len()];
    };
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
    let minimum = |cell: &Cell| {
        let (fit, rates) = (cell.objective(fitting.class_weights.given(|| 0.5)), cell.flip_rates());
        let noisy_share = design.noise.noisy_share();
        Population { source, risks, fit, intercept: fitting.intercept, rates, noisy_share, interrupt }.minimum()
    };
    let minima = parallel::map(distinct.iter(), minimum);
    places.into_iter().map(|place| minima[place]).collect()
}
