//! The one scorer of a fit to a table whose objective singles out none. docs/sweep.md states the rule for users.
//!
//! The standardised norm is the root of the sum of each column's variance times its squared coefficient.
//! Without a minimiser, the scorer minimises the objective plus `PENALTY` / 2 times the square of that norm.
//! Among many minimisers it is the one of least such norm, which is where a vanishing penalty leads.

use super::{Ending, Features, Objective};
use crate::Result;
use crate::model::loss::Kind;
use crate::model::{Loss, Table};
use crate::solver::convergence::LEAST_GAP;
use crate::solver::{Fit, Status};

const PENALTY: f64 = 1e-6;
/// Tried in turn, until one leaves the objective this near its minimum.
const VANISHING: [f64; 6] = [1e-4, PENALTY, 1e-8, 1e-10, 1e-12, 1e-14];
const EXCESS: f64 = 2.0 * LEAST_GAP;
/// `Settings::tol` for these fits: under a smooth loss, and under one with flat parts, whose ties must come out exact.
const TOL: (f64, f64) = (1e-8, 1e-12);
/// A minimiser is near enough to the penalised one for its corner to start out this narrow.
const CORNER_WIDTH: f64 = 0.05;

/// Replaces `weights`, at which minimising ended like `ending`, by that scorer. Says whether it was found.
/// Without a minimiser those weights are far out, and `start` is a nearer point to begin at.
pub fn tie_break(
    objective: &Objective,
    table: &Table,
    ending: &mut Ending,
    start: &[f64],
    weights: &mut [f64],
) -> Result<bool> {
    let (axes, loss) = (table.standardised(), objective.fit.loss);
    let penalised = |loss: Loss, l2: f64| {
        let mut penalised = objective.with_rows(Features::Double(&axes.values), objective.rows.clone());
        penalised.fit = Fit { loss, l2, ..objective.fit };
        penalised.penalties = axes.penalties.iter().map(|penalty| l2 * penalty).collect();
        penalised
    };
    let tol = if loss.traits().flat { TOL.1 } else { TOL.0 };
    let has_minimiser = ending.status == Status::Converged;
    let mut found = if has_minimiser || !objective.fit.is_convex() { weights.to_vec() } else { start.to_vec() };
    axes.enter(&mut found);
    // The logistic scorer is unique, so it fixes which local minimum of a loss that is not convex is meant.
    if !has_minimiser && !objective.fit.is_convex() {
        penalised(Loss::Logistic, PENALTY).minimise(&mut found, 0.0, tol)?;
    }
    // At a corner a small enough penalty is exact, and the largest such is the best conditioned.
    for &l2 in &VANISHING[usize::from(loss.traits().kind != Kind::Cornered)..] {
        let penalised = penalised(loss, l2);
        let settled = penalised.minimise(&mut found, CORNER_WIDTH, tol)?.status == Status::Converged;
        if table.intercept && loss.traits().flat {
            penalised.centre_intercept(&mut found);
        }
        let mut scorer = found.clone();
        axes.leave(&mut scorer);
        if !has_minimiser || (settled && objective.value(&scorer) <= ending.objective + EXCESS) {
            weights.copy_from_slice(&scorer);
            if !objective.fit.is_convex() {
                ending.objective = objective.limit(weights, ending.escape.as_deref());
            }
            return Ok(settled);
        }
    }
    Ok(false)
}
