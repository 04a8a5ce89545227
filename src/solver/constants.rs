//! Constant scorers. With an intercept they are free of the penalty, and sometimes they settle a fit.

use super::{Fit, GROUP_LIMIT, Problem, Status};
use crate::model::loss::Kind;
use crate::model::noise;

/// For each fit of a group, the weighted shares of its negative and positive rows.
pub fn class_shares(problem: &Problem, labels: &[u32]) -> [[f64; 2]; GROUP_LIMIT] {
    let rows = problem.rows as f64;
    let Some(weights) = &problem.row_weights else {
        let mut positives = [0; GROUP_LIMIT];
        labels.iter().for_each(|&bits| noise::count_bits(&mut positives, bits));
        return positives.map(|count| [(rows - f64::from(count)) / rows, f64::from(count) / rows]);
    };
    let mut shares = [[0.0; 2]; GROUP_LIMIT];
    for (bits, weight) in labels.iter().zip(weights.iter()) {
        (0..problem.group_size).for_each(|member| shares[member][(bits >> member) as usize & 1] += weight / rows);
    }
    shares
}

/// A constant score c costs `pulls[0] * loss(-c) + pulls[1] * loss(c)`.
pub fn pulls(fit: &Fit, shares: [f64; 2]) -> [f64; 2] {
    [0, 1].map(|class| fit.weighting.own[class] * shares[class] + fit.weighting.mirrored[1 - class] * shares[1 - class])
}

/// The status of a fit whose intercept can run away, since nothing pulls it back.
pub fn runaway(fit: &Fit, pulls: [f64; 2]) -> Option<Status> {
    let least = pulls[0].min(pulls[1]);
    if least < -1e-12 && fit.can_be_unbounded() {
        return Some(Status::Unbounded);
    }
    (least <= 1e-12 && fit.loss.traits().kind == Kind::Vanishing).then_some(Status::Separable)
}

/// The intercept and objective of the best constant scorer under a loss with its corner at one.
pub fn at_corner(fit: &Fit, pulls: [f64; 2]) -> (f64, f64) {
    let intercept = if pulls[1] > pulls[0] { 1.0 } else { -1.0 };
    (intercept, pulls[0] * fit.loss.value(-intercept) + pulls[1] * fit.loss.value(intercept))
}
