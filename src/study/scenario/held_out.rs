//! Fits to a split's training rows, with labels flipped on the host, scored on its test rows.

use rand::RngExt;

use super::split::Split;
use super::{GroupPlan, Scenario, ScoredFit};
use crate::Result;
use crate::data::stream::Purpose;
use crate::data::{noise, row_weights};
use crate::estimate::{Estimates, Task};
use crate::numeric::parallel;
use crate::objective::FitObjective;
use crate::runtime::Engine;
use crate::solver::Status;
use crate::statistics::{Metric, Ranked, Ties};
use crate::study::design::PlannedFit;

impl Scenario<'_> {
    /// Shows `visit` each member's objective, and the labels that it sees once `clean` has been flipped.
    pub(super) fn corrupt(
        &self,
        clean: &[bool],
        exposures: Option<&[f64]>,
        plan: &GroupPlan,
        mut visit: impl FnMut(FitObjective, &[bool]),
    ) {
        let (mut draws, mut drawn_at, mut labels) = (vec![0u32; self.shape.n], None, clean.to_vec());
        for member in plan.members.iter() {
            let (cell, address) = (&self.shape.cells[member.cell], self.address(plan.first_trial, member));
            if drawn_at.replace(address) != Some(address) {
                address.open(Purpose::Flips, 0).fill(&mut draws[..]);
                draws
                    .iter_mut()
                    .zip(exposures.unwrap_or_default())
                    .for_each(|(draw, &exposure)| *draw = noise::exposed(*draw, exposure));
                draws[..self.design.noise.clean_rows(self.shape.n)].fill(u32::MAX);
            }
            let [negative, positive] = cell.flip_rates().map(noise::flip_threshold);
            for ((label, &clean), &draw) in labels.iter_mut().zip(clean).zip(&draws) {
                *label = clean != (draw < if clean { positive } else { negative });
            }
            let share = || row_weights::positive_share(labels.iter().copied(), self.row_weights.as_deref());
            visit(cell.objective(self.design.fitting.class_weights.given(share)), &labels);
        }
    }

    pub(super) fn held_out_task(&self, split: &Split, plan: &GroupPlan) -> Task {
        let mut task = split.training.task();
        self.corrupt(&split.labels, split.exposures.as_deref(), plan, |fit, labels| {
            task.push(fit, labels.iter().copied())
        });
        task
    }

    pub(super) fn score_held_out(
        &self,
        engine: &Engine,
        split: &Split,
        plan: &GroupPlan,
        task: &Task,
        estimates: &Estimates,
        keep_weights: bool,
    ) -> Result<Vec<ScoredFit>> {
        let (weights, test_weights) = (self.row_weights.as_deref(), split.test_weights.as_deref());
        let (test_scores, ties) = (estimates.scores(engine, &split.test)?, Ties::of(self.design.fitting.model));
        let tuning_scores = split.tuning_rows.as_ref().map(|rows| estimates.scores(engine, rows)).transpose()?;
        let score = |(index, member): (usize, &PlannedFit)| {
            let (result, seen, scores) =
                (estimates.results[index], task.labels(index), test_scores.col_as_slice(index));
            let mut fit = ScoredFit::new(result);
            fit.weights = keep_weights.then(|| estimates.raw_weights(index, &split.scaling)).flatten().map(Vec::into);
            let flipped = seen.iter().zip(&split.labels).map(|(seen, clean)| seen != clean);
            fit.metrics[Metric::FlipRate] = row_weights::positive_share(flipped, weights);
            // A separable fit still has a scorer, which its tie-break defines.
            if matches!(result.status, Status::Unbounded | Status::Unfinished) && !result.is_direction {
                return fit;
            }
            let threshold = tuning_scores
                .as_ref()
                .map(|scores| Ranked::new(scores.col_as_slice(index), &seen, weights, ties).tuned_threshold());
            let ranking = Ranked::new(scores, &split.test_labels, test_weights, ties).metrics(threshold);
            fit.metrics[Metric::Error] = ranking.error;
            fit.metrics[Metric::BalancedError] = ranking.balanced_error;
            fit.metrics[Metric::Auc] = ranking.auc;
            if result.has_minimiser() {
                fit.metrics[Metric::Risk] =
                    self.shape.cells[member.cell].loss.mean(scores, &split.test_labels, test_weights);
                if let Some(weights) = estimates.weights(index) {
                    fit.set_norm(weights[..self.shape.d].iter().map(|weight| weight * weight).sum::<f64>().sqrt());
                }
            }
            fit
        };
        Ok(parallel::each(plan.members.iter().enumerate(), self.shape.n + 30 * split.test_labels.len(), score))
    }
}
