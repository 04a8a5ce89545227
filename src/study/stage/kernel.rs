//! Kernel mean classifiers for a split: one pass over the kernel serves all their label vectors.

use faer::Mat;
use rayon::prelude::*;

use super::{Record, Split, Stage};
use crate::Result;
use crate::model::Loss;
use crate::solver::{Fit, Outcome, Status};
use crate::study::design::Member;
use crate::study::{Cut, Engine, kernel};

/// The unhinged minimiser's coefficient on a row's kernel function, times the number of rows.
pub(in crate::study) fn coefficient(fit: &Fit, label: bool) -> f64 {
    let class = usize::from(label);
    [-1.0, 1.0][class] * (fit.weighting.own[class] - fit.weighting.mirrored[class])
        / if fit.l2 > 0.0 { fit.l2 } else { 1.0 }
}

impl Stage<'_> {
    /// Each member's coefficients as a column, and its fit and labels.
    pub(in crate::study) fn kernel_coefficients(
        &self,
        split: &Split,
        first_trial: usize,
        members: &[Member],
    ) -> (Mat<f64>, Vec<(Fit, Vec<bool>)>) {
        let n = self.shape.n;
        let (mut coefficients, mut seen) = (Mat::zeros(n, members.len()), Vec::new());
        self.corrupt(&split.labels, split.exposures.as_deref(), first_trial, members, |fit, labels| {
            let by_class = [false, true].map(|label| coefficient(&fit, label) / n as f64);
            let column = coefficients.col_as_slice_mut(seen.len());
            column.iter_mut().zip(labels).for_each(|(entry, &label)| *entry = by_class[usize::from(label)]);
            let row_weights = self.problem.row_weights.as_deref().unwrap_or_default();
            column.iter_mut().zip(row_weights).for_each(|(entry, weight)| *entry *= weight);
            seen.push((fit, labels.to_vec()));
        });
        (coefficients, seen)
    }

    pub(in crate::study) fn bandwidth(&self, split: &Split) -> f64 {
        self.design.spec.bandwidth.unwrap_or_else(|| kernel::default_bandwidth(split.train.as_ref()))
    }

    pub(super) fn score_by_kernel(
        &self,
        engine: &Engine,
        split: &Split,
        first_trial: usize,
        members: &[Member],
        take: &mut dyn FnMut(usize, usize, Record),
    ) -> Result<()> {
        let (spec, bandwidth) = (&self.design.spec, self.bandwidth(split));
        let (coefficients, seen) = self.kernel_coefficients(split, first_trial, members);
        let scores = |rows: &Mat<f64>| -> Result<Mat<f64>> {
            let mut scores =
                kernel::sums(engine, split.train.as_ref(), coefficients.as_ref(), rows.as_ref(), bandwidth)?;
            for member in (0..members.len()).filter(|_| spec.intercept) {
                let intercept = coefficients.col(member).sum();
                scores.col_as_slice_mut(member).iter_mut().for_each(|score| *score += intercept);
            }
            Ok(scores)
        };
        let (test, train) =
            (scores(&split.test)?, (spec.threshold == Cut::Tuned).then(|| scores(&split.train)).transpose()?);
        let record = |(index, (fit, labels)): (usize, &(Fit, Vec<bool>))| {
            let status = if fit.l2 > 0.0 { Status::Converged } else { Status::Unbounded };
            let outcome = Outcome { status, objective: f64::NAN, rounds: 1, handed_over: false };
            let train = train.as_ref().map(|train| train.col_as_slice(index));
            split.record(outcome, Loss::Unhinged, labels, train, test.col_as_slice(index))
        };
        let records: Vec<_> = seen.par_iter().enumerate().map(record).collect();
        members.iter().zip(records).for_each(|(member, record)| take(first_trial + member.trial, member.cell, record));
        Ok(())
    }
}
