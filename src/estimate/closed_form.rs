//! Linear fits of a linear loss, such as the unhinged. The gradient g of the mean loss is the same everywhere, so the
//! minimiser is -g / l2.

use faer::Mat;

use super::{Estimates, FIT_STEPS};
use crate::Result;
use crate::numeric::parallel;
use crate::numeric::products::{PER_STEP, columns_of, product};
use crate::objective::{FitObjective, linear_minimiser};
use crate::solver::exact::Objective;
use crate::solver::{self, Backend, FitResult, Group, GroupData, Problem, Status, Vectors};

pub fn fit<T: Send>(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[&Group],
    then: impl Fn(usize, Estimates) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (size, width) = (problem.group_size, problem.width);
    if problem.source().is_none() {
        let steps = size * (FIT_STEPS + problem.rows * width / PER_STEP);
        let take_up = |(number, group): (usize, &&Group)| then(number, on_table(group));
        return parallel::each(groups.iter().enumerate(), steps, take_up).into_iter().collect();
    }
    let mut found = Vec::with_capacity(groups.len());
    for groups in groups.chunks(backend.capacity()) {
        let (first, values, places) = (found.len(), solver::evaluate(backend, problem, groups)?, 0..groups.len());
        let (gradients, flips) = (backend.vectors(Vectors::Gradients, places.clone())?, backend.flips(places.clone())?);
        let take_up = |place: usize| {
            let gradients = gradients[place * size * width..].chunks(width);
            let moments = gradients.map(|gradient| gradient.iter().map(|entry| -entry).collect());
            let estimates = estimates(groups[place], moments.zip(values[place].iter().copied()));
            then(first + place, Estimates { flips: flips[place * size..][..size].into(), ..estimates })
        };
        found.extend(parallel::each(places, size * FIT_STEPS, take_up));
    }
    found.into_iter().collect()
}

/// In float64 on the host: a table's rows can cancel exactly, and float32 would break the ties that they leave.
fn on_table(group: &Group) -> Estimates {
    let GroupData::Given { table, labels } = &group.data else { unreachable!("the rows are not drawn") };
    let mut slopes = Mat::zeros(table.rows, group.fits.len());
    let at_zero = |(member, (fit, slopes)): (usize, (&FitObjective, &mut [f64]))| {
        let positive = labels.iter().map(|bits| (bits >> member) & 1 == 1);
        Objective::on_table(table, positive, group.row_weights.as_deref(), fit).at_zero(slopes)
    };
    let values: Vec<_> = group.fits.iter().zip(columns_of(&mut slopes)).enumerate().map(at_zero).collect();
    let gradients = product(table.matrix().transpose(), slopes.as_ref());
    let moments =
        gradients.col_iter().map(|gradient| table.user_moments(&Vec::from_iter(gradient.iter().map(|entry| -entry))));
    let mut estimates = estimates(group, moments.zip(values));
    estimates.results.iter_mut().for_each(|result| result.finished_in_float64 = true);
    estimates
}

/// `at_zero` gives minus the gradient and the objective at zero, for each fit.
fn estimates(group: &Group, at_zero: impl Iterator<Item = (Vec<f64>, f64)>) -> Estimates {
    let (mut results, mut all_weights) = (Vec::new(), Vec::new());
    for (fit, (moments, value)) in group.fits.iter().zip(at_zero) {
        let (weights, objective) = linear_minimiser(moments, fit.l2, value);
        results.push(result(fit, objective));
        all_weights.extend(weights);
    }
    Estimates::linear(results, all_weights)
}

/// How a fit of a linear loss ends.
pub(super) fn result(fit: &FitObjective, objective: f64) -> FitResult {
    let status = if fit.l2 > 0.0 { Status::Converged } else { Status::Unbounded };
    FitResult { is_direction: fit.l2 == 0.0, ..FitResult::new(status, objective, 1) }
}
