//! Linear fits by the solver, turned back from its whitened coordinates to the caller's columns.

use super::{Estimates, FIT_STEPS};
use crate::Result;
use crate::data::Table;
use crate::numeric::parallel;
use crate::objective::FitObjective;
use crate::solver::{self, Backend, FitResult, Group, Problem, Solution};

/// In an exact fit of a loss with a kink, a weight that moves scores by less than this share of the most is rounding.
const RESIDUE: f64 = 1e-7;

pub fn fit<T: Send>(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[&Group],
    then: impl Fn(usize, Estimates) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let estimates = |solution: Solution| {
        let group = groups[solution.number];
        let weights = group.table().map_or_else(
            || solution.weights.to_vec(),
            |table| {
                let of_fit = |(fit, (result, weights))| user_weights(table, fit, &result, weights, problem.exact);
                group.fits.iter().zip(solution.fits()).flat_map(of_fit).collect()
            },
        );
        Estimates { flips: solution.flips.into(), ..Estimates::linear(solution.results, weights) }
    };
    let steps = problem.group_size * (FIT_STEPS + if problem.source().is_some() { 0 } else { problem.width.pow(2) });
    let mut found = Vec::with_capacity(groups.len());
    solver::solve(backend, problem, groups, |solutions| {
        let take_up = |solution: Solution| (solution.number, then(solution.number, estimates(solution)));
        let all = parallel::each(solutions.into_iter(), steps, take_up);
        all.into_iter().try_for_each(|(number, value)| value.map(|value| found.push((number, value))))
    })?;
    found.sort_by_key(|(number, _)| *number);
    Ok(found.into_iter().map(|(_, value)| value).collect())
}

fn user_weights(table: &Table, fit: &FitObjective, result: &FitResult, whitened: &[f64], is_exact: bool) -> Vec<f64> {
    let mut weights = match (fit.l2 > 0.0, result.tie_broken) {
        (true, _) => table.penalised_user_weights(whitened),
        (_, true) => table.standardised_user_weights(whitened),
        _ => table.user_weights(whitened),
    };
    if is_exact && fit.loss.has_kink() {
        table.drop_negligible(&mut weights, RESIDUE);
    }
    weights
}
