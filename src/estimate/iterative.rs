//! Linear fits by the solver, turned back from its whitened coordinates to the caller's columns.

use super::Estimates;
use crate::Result;
use crate::data::Table;
use crate::numeric::parallel;
use crate::objective::FitObjective;
use crate::solver::{self, Backend, FitResult, Group, Problem};

/// In an exact fit of a loss with a kink, a weight that moves scores by less than this share of the most is rounding.
const RESIDUE: f64 = 1e-7;

pub fn fit(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<Vec<Estimates>> {
    let solution = solver::solve(backend, problem, groups)?;
    let of_group = |(index, group): (usize, &Group)| {
        let (mut results, mut all_weights) =
            (Vec::with_capacity(group.fits.len()), Vec::with_capacity(group.fits.len() * (problem.width + 1)));
        for (member, fit) in group.fits.iter().enumerate() {
            let (result, weights) = solution.fit(index, member);
            results.push(result);
            match group.table() {
                Some(table) => all_weights.extend(user_weights(table, fit, &result, weights, problem.exact)),
                None => all_weights.extend(weights),
            }
        }
        Estimates::linear(results, all_weights)
    };
    let steps = if problem.source().is_some() { 0 } else { problem.group_size * problem.width.pow(2) };
    Ok(parallel::each(groups.iter().enumerate(), steps, of_group))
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
