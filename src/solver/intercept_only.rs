//! Constant scorers. With an intercept they are free of the penalty, and sometimes they settle a fit.

use super::{FitResult, GROUP_LIMIT, Group, Status};
use crate::data::noise;
use crate::objective::FitObjective;
use crate::objective::loss::Tail;

/// A class with a smaller share of the weight has none, but for rounding.
const NO_WEIGHT: f64 = 1e-12;
/// How many roundings higher a constant's objective may be and still be preferred.
const ROUNDINGS: f64 = 16.0;

/// For each fit of a group, the weighted shares of its negative and positive rows.
pub fn class_shares(group: &Group, labels: &[u32]) -> [[f64; 2]; GROUP_LIMIT] {
    let rows = labels.len() as f64;
    let Some(weights) = &group.row_weights else {
        let mut positives = [0; GROUP_LIMIT];
        labels.iter().for_each(|&bits| noise::count_bits(&mut positives, bits));
        return positives.map(|count| [(rows - f64::from(count)) / rows, f64::from(count) / rows]);
    };
    let mut shares = [[0.0; 2]; GROUP_LIMIT];
    for (bits, weight) in labels.iter().zip(weights.iter()) {
        (0..group.fits.len()).for_each(|member| shares[member][(bits >> member) as usize & 1] += weight / rows);
    }
    shares
}

/// One fit's constant scorers: the score c costs `pulls[0] * loss(-c) + pulls[1] * loss(c)`.
pub struct InterceptOnly<'a> {
    fit: &'a FitObjective,
    pulls: [f64; 2],
}

impl<'a> InterceptOnly<'a> {
    pub fn new(fit: &'a FitObjective, shares: [f64; 2]) -> Self {
        let pull = |class: usize| {
            fit.weighting.own[class] * shares[class] + fit.weighting.mirrored[1 - class] * shares[1 - class]
        };
        Self { fit, pulls: [0, 1].map(pull) }
    }

    /// Ends a fit in which nothing pulls the intercept back, at the constant score of -1 or 1. Says whether it did.
    pub fn ends_runaway(&self, result: &mut FitResult, weights: &mut [f64]) -> bool {
        let (least, properties) = (self.pulls[0].min(self.pulls[1]), self.fit.loss.properties());
        let (status, objective) = match properties.tail {
            _ if least < -NO_WEIGHT && self.fit.can_be_unbounded() && properties.growth.is_some() => {
                (Status::Unbounded, f64::NEG_INFINITY)
            }
            _ if least > NO_WEIGHT => return false,
            Some(Tail::Vanishing) => (Status::Separable, 0.0),
            Some(Tail::Flat) if !self.fit.weighting.is_two_sided() => (Status::Converged, 0.0),
            _ => return false,
        };
        *result = FitResult { status, objective, costless: status == Status::Converged, tie_broken: true, ..*result };
        self.write(weights);
        true
    }

    /// On noisy, unbalanced data the hinge's optimum is often a constant, and what a solver leaves beside it is
    /// residue.
    pub fn replace_residue(&self, epsilon: f64, result: &mut FitResult, weights: &mut [f64]) {
        let (loss, score) = (self.fit.loss, self.score());
        let objective = self.pulls[0] * loss.value(-score) + self.pulls[1] * loss.value(score);
        let no_higher = objective <= result.objective + ROUNDINGS * epsilon * result.objective.abs();
        if loss.has_kink() && result.status == Status::Converged && no_higher {
            result.objective = objective;
            self.write(weights);
        }
    }

    /// The best constant score under the hinge: -1 or 1, for the heavier class. If the two weigh the same, every score
    /// between those is as good, and it is 0.
    fn score(&self) -> f64 {
        let lead = self.pulls[1] - self.pulls[0];
        if lead.abs() > NO_WEIGHT { lead.signum() } else { 0.0 }
    }

    fn write(&self, weights: &mut [f64]) {
        weights.fill(0.0);
        weights[weights.len() - 1] = self.score();
    }
}
