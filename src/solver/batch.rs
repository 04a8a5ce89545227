//! The round loop: descent for every live fit, and then the float64 finish for those in doubt.

use super::convergence::Precision;
use super::existence::COSTLESS_MARGIN;
use super::fit_state::{FitState, StoppingRules};
use super::{Backend, Group, Problem, Solution, StepRequest, finish};
use crate::Result;
use crate::objective::FitObjective;

/// Loads and solves `groups`, which share one loss that is not linear. They are still loaded afterwards.
pub fn solve(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<Solution> {
    let (size, width) = (problem.group_size, problem.width);
    // Rounding can decide which local minimum descent finds, so on a table every backend leaves that to float64.
    let needs_reference = |fit: &FitObjective| problem.source().is_none() && !fit.is_convex();
    let (mut states, mut weights) = descend(backend, problem, groups, &|fit| !needs_reference(fit))?;
    let mut reference = None;
    for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.fits.iter().any(needs_reference)) {
        let reference = reference.get_or_insert_with(|| (problem.reference)(problem));
        let (found, points) = descend(&mut **reference, problem, std::slice::from_ref(group), &needs_reference)?;
        for member in (0..group.fits.len()).filter(|&member| needs_reference(&group.fits[member])) {
            let slot = index * size + member;
            states[slot] = found[member];
            weights[slot * width..][..width].copy_from_slice(&points[member * width..][..width]);
        }
    }
    let results = states.iter().map(|state| state.result).collect();
    let mut solution = Solution { group_size: size, width, results, weights };
    finish::batch(backend, problem, groups, &states, &mut solution)?;
    Ok(solution)
}

/// Moves the points of `groups`, which have just been loaded, to their starts.
pub fn set_starts(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<()> {
    if groups.iter().all(|group| group.starts.is_none()) {
        return Ok(());
    }
    let padded = |group: &Group| {
        let starts = group.starts.iter().flatten().copied().chain(std::iter::repeat(0.0));
        starts.take(problem.group_size * problem.width).collect::<Vec<_>>()
    };
    backend.set_points(&groups.iter().flat_map(padded).collect::<Vec<_>>())
}

/// Loads `groups`, and runs their `chosen` fits. Returns each slot's state and weights.
fn descend(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[Group],
    chosen: &dyn Fn(&FitObjective) -> bool,
) -> Result<(Vec<FitState>, Vec<f64>)> {
    backend.load(groups)?;
    set_starts(backend, problem, groups)?;
    let (loss, size, precision) = (groups[0].fits[0].loss, problem.group_size as u32, Precision::of(backend, problem));
    let fit = |request: &StepRequest| &groups[(request.slot / size) as usize].fits[(request.slot % size) as usize];
    let rules: Vec<_> = groups.iter().map(|group| StoppingRules::new(problem, group, precision)).collect();
    let mut states = vec![FitState::new(loss); groups.len() * problem.group_size];
    let mut requests = StepRequest::evaluate_all(problem, groups, states[0].smoothing as f32);
    requests.retain(|request| chosen(fit(request)));
    let mut reports = Vec::with_capacity(requests.len());
    while !requests.is_empty() {
        problem.interrupt.check()?;
        backend.round(&requests, &mut reports)?;
        let mut reports = reports.iter();
        requests.retain_mut(|request| {
            let (report, rules) =
                (reports.next().expect("one report per request"), &rules[(request.slot / size) as usize]);
            states[request.slot as usize]
                .next(*request, report, fit(request), rules)
                .map(|next| *request = next)
                .is_some()
        });
    }
    let weights = last_weights(backend, &states, problem.width)?;
    Ok((states, weights))
}

fn last_weights(backend: &mut dyn Backend, states: &[FitState], width: usize) -> Result<Vec<f64>> {
    let mut weights = backend.points()?;
    let saved = if states.iter().any(FitState::was_saved) { backend.saved()? } else { Vec::new() };
    for (slot, (weights, state)) in weights.chunks_mut(width).zip(states).enumerate() {
        if state.was_saved() {
            weights.copy_from_slice(&saved[slot * width..][..width]);
        } else if state.result.costless {
            weights.iter_mut().for_each(|weight| *weight *= COSTLESS_MARGIN / state.least_margin);
        }
    }
    Ok(weights)
}
