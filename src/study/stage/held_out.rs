//! Fits to a split's training rows, with labels flipped on the host, scored on its test rows.

use faer::Mat;
use rand::RngExt;

use super::split::Split;
use super::{Metric, ScoredFit, ShapeSplit};
use crate::data::stream::Purpose;
use crate::data::{Table, noise, row_weights};
use crate::numeric::parallel;
use crate::numeric::products::product;
use crate::objective::loss::Kind;
use crate::objective::{self, FitObjective, Loss};
use crate::solver::{FitResult, Group, GroupData, Status};
use crate::statistics::ranking::{Ranked, Ties};
use crate::study::{PlannedFit, Threshold};

impl ShapeSplit<'_> {
    /// Shows `visit` each member's fit and the labels that it sees.
    pub(super) fn corrupt(
        &self,
        clean: &[bool],
        exposures: Option<&[f64]>,
        first_trial: usize,
        members: &[PlannedFit],
        mut visit: impl FnMut(FitObjective, &[bool]),
    ) {
        let (mut draws, mut drawn_at, mut labels) = (vec![0u32; self.shape.n], None, clean.to_vec());
        for member in members {
            let (cell, address) = (&self.shape.cells[member.cell], self.address(first_trial, member));
            if drawn_at.replace(address) != Some(address) {
                address.open(Purpose::Flips, 0).fill(&mut draws[..]);
                draws
                    .iter_mut()
                    .zip(exposures.unwrap_or_default())
                    .for_each(|(draw, &exposure)| *draw = noise::exposed(*draw, exposure));
                draws[..self.shape.clean_rows].fill(u32::MAX);
            }
            let [negative, positive] = cell.flip_rates().map(noise::flip_threshold);
            for ((label, &clean), &draw) in labels.iter_mut().zip(clean).zip(&draws) {
                *label = clean != (draw < if clean { positive } else { negative });
            }
            let share = || row_weights::positive_share(labels.iter().copied(), self.problem.row_weights.as_deref());
            visit(cell.fit(self.design.spec.class_weights.given(share)), &labels);
        }
    }

    pub(super) fn given_group(&self, split: &Split, first_trial: usize, members: &[PlannedFit]) -> Group {
        let (mut fits, mut bits) = (Vec::new(), vec![0; self.shape.n]);
        self.corrupt(&split.labels, split.exposures.as_deref(), first_trial, members, |fit, labels| {
            bits.iter_mut().zip(labels).for_each(|(bits, &label)| *bits |= u32::from(label) << fits.len());
            fits.push(fit);
        });
        let table = split.table.clone().expect("linear fits have a table");
        Group { data: GroupData::Given { table, labels: bits }, fits: fits.into(), starts: None }
    }

    pub(super) fn score_held_out(
        &self,
        split: &Split,
        group: &Group,
        fits: &[(FitResult, &[f64])],
        keep_weights: bool,
    ) -> Vec<ScoredFit> {
        let GroupData::Given { table, labels } = &group.data else { unreachable!("the data is given") };
        let (d, tuned) = (self.shape.d, self.design.spec.threshold == Threshold::Tuned);
        let fits: Vec<_> = fits
            .iter()
            .zip(&*group.fits)
            .map(|(&(result, weights), fit)| user_terms(table, fit, result, weights))
            .collect();
        let weights = Mat::from_fn(d, fits.len(), |column, member| fits[member].1[column]);
        let scores = |rows: &Mat<f64>| {
            let mut scores = product(rows.as_ref(), weights.as_ref());
            (0..fits.len()).for_each(|member| {
                scores.col_as_slice_mut(member).iter_mut().for_each(|score| *score += fits[member].1[d])
            });
            scores
        };
        let (test, train) = (scores(&split.test), tuned.then(|| scores(&split.train)));
        let record = |(member, (result, weights)): (usize, &(FitResult, Vec<f64>))| {
            let seen: Vec<_> = labels.iter().map(|bits| (bits >> member) & 1 == 1).collect();
            let train = train.as_ref().map(|train| train.col_as_slice(member));
            let mut record = split.record(
                *result,
                group.fits[member].loss,
                &seen,
                train,
                test.col_as_slice(member),
                Ties::WithinResidue,
            );
            if record.is_determined() {
                let norm = weights[..d].iter().map(|weight| weight * weight).sum::<f64>().sqrt();
                record.set(Metric::Norm, norm);
                record.set(Metric::Constant, f64::from(norm == 0.0));
            }
            record.weights = keep_weights.then(|| {
                let mut raw = weights.clone();
                split.scaling.undo(&mut raw);
                raw.into()
            });
            record
        };
        parallel::each(fits.iter().enumerate(), table.rows + 30 * split.test_labels.len(), record)
    }
}

impl Split {
    /// Fits without a minimiser still rank the rows, unless their objective fell for ever or they never settled.
    pub(super) fn record(
        &self,
        result: FitResult,
        loss: Loss,
        seen: &[bool],
        train_scores: Option<&[f64]>,
        scores: &[f64],
        ties: Ties,
    ) -> ScoredFit {
        let mut record = ScoredFit::new(result);
        let (weights, test_weights) = (self.weights.as_deref(), self.test_weights.as_deref());
        let flipped = seen.iter().zip(&self.labels).map(|(seen, clean)| seen != clean);
        record.set(Metric::FlipRate, row_weights::positive_share(flipped, weights));
        if matches!(result.status, Status::Unbounded | Status::Unfinished) && loss.traits().kind != Kind::Linear {
            return record;
        }
        let threshold = train_scores.map(|scores| Ranked::new(scores, seen, weights, ties).tuned_threshold());
        let ranking = Ranked::new(scores, &self.test_labels, test_weights, ties).metrics(threshold);
        record.set(Metric::Error, ranking.error);
        record.set(Metric::BalancedError, ranking.balanced_error);
        record.set(Metric::Auc, ranking.auc);
        if record.is_determined() {
            record.set(Metric::Risk, loss.mean(scores, &self.test_labels, test_weights));
        }
        record
    }
}

/// A solver's result on the user's columns, with the intercept last.
pub(in crate::study) fn user_terms(
    table: &Table,
    fit: &FitObjective,
    result: FitResult,
    weights: &[f64],
) -> (FitResult, Vec<f64>) {
    if fit.loss.traits().kind != Kind::Linear {
        let weights = match (result.tie_broken, fit.l2 > 0.0) {
            (_, true) => table.penalised_user_weights(weights),
            (true, _) => table.standardised_user_weights(weights),
            _ => table.user_weights(weights),
        };
        return (result, weights);
    }
    let (weights, objective) = objective::unhinged(table.user_moments(weights), fit.l2, result.objective);
    (FitResult { objective, ..result }, weights)
}
