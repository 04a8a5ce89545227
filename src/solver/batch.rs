//! The round loop: descent for every live fit, then Newton's method for the few that are left.

use super::armijo::Search;
use super::{Backend, Group, Order, Problem, Status, newton, stopping};
use crate::Result;

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub status: Status,
    pub rounds: u32,
    /// Whether Newton's method took the fit over, in float64.
    pub handed_over: bool,
}

/// The results of one batch.
pub struct Solution {
    group_size: usize,
    width: usize,
    outcomes: Vec<Outcome>,
    weights: Vec<f64>,
}

impl Solution {
    /// The outcome and last weights of one group's fit.
    pub fn fit(&self, group: usize, member: usize) -> (Outcome, &[f64]) {
        let slot = group * self.group_size + member;
        (self.outcomes[slot], &self.weights[slot * self.width..][..self.width])
    }
}

/// Solves `groups`, which `backend` has just loaded.
pub fn solve(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<Solution> {
    let (outcomes, all_margins_positive) = descend(backend, problem, groups)?;
    let weights = backend.points()?;
    let mut solution = Solution { group_size: problem.group_size, width: problem.width(), outcomes, weights };
    if problem.intercept && all_margins_positive {
        mark_single_classes(backend, problem, groups, &mut solution)?;
    }
    for (index, group) in groups.iter().enumerate() {
        finish(backend, problem, index, group, &mut solution)?;
    }
    Ok(solution)
}

/// Returns each slot's outcome, and whether any penalised fit ended with all its margins positive.
fn descend(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<(Vec<Outcome>, bool)> {
    let (size, epsilon) = (problem.group_size, backend.epsilon());
    let mut outcomes = vec![Outcome { status: Status::Unfinished, rounds: 0, handed_over: false }; groups.len() * size];
    let mut searches = vec![Search::START; outcomes.len()];
    let mut orders = Order::stay_all(problem, groups);
    let mut reports = Vec::with_capacity(orders.len());
    let mut all_margins_positive = false;

    for round in 1..=problem.settings.max_rounds {
        if orders.is_empty() {
            break;
        }
        backend.round(&orders, &mut reports)?;
        let mut reports = reports.iter();
        orders.retain_mut(|order| {
            let (slot, report) = (order.slot as usize, reports.next().expect("one report per order"));
            let fit = &groups[slot / size].fits[slot % size];
            outcomes[slot].rounds = round;
            if let Some(status) = stopping::judge(problem, fit, report, epsilon) {
                outcomes[slot].status = status;
                all_margins_positive |= fit.l2 > 0.0 && report.least_margin > 0.0;
                return false;
            }
            searches[slot].next(*order, report, fit, problem.settings.method).map(|next| *order = next).is_some()
        });
    }
    Ok((outcomes, all_margins_positive))
}

/// With one class the intercept alone separates, and no penalty holds it back.
fn mark_single_classes(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[Group],
    solution: &mut Solution,
) -> Result<()> {
    let labels = backend.labels(0..groups.len())?;
    for (labels, outcomes) in labels.chunks(problem.source.n).zip(solution.outcomes.chunks_mut(problem.group_size)) {
        let mixed = labels.iter().fold(0, |mixed, bits| mixed | (bits ^ labels[0]));
        for (_, outcome) in outcomes.iter_mut().enumerate().filter(|(member, _)| (mixed >> member) & 1 == 0) {
            outcome.status = Status::Separable;
        }
    }
    Ok(())
}

/// Hands a group's open fits to Newton's method, on the device's own data.
fn finish(
    backend: &mut dyn Backend,
    problem: &Problem,
    index: usize,
    group: &Group,
    solution: &mut Solution,
) -> Result<()> {
    let (first, width) = (index * problem.group_size, problem.width());
    let outcomes = &mut solution.outcomes[first..first + group.fits.len()];
    if outcomes.iter().all(|outcome| outcome.status != Status::Unfinished) {
        return Ok(());
    }
    let (features, labels) = (backend.features(index)?, backend.labels(index..index + 1)?);
    let weights = solution.weights[first * width..].chunks_mut(width);
    for (member, (outcome, weights)) in outcomes.iter_mut().zip(weights).enumerate() {
        if outcome.status == Status::Unfinished {
            let objective = newton::Objective::new(problem, &group.fits[member], &features, &labels, member);
            (outcome.status, outcome.handed_over) = (objective.minimise(weights), true);
        }
    }
    Ok(())
}
