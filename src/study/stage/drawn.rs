//! Fits whose data the backend draws, scored under the distribution itself.

use super::{Metric, ScoredFit, ShapeSplit};
use crate::objective;
use crate::objective::loss::Kind;
use crate::solver::{FitResult, Group, GroupData};
use crate::study::{PlannedFit, Study};
use crate::theory::regulariser;

impl ShapeSplit<'_> {
    pub(super) fn drawn_group(&self, trial: usize, members: &[PlannedFit]) -> Group {
        let class_weights = self.design.spec.class_weights.given(|| 0.5);
        let fits = members.iter().map(|member| self.shape.cells[member.cell].fit(class_weights)).collect();
        Group { data: GroupData::Drawn(self.address(trial, &members[0])), fits, starts: None }
    }

    pub(super) fn score_drawn(
        &self,
        group: &Group,
        members: &[PlannedFit],
        fits: &[(FitResult, &[f64])],
        flips: &[u32],
        keep_weights: bool,
    ) -> Vec<ScoredFit> {
        let (GroupData::Drawn(address), Some(risks)) = (&group.data, self.shape.risks()) else {
            unreachable!("the data is drawn")
        };
        let scorer = risks.scorer(*address);
        let record = |((member, &(result, weights)), &flips): ((&PlannedFit, &(FitResult, &[f64])), &u32)| {
            let (cell, mut record) = (&self.shape.cells[member.cell], ScoredFit::new(result));
            let linear = (cell.loss.traits().kind == Kind::Linear)
                .then(|| objective::unhinged(weights.to_vec(), cell.l2, result.objective));
            let weights = linear.as_ref().map_or(weights, |(weights, _)| weights);
            record.result.objective = linear.as_ref().map_or(result.objective, |(_, objective)| *objective);
            record.weights = keep_weights.then(|| weights.into());
            record.set(Metric::FlipRate, f64::from(flips) / self.shape.n as f64);
            if !record.is_determined() && linear.is_none() {
                return record;
            }
            let score = scorer(cell.loss, weights);
            record.set(Metric::Error, score.error);
            if record.is_determined() {
                record.set(Metric::Risk, score.risk);
                record.set(Metric::Norm, score.norm);
                record.set(Metric::Constant, f64::from(score.norm == 0.0));
            }
            if self.design.spec.study == Study::Threshold {
                let regulariser = regulariser(score.norm, weights.get(self.shape.d).copied().unwrap_or(0.0));
                let corrupted_risk = (1.0 - 2.0 * cell.rho) * score.risk + 2.0 * cell.rho * regulariser;
                record.set(Metric::RiskGap, (result.objective - corrupted_risk).abs());
                record.set(Metric::RegulariserRatio, regulariser / score.norm);
            }
            record
        };
        members.iter().zip(fits).zip(flips).map(record).collect()
    }
}
