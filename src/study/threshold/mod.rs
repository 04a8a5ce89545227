//! Where the corrupted minimiser begins to exist, and how tight Lee and Barber's bounds are.
//!
//! It is a sweep in which every verdict is proved, summarised in other terms. docs/threshold.md describes each column.

mod best;
mod crossing;
mod rows;

use super::Spec;
use super::design::Shape;
use super::spec::{Overrides, SolverOptions, TrialOptions};
use crate::Result;
use crate::error::require;
use crate::numeric::parallel;
use crate::options::axis;
use crate::theory::phase;

pub use rows::{ExistenceBoundary, Exponents, ThresholdRow};

const GRID_POINTS: usize = 24;

/// d log n / n.
pub fn theorem_rate(n: usize, d: usize) -> f64 {
    d as f64 * (n as f64).ln() / n as f64
}

/// Refuses a spec that sets a field which the study does not vary.
pub(super) fn check(spec: &Spec) -> Result<()> {
    let mut plain = Spec::threshold();
    TrialOptions::of(spec).apply(&mut plain);
    SolverOptions::of(spec).apply(&mut plain);
    require(
        *spec == plain,
        "study",
        spec.study,
        "it is for the plain logistic loss on Gaussian features under symmetric noise",
    )
}

/// The Candes-Sur boundary of a shape's source. It is the same for every shape.
pub fn phase_boundary(shape: &Shape, intercept: bool) -> phase::Boundary<'_> {
    let (source, risks) = shape.source.as_ref().zip(shape.risks()).expect("threshold studies are synthetic");
    phase::Boundary { points: risks.points(), labels: source.labels, intercept }
}

/// Finds each shape's rate on the boundary.
pub(super) fn predict(shapes: &mut [Shape], intercept: bool) {
    let boundary = phase_boundary(&shapes[0], intercept);
    let rates = parallel::map(shapes.iter(), |shape| boundary.rate(ratio(shape, intercept)));
    shapes.iter_mut().zip(rates).for_each(|(shape, rate)| shape.predicted_rho = rate);
}

/// The number of weights over the number of rows.
fn ratio(shape: &Shape, intercept: bool) -> f64 {
    (shape.d + usize::from(intercept)) as f64 / shape.n as f64
}

/// Rates from below the predicted boundary up to d log n / n or 1/2.
pub(super) fn grid(shape: &Shape, intercept: bool) -> Vec<f64> {
    let (n, ratio, predicted) = (shape.n as f64, ratio(shape, intercept), shape.predicted_rho);
    let top = theorem_rate(shape.n, shape.d).max(5.0 / n).min(0.5);
    // Below a tenth of a flip per trial nothing changes any more, however low the prediction is.
    let low = if ratio >= 0.5 { 0.05 } else { (predicted.unwrap_or(0.0) / 8.0).max(0.1 / n) }.min(top / 4.0);
    let below = predicted.map_or((ratio < 0.5).then_some(0.0), |rho| (rho / 2.0 < low).then_some(rho / 2.0));
    let rates = below
        .into_iter()
        .chain(axis::log_range(low, top, GRID_POINTS).expect("the ends are in order").take(GRID_POINTS - 1));
    let three_digits = |rho: f64| format!("{rho:.2e}").parse().expect("a formatted number parses");
    let mut rates: Vec<_> = rates.map(three_digits).chain([top]).collect();
    rates.dedup();
    rates
}
