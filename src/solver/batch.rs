//! Solves any number of groups: descent, and then the float64 finish for the fits in doubt.

use super::descents::{Descents, Ended};
use super::{Backend, Group, Problem, Solution, StepRequest, finish};
use crate::Result;
use crate::objective::FitObjective;

/// New groups come in once no more than one place in this many has a live fit. A few slow fits then share their rounds
/// with the new ones, and the device is not held up for each small load.
const REFILL_RATIO: usize = 4;

/// Solves `groups`, which share one loss that is not linear. `take` is handed their solutions, some at a time and in
/// any order. If the backend has room for all, they are in its first places afterwards.
pub fn solve(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[&Group],
    mut take: impl FnMut(Vec<Solution>) -> Result<()>,
) -> Result<()> {
    let (loss, places) = (groups[0].fits[0].loss, backend.capacity().min(groups.len()));
    let (mut descents, mut waiting) = (Descents::new(problem, loss, places), groups.iter().copied().enumerate());
    let mut reference = None;
    loop {
        descents.admit(backend, &mut waiting, |fit| !needs_reference(problem, fit))?;
        descents.descend(backend, if waiting.len() > 0 { places / REFILL_RATIO } else { 0 })?;
        let mut ended = descents.take_ended(backend)?;
        for ended in ended.iter_mut().filter(|ended| ended.group.fits.iter().any(|fit| needs_reference(problem, fit))) {
            descend_in_float64(&mut **reference.get_or_insert_with(|| (problem.reference)(problem)), problem, ended)?;
        }
        let flips = if problem.source().is_some() { backend.flips(0..places)? } else { Vec::new() };
        let results = finish::groups(backend, problem, &mut ended)?;
        let solutions = ended.into_iter().zip(results).map(|(Ended { place, number, weights, .. }, results)| {
            let flips = flips.chunks(problem.group_size).nth(place).unwrap_or_default();
            Solution { number, results, weights, flips }
        });
        take(solutions.collect())?;
        if waiting.len() == 0 {
            return Ok(());
        }
    }
}

/// Loads `groups`, for which the backend has room, and returns each fit's objective at its start, as `[group][member]`.
pub fn evaluate(backend: &mut dyn Backend, problem: &Problem, groups: &[&Group]) -> Result<Vec<Vec<f64>>> {
    let mut reports = Vec::new();
    backend.place(&Vec::from_iter(groups.iter().copied().enumerate()))?;
    backend.round(&StepRequest::evaluate_all(problem, groups.iter().copied(), 0.0), &mut reports)?;
    let mut objectives = reports.iter().map(|report| report.objective);
    Ok(groups.iter().map(|group| objectives.by_ref().take(group.fits.len()).collect()).collect())
}

/// Rounding can decide which local minimum descent finds, so on a table every backend leaves that to float64.
fn needs_reference(problem: &Problem, fit: &FitObjective) -> bool {
    problem.source().is_none() && !fit.is_convex()
}

/// Runs the fits of `ended` that the batch's own backend has left out.
fn descend_in_float64(reference: &mut dyn Backend, problem: &Problem, ended: &mut Ended) -> Result<()> {
    let (group, width) = (ended.group, problem.width);
    let mut descents = Descents::new(problem, group.fits[0].loss, 1);
    descents.admit(reference, [(0, group)].into_iter(), |fit| needs_reference(problem, fit))?;
    descents.descend(reference, 0)?;
    let found = descents.take_ended(reference)?.remove(0);
    for member in (0..group.fits.len()).filter(|&member| needs_reference(problem, &group.fits[member])) {
        ended.states[member] = found.states[member];
        ended.weights[member * width..][..width].copy_from_slice(&found.weights[member * width..][..width]);
    }
    Ok(())
}
