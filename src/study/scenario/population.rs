//! Fits to rows that the backend draws, scored under the distribution itself.

use super::{GroupPlan, Scenario, ScoredFit};
use crate::estimate::{Estimates, Task};
use crate::statistics::Metric;
use crate::study::Study;
use crate::study::design::PlannedFit;
use crate::theory::{CleanRisks, NormalMixture};

impl Scenario<'_> {
    pub(super) fn drawn_task(&self, GroupPlan { first_trial, members }: &GroupPlan) -> Task {
        let class_weights = self.design.fitting.class_weights.given(|| 0.5);
        let fits = members.iter().map(|member| self.shape.cells[member.cell].objective(class_weights)).collect();
        Task::drawn(self.address(*first_trial, &members[0]), fits, self.row_weights.clone())
    }

    pub(super) fn score_on_population(
        &self,
        plan: &GroupPlan,
        estimates: &Estimates,
        keep_weights: bool,
    ) -> Vec<ScoredFit> {
        let risks = self.shape.risks().expect("the rows are drawn");
        let risks_of = risks.of_fits(self.address(plan.first_trial, &plan.members[0]));
        let score = |(index, member): (usize, &PlannedFit)| {
            let (cell, result) = (&self.shape.cells[member.cell], estimates.results[index]);
            let (weights, mut fit) = (estimates.weights(index).expect("drawn fits are linear"), ScoredFit::new(result));
            fit.weights = keep_weights.then(|| weights.into());
            fit.metrics[Metric::FlipRate] = f64::from(estimates.flips[index]) / self.shape.n as f64;
            if !result.has_minimiser() && !result.is_direction {
                return fit;
            }
            let CleanRisks { risk, error, norm } = risks_of(cell.loss, weights);
            fit.metrics[Metric::Error] = error;
            if result.has_minimiser() {
                fit.metrics[Metric::Risk] = risk;
                fit.set_norm(norm);
            }
            if self.design.study == Study::Threshold
                && let Some(mixture) = NormalMixture::of(cell.loss)
            {
                let regulariser = mixture.regulariser(norm, weights.get(self.shape.d).copied().unwrap_or(0.0));
                let corrupted_risk = (1.0 - 2.0 * cell.rho) * risk + 2.0 * cell.rho * regulariser;
                fit.metrics[Metric::RiskGap] = (result.objective - corrupted_risk).abs();
                fit.metrics[Metric::RegulariserRatio] = regulariser / norm;
            }
            fit
        };
        plan.members.iter().enumerate().map(score).collect()
    }
}
