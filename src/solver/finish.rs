//! Finds the fits that descent leaves in doubt, and settles them in float64.

use faer::{Mat, MatRef};

use super::descents::Ended;
use super::enclosure::Candidate;
use super::exact::{HostData, Objective, tie_break};
use super::fit_state::FitState;
use super::intercept_only::{InterceptOnly, class_shares};
use super::{Backend, FitResult, GROUP_LIMIT, Group, GroupData, Problem, Status};
use crate::Result;
use crate::data::Table;
use crate::numeric::parallel;
use crate::numeric::products::{PER_STEP, dot, product};
use crate::objective::FitObjective;

/// `SolverSettings::tol` of a finish that must not depend on it.
const EXACT: f64 = 1e-12;
/// The loosest tolerance of any finish, so that a status never depends on `SolverSettings::tol`.
const LOOSEST: f64 = 1e-5;
/// The relative error left in an objective that was minimised to `EXACT`.
const EXACT_EPSILON: f64 = 1e-13;

/// One fit's results, to be changed in place.
struct Slot<'a> {
    member: usize,
    fit: &'a FitObjective,
    state: &'a FitState,
    result: &'a mut FitResult,
    weights: &'a mut [f64],
}

/// Settles each fit that descent has left in doubt, and returns the results of all. The groups are still in `backend`.
pub fn groups(backend: &mut dyn Backend, problem: &Problem, ended: &mut [Ended]) -> Result<Vec<Vec<FitResult>>> {
    let (shares, mut all) = (drawn_class_shares(backend, problem, ended)?, Vec::with_capacity(ended.len()));
    for (index, Ended { place, group, states, weights, .. }) in ended.iter_mut().enumerate() {
        let mut results: Vec<_> = states.iter().map(|state| state.result).collect();
        let enclosed = enclosed(problem, group, states, weights);
        let mut doubtful = Vec::new();
        for (member, ((fit, result), weights)) in
            group.fits.iter().zip(&mut results).zip(weights.chunks_mut(problem.width)).enumerate()
        {
            if let Some(constants) = shares.get(index).map(|shares| InterceptOnly::new(fit, shares[member])) {
                if constants.ends_runaway(result, weights) {
                    continue;
                }
                constants.replace_residue(backend.epsilon(), result, weights);
            }
            if enclosed[member] {
                result.status = Status::Converged;
            } else if is_in_doubt(problem, fit, result) {
                doubtful.push(Slot { member, fit, state: &states[member], result, weights });
            }
        }
        if !doubtful.is_empty() {
            Finish::new(backend, problem, *place, group)?.settle_all(doubtful)?;
        }
        all.push(results);
    }
    Ok(all)
}

/// Whether a fit needs Newton's method, given that `enclosure` has not vouched for it.
fn is_in_doubt(problem: &Problem, fit: &FitObjective, result: &FitResult) -> bool {
    let on_a_table = problem.source().is_none();
    match result.status {
        Status::Unbounded => false,
        Status::Unfinished => true,
        // Such a fit is scored only on a table, where Newton's method must first find the scorer that stands for it.
        Status::Separable | Status::QuasiSeparable => on_a_table,
        Status::Converged => on_a_table || !fit.is_settled_by_gradient(),
    }
}

/// For each fit of a table's group, whether its minimiser is proved to be near its weights.
fn enclosed(problem: &Problem, group: &Group, states: &[FitState], weights: &[f64]) -> [bool; GROUP_LIMIT] {
    let mut enclosed = [false; GROUP_LIMIT];
    let GroupData::Given { table, labels } = &group.data else { return enclosed };
    let is_smooth = !group.fits[0].loss.has_kink();
    let is_candidate = |&member: &usize| {
        let has_no_verdict = matches!(states[member].result.status, Status::Converged | Status::Unfinished);
        is_smooth
            && !problem.exact
            && group.fits[member].is_settled_by_gradient()
            && has_no_verdict
            && !states[member].result.costless
    };
    let candidates =
        (0..group.fits.len()).filter(is_candidate).filter_map(|member| Some((member, states[member].gradient_bound?)));
    let (members, gradient_bounds): (Vec<_>, Vec<_>) = candidates.unzip();
    let weights = |member: usize| &weights[member * table.width..][..table.width];
    let points = Mat::from_fn(table.width, members.len(), |column, index| weights(members[index])[column]);
    let scores = product(table.matrix(), points.as_ref());
    for (index, member) in members.into_iter().enumerate() {
        let (weight_norm, gradient_bound) = (dot(weights(member), weights(member)).sqrt(), gradient_bounds[index]);
        let candidate = Candidate { fit: &group.fits[member], weight_norm, gradient_bound };
        let positive = |row: usize| (labels[row] >> member) & 1 == 1;
        enclosed[member] =
            candidate.encloses_minimiser(table, group.row_weights.as_deref(), scores.col_as_slice(index), positive);
    }
    enclosed
}

