//! The round loop: descent for every live fit, then Newton's method for the few that are left.

use std::sync::Arc;

use rayon::prelude::*;

use super::course::Course;
use super::stopping::Rules;
use super::{Backend, Data, Fit, Group, Order, Problem, Status, constants, exact};
use crate::Result;
use crate::model::Loss;
use crate::model::loss::Kind;

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub status: Status,
    /// At the last weights. For a linear loss it is at zero.
    pub objective: f64,
    pub rounds: u32,
    /// Whether Newton's method took the fit over, in float64.
    pub handed_over: bool,
}

impl Outcome {
    /// Among starts: proof that there is no lower bound wins, then the lowest that settled, then the lowest of the rest.
    pub fn beats(&self, other: &Self) -> bool {
        let rank = |outcome: &Self| {
            (outcome.status != Status::Unbounded, outcome.status == Status::Unfinished, outcome.objective)
        };
        rank(self) < rank(other)
    }
}

/// The results of one batch.
pub struct Solution {
    group_size: usize,
    width: usize,
    outcomes: Vec<Outcome>,
    weights: Vec<f64>,
}

impl Solution {
    /// The outcome and last weights of one group's fit. A linear loss gives minus its gradient instead.
    pub fn fit(&self, group: usize, member: usize) -> (Outcome, &[f64]) {
        let slot = group * self.group_size + member;
        (self.outcomes[slot], &self.weights[slot * self.width..][..self.width])
    }
}

