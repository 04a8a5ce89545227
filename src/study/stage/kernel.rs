//! Kernel mean classifiers for a split: one pass over the kernel serves all their label vectors.

use faer::Mat;

use super::split::Split;
use super::{ScoredFit, ShapeSplit};
use crate::Result;
use crate::estimate::kernel_sums::{self, LabelVector};
use crate::numeric::parallel;
use crate::objective::{FitObjective, Loss};
use crate::runtime::Engine;
use crate::solver::{FitResult, Status};
use crate::statistics::ranking::Ties;
use crate::study::{PlannedFit, Threshold};

/// The unhinged minimiser's coefficient on a row's kernel function, times the number of rows.
pub(in crate::study) fn coefficient(fit: &FitObjective, label: bool) -> f64 {
    let class = usize::from(label);
    [-1.0, 1.0][class] * (fit.weighting.own[class] - fit.weighting.mirrored[class])
        / if fit.l2 > 0.0 { fit.l2 } else { 1.0 }
}

impl ShapeSplit<'_> {
    /// The training rows' masses, and each member's vote.
    pub(in crate::study) fn votes(
        &self,
        split: &Split,
        first_trial: usize,
        members: &[PlannedFit],
    ) -> (Vec<f64>, Vec<LabelVector>) {
        let (n, weights, mut votes) = (self.shape.n, self.problem.row_weights.as_deref(), Vec::new());
        self.corrupt(&split.labels, split.exposures.as_deref(), first_trial, members, |fit, labels| {
            votes.push(LabelVector {
                labels: labels.to_vec(),
                by_class: [false, true].map(|label| coefficient(&fit, label)),
            })
        });
        ((0..n).map(|row| weights.map_or(1.0, |weights| weights[row]) / n as f64).collect(), votes)
    }

    pub(in crate::study) fn bandwidth(&self, split: &Split) -> f64 {
        self.design
            .spec
            .bandwidth
            .unwrap_or_else(|| kernel_sums::default_bandwidth(&split.train, split.weights.as_deref()))
    }

    pub(super) fn score_by_kernel(
        &self,
        engine: &Engine,
        split: &Split,
        first_trial: usize,
        members: &[PlannedFit],
        take: &mut dyn FnMut(usize, usize, ScoredFit),
    ) -> Result<()> {
        let (spec, bandwidth) = (&self.design.spec, self.bandwidth(split));
        let (masses, votes) = self.votes(split, first_trial, members);
        let scores = |rows: &Mat<f64>| -> Result<Mat<f64>> {
            let mut scores =
                kernel_sums::sums(engine, split.train.as_ref(), &masses, &votes, rows.as_ref(), bandwidth)?;
            for member in (0..members.len()).filter(|_| spec.intercept) {
                let intercept =
                    masses.iter().enumerate().map(|(row, mass)| mass * votes[member].coefficient(row)).sum::<f64>();
                scores.col_as_slice_mut(member).iter_mut().for_each(|score| *score += intercept);
            }
            Ok(scores)
        };
        let (test, train) =
            (scores(&split.test)?, (spec.threshold == Threshold::Tuned).then(|| scores(&split.train)).transpose()?);
        let record = |(index, vote): (usize, &LabelVector)| {
            let status =
                if self.shape.cells[members[index].cell].l2 > 0.0 { Status::Converged } else { Status::Unbounded };
            let result = FitResult::new(status, f64::NAN, 1);
            let train = train.as_ref().map(|train| train.col_as_slice(index));
            split.record(result, Loss::Unhinged, &vote.labels, train, test.col_as_slice(index), Ties::Exact)
        };
        let records = parallel::map(votes.iter().enumerate(), record);
        members.iter().zip(records).for_each(|(member, record)| take(first_trial + member.trial, member.cell, record));
        Ok(())
    }
}