/// Each drawn group's class shares, or none if no constant scorer could change any fit that descent has ended.
fn drawn_class_shares(
    backend: &mut dyn Backend,
    problem: &Problem,
    ended: &[Ended],
) -> Result<Vec<[[f64; 2]; GROUP_LIMIT]>> {
    let matters = |(fit, state): (&FitObjective, &FitState)| {
        let may_be_one_class = fit.l2 > 0.0 && state.least_margin > 0.0;
        fit.loss.has_kink() || may_be_one_class || fit.can_be_unbounded()
    };
    let mut fits = ended.iter().flat_map(|ended| ended.group.fits.iter().zip(&*ended.states));
    if problem.source().is_none() || !problem.intercept || !fits.any(matters) {
        return Ok(Vec::new());
    }
    let labels = backend.labels(0..ended[ended.len() - 1].place + 1)?;
    Ok(ended
        .iter()
        .map(|ended| class_shares(ended.group, &labels[ended.place * problem.rows..][..problem.rows]))
        .collect())
}

/// One group's data, on the host.
struct Finish<'a> {
    problem: &'a Problem,
    group: &'a Group,
    data: HostData,
    /// Drawn rows that may leave directions free are solved in their own span, which gives the weights of least norm.
    row_space: Option<Table>,
    shares: Option<[[f64; 2]; GROUP_LIMIT]>,
}

impl<'a> Finish<'a> {
    fn new(backend: &mut dyn Backend, problem: &'a Problem, place: usize, group: &'a Group) -> Result<Self> {
        let data = HostData::new(backend, place, group)?;
        let row_space = problem.may_lack_rank(group).then(|| {
            let rows = MatRef::from_row_major_slice(&data.drawn, problem.rows, problem.width);
            let matrix = Mat::from_fn(problem.rows, problem.width - usize::from(problem.intercept), |row, column| {
                rows[(row, column)].into()
            });
            Table::new(
                matrix,
                group.row_weights.as_deref(),
                problem.intercept,
                group.fits.iter().any(|fit| fit.l2 > 0.0),
                0,
            )
        });
        let shares = problem.intercept.then(|| class_shares(group, &data.labels));
        Ok(Self { problem, group, data, row_space, shares })
    }

    fn settle_all(&self, slots: Vec<Slot>) -> Result<()> {
        let steps = self.problem.rows * self.problem.width.pow(2) / PER_STEP / GROUP_LIMIT;
        parallel::each(slots.into_iter(), steps, |slot| self.settle(slot)).into_iter().collect()
    }

    fn settle(&self, slot: Slot) -> Result<()> {
        slot.result.finished_in_float64 = true;
        let constants = self.shares.map(|shares| InterceptOnly::new(slot.fit, shares[slot.member]));
        if constants.as_ref().is_some_and(|constants| constants.ends_runaway(slot.result, slot.weights)) {
            return Ok(());
        }
        if let Some(table) = &self.row_space {
            let mut weights = table.whitened_weights(slot.weights);
            let objective = self.data.on_table(table, self.problem, self.group, slot.member);
            self.minimise(&objective, slot.state, slot.result, &mut weights)?;
            slot.weights.copy_from_slice(&table.user_weights(&weights)[..self.problem.width]);
        } else {
            let objective = self.data.objective(self.problem, self.group, slot.member);
            self.minimise(&objective, slot.state, slot.result, slot.weights)?;
        }
        constants.inspect(|constants| constants.replace_residue(EXACT_EPSILON, slot.result, slot.weights));
        Ok(())
    }

    fn minimise(
        &self,
        objective: &Objective,
        state: &FitState,
        result: &mut FitResult,
        weights: &mut [f64],
    ) -> Result<()> {
        let (table, fit) = (self.group.table(), objective.fit());
        // Scores are tied exactly under a loss with flat parts, and only an exact fit shows it.
        let is_exact = self.problem.exact || (table.is_some() && fit.loss.has_flat_tail());
        let tol = if is_exact { EXACT } else { self.problem.settings.tol.min(LOOSEST) };
        let (start, smoothing) = (weights.to_vec(), if state.result.stalled { 0.0 } else { state.smoothing });
        let mut termination = objective.minimise(weights, smoothing, tol)?;
        if let Some(table) = table.filter(|_| termination.is_tied) {
            result.tie_broken = tie_break(objective, table, &mut termination, &start, weights)?;
        } else if self.problem.intercept
            && termination.status == Status::Converged
            && fit.loss.has_kink()
            && (termination.is_tied || fit.l2 > 0.0 || !fit.is_convex())
        {
            objective.centre_intercept(weights);
        }
        // A minimiser is one even if the tie stays, but runaway weights are no scorer.
        let has_no_scorer =
            table.is_some() && termination.is_tied && !result.tie_broken && termination.status != Status::Converged;
        result.status = if has_no_scorer { Status::Unfinished } else { termination.status };
        result.objective = termination.objective;
        result.costless =
            termination.status == Status::Converged && fit.can_cost_nothing() && termination.objective == 0.0;
        Ok(())
    }
}