/// Loads and solves `groups`, which share one loss. They are still loaded afterwards.
pub fn solve(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<Solution> {
    let (loss, size, width) = (groups[0].fits[0].loss, problem.group_size, problem.width);
    let mut courses = vec![Course::new(loss); groups.len() * size];
    // The squared hinge is flat past its corner, so there too only a penalty holds rows that a column separates.
    if problem.certify && (loss.traits().kind == Kind::Vanishing || loss == Loss::SquaredHinge) {
        note_known_separation(backend, problem, groups, &mut courses)?;
    }
    backend.load(groups)?;
    set_starts(backend, problem, groups)?;
    descend(backend, problem, groups, &mut courses)?;

    let outcome = |course: &Course| Outcome {
        status: course.status,
        objective: course.objective,
        rounds: course.rounds,
        handed_over: false,
    };
    let weights = last_weights(backend, loss, &courses, width)?;
    let mut solution = Solution { group_size: size, width, outcomes: courses.iter().map(outcome).collect(), weights };
    let shares = class_shares(backend, problem, groups, &courses)?;
    let by_group = solution.outcomes.chunks_mut(size).zip(solution.weights.chunks_mut(size * width));
    for (index, (outcomes, weights)) in by_group.enumerate() {
        let group = &groups[index];
        let pulls =
            |member: usize| shares.get(index).map(|shares| constants::pulls(&group.fits[member], shares[member]));
        for (member, (outcome, fit)) in outcomes.iter_mut().zip(&*group.fits).enumerate() {
            outcome.status = pulls(member).and_then(|pulls| constants::runaway(fit, pulls)).unwrap_or(outcome.status);
        }
        finish(backend, problem, index, group, &courses[index * size..], outcomes, weights)?;
        for (member, ((outcome, fit), weights)) in
            outcomes.iter_mut().zip(&*group.fits).zip(weights.chunks_mut(width)).enumerate()
        {
            if let (Kind::Cornered, Status::Converged, Some(pulls)) =
                (loss.traits().kind, outcome.status, pulls(member))
            {
                prefer_constant(fit, pulls, backend.epsilon(), outcome, weights);
            }
        }
    }
    Ok(solution)
}

/// Moves the points of `groups`, which have just been loaded, to their starts.
pub fn set_starts(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<()> {
    if groups.iter().all(|group| group.starts.is_none()) {
        return Ok(());
    }
    let padded = |group: &Group| {
        group
            .starts
            .iter()
            .flatten()
            .copied()
            .chain(std::iter::repeat(0.0))
            .take(problem.group_size * problem.width)
            .collect::<Vec<_>>()
    };
    backend.set_points(&groups.iter().flat_map(padded).collect::<Vec<_>>())
}

/// A small gradient cannot tell quasi-separated data from a minimum, so what can be known of that is found first.
fn note_known_separation(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[Group],
    courses: &mut [Course],
) -> Result<()> {
    // Every vanishing loss has a minimiser just when the logistic loss has, and only that one has a certificate.
    let as_logistic = |group: &Group| Group {
        data: group.data.clone(),
        fits: group.fits.iter().map(|&fit| Fit { loss: Loss::Logistic, ..fit }).collect::<Arc<_>>(),
        starts: None,
    };
    let can_separate = groups.iter().flat_map(|group| &*group.fits).any(Fit::can_separate);
    let twins = (can_separate && groups[0].fits[0].loss != Loss::Logistic)
        .then(|| groups.iter().map(as_logistic).collect::<Vec<_>>());
    let twins = twins.map(|twins| solve(backend, problem, &twins)).transpose()?;
    let all_rows_count = problem.row_weights.iter().flat_map(|weights| weights.iter()).all(|&weight| weight > 0.0);
    for (index, (group, courses)) in groups.iter().zip(courses.chunks_mut(problem.group_size)).enumerate() {
        let by_a_column = match &group.data {
            Data::Given { table, labels } if all_rows_count => table.separated_by_a_column(labels),
            _ => 0,
        };
        for (member, (course, fit)) in courses.iter_mut().zip(&*group.fits).enumerate() {
            course.partly_separated = (by_a_column >> member) & 1 == 1;
            if !fit.can_separate() {
                continue;
            }
            let of_twin = twins.as_ref().map(|twins| twins.fit(index, member).0.status);
            course.known = of_twin.filter(|status| matches!(status, Status::Separable | Status::QuasiSeparable));
            course.known = course.known.or(course.partly_separated.then_some(Status::QuasiSeparable));
        }
    }
    Ok(())
}

fn descend(backend: &mut dyn Backend, problem: &Problem, groups: &[Group], courses: &mut [Course]) -> Result<()> {
    let size = problem.group_size as u32;
    let rules: Vec<_> = groups.iter().map(|group| Rules::new(problem, group, backend)).collect();
    let mut orders = Order::stay_all(problem, groups, courses[0].knob as f32);
    let mut reports = Vec::with_capacity(orders.len());
    while !orders.is_empty() {
        problem.interrupt.check()?;
        backend.round(&orders, &mut reports)?;
        let mut reports = reports.iter();
        orders.retain_mut(|order| {
            let (group, report) = ((order.slot / size) as usize, reports.next().expect("one report per order"));
            let fit = &groups[group].fits[(order.slot % size) as usize];
            courses[order.slot as usize].next(*order, report, fit, &rules[group]).map(|next| *order = next).is_some()
        });
    }
    Ok(())
}

fn last_weights(backend: &mut dyn Backend, loss: Loss, courses: &[Course], width: usize) -> Result<Vec<f64>> {
    if loss.traits().kind == Kind::Linear {
        return Ok(backend.gradients()?.into_iter().map(|entry| -entry).collect());
    }
    let mut weights = backend.points()?;
    // Every longer vector costs nothing too. This takes the shortest.
    for (weights, course) in weights.chunks_mut(width).zip(courses).filter(|(_, course)| course.costless) {
        weights.iter_mut().for_each(|weight| *weight *= 1.001 / course.least_margin);
    }
    if courses.iter().any(Course::was_kept) {
        let kept = backend.kept()?;
        for ((weights, kept), _) in
            weights.chunks_mut(width).zip(kept.chunks(width)).zip(courses).filter(|(_, course)| course.was_kept())
        {
            weights.copy_from_slice(kept);
        }
    }
    Ok(weights)
}

/// Each group's class shares, or none if no constant scorer could settle any fit.
fn class_shares(
    backend: &mut dyn Backend,
    problem: &Problem,
    groups: &[Group],
    courses: &[Course],
) -> Result<Vec<[[f64; 2]; 32]>> {
    let matters = |(fit, course): (&Fit, &Course)| match fit.loss.traits().kind {
        Kind::Cornered => true,
        Kind::Vanishing if course.status != Status::Separable && course.least_margin > 0.0 => true,
        _ => fit.can_be_unbounded(),
    };
    let mut fits = groups
        .iter()
        .zip(courses.chunks(problem.group_size))
        .flat_map(|(group, courses)| group.fits.iter().zip(courses));
    if !problem.intercept || !fits.any(matters) {
        return Ok(Vec::new());
    }
    Ok(backend
        .labels(0..groups.len())?
        .chunks(problem.rows)
        .map(|labels| constants::class_shares(problem, labels))
        .collect())
}

/// On noisy, unbalanced data the hinge's optimum is often a constant, and what descent leaves beside it is residue.
fn prefer_constant(fit: &Fit, pulls: [f64; 2], epsilon: f64, outcome: &mut Outcome, weights: &mut [f64]) {
    let (intercept, objective) = constants::at_corner(fit, pulls);
    if objective <= outcome.objective + 16.0 * epsilon * outcome.objective.abs() {
        weights.fill(0.0);
        (weights[weights.len() - 1], outcome.objective) = (intercept, objective);
    }
}

/// Hands a group's open fits to Newton's method, on the device's own data.
fn finish(
    backend: &mut dyn Backend,
    problem: &Problem,
    index: usize,
    group: &Group,
    courses: &[Course],
    outcomes: &mut [Outcome],
    weights: &mut [f64],
) -> Result<()> {
    let fits = outcomes.iter_mut().zip(weights.chunks_mut(problem.width)).take(group.fits.len()).enumerate();
    let open: Vec<_> = fits.filter(|(_, (outcome, _))| outcome.status == Status::Unfinished).collect();
    if open.is_empty() {
        return Ok(());
    }
    let data = exact::Loaded::new(backend, index, group)?;
    let finish = |(member, (outcome, weights)): (usize, (&mut Outcome, &mut [f64]))| {
        let objective = data.objective(problem, group, member);
        let corner_width = if courses[member].was_kept() { 0.0 } else { courses[member].knob };
        outcome.status = objective.minimise(weights, corner_width, problem.settings.tol)?.status;
        (outcome.objective, outcome.handed_over) = (objective.value(weights), true);
        Ok(())
    };
    // Only large fits repay waking other threads.
    if problem.rows * problem.width.pow(2) > 1 << 30 {
        open.into_par_iter().try_for_each(finish)
    } else {
        open.into_iter().try_for_each(finish)
    }
}
