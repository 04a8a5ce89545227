//! The one scorer of a fit to a table whose objective singles out none. docs/sweep.md states the rule for users.
//!
//! It minimises the objective plus a tiny multiple of S / 2, where S is the sum of (spread times coefficient)^2.
//! The multiple is the first of a fixed sequence that is small enough: one that leaves every separated row on its
//! own side, or where there are many minimisers one that leaves the objective at its minimum.

use super::{FeatureValues, Objective, Termination};
use crate::Result;
use crate::data::Table;
use crate::objective::{FitObjective, Loss};
use crate::solver::Status;
use crate::solver::convergence::LEAST_GAP;

/// The penalties that are tried in turn. The largest that is small enough is the best conditioned.
const PENALTIES: [f64; 7] = [1e-6, 1e-8, 1e-10, 1e-12, 1e-14, 1e-16, 1e-18];
/// An objective within this of its minimum counts as minimal.
const EXCESS: f64 = 2.0 * LEAST_GAP;
/// `SolverSettings::tol` for these fits: under a smooth loss, and under one with flat parts, whose ties must come out
/// exact.
const TOL: (f64, f64) = (1e-8, 1e-12);
/// Under a smaller penalty rounding can leave a trace of the start, so the search among minimisers begins afresh.
const LEAST_TO_FORGET: f64 = 1e-6;
/// A minimiser is near enough to the next penalty's for its kink to start out this narrow.
const SMOOTHING: f64 = 0.05;

/// Replaces `weights`, where minimising ended in `termination`, by the scorer that this module defines. Says whether it
/// was found.
/// Without a minimiser those weights are far out, and `start` is a nearer point to begin at.
pub fn tie_break(
    objective: &Objective,
    table: &Table,
    termination: &mut Termination,
    start: &[f64],
    weights: &mut [f64],
) -> Result<bool> {
    let (axes, loss, convex) = (table.standardised(), objective.fit.loss, objective.fit.is_convex());
    let tol = if loss.has_flat_tail() { TOL.1 } else { TOL.0 };
    let minimise = |loss: Loss, l2: f64, weights: &mut [f64]| -> Result<bool> {
        let mut penalised = objective.with_rows(FeatureValues::Double(&axes.values), objective.rows.clone());
        penalised.fit = FitObjective { loss, l2, ..objective.fit };
        penalised.penalties = axes.penalties.iter().map(|penalty| l2 * penalty).collect();
        axes.enter(weights);
        let status = penalised.minimise(weights, SMOOTHING, tol)?.status;
        if table.intercept && loss.has_flat_tail() {
            penalised.centre_intercept(weights);
        }
        axes.leave(weights);
        Ok(status == Status::Converged)
    };
    let has_minimiser = termination.status == Status::Converged;
    let separated = termination.escape.as_ref().map(|escape| objective.separated_by(escape));
    let is_small_enough = |weights: &[f64]| {
        let is_right = |(row, margin): (usize, f64)| margin > 0.0 || separated.as_ref().is_some_and(|rows| !rows[row]);
        if has_minimiser {
            objective.value(weights) <= termination.objective + EXCESS
        } else {
            objective.margins(weights).into_iter().enumerate().all(is_right)
        }
    };
    let mut point = if !convex {
        vec![0.0; start.len()]
    } else if has_minimiser {
        weights.to_vec()
    } else {
        start.to_vec()
    };
    for l2 in PENALTIES {
        // The logistic scorer is unique, so it fixes which local minimum of a loss that is not convex is meant.
        let mut settled = minimise(if convex { loss } else { Loss::Logistic }, l2, &mut point)?;
        let mut scorer = point.clone();
        if !convex {
            settled = minimise(loss, l2, &mut scorer)?;
        }
        if settled && is_small_enough(&scorer) {
            weights.copy_from_slice(&scorer);
            if !convex {
                termination.objective = objective.limit(weights, termination.escape.as_deref());
            }
            return Ok(true);
        }
        if has_minimiser && l2 == LEAST_TO_FORGET {
            point.fill(0.0);
        }
    }
    if has_minimiser {
        weights.fill(0.0);
        *termination = objective.minimise(weights, 0.0, tol)?;
    }
    Ok(false)
}
