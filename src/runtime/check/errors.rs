//! How far a backend's labels and evaluations are from the reference's.

use crate::Result;
use crate::objective::FitObjective;
use crate::solver::{Backend, Group, GroupData, Problem, Report};

/// The counts of one group's labels that differ.
pub struct LabelErrors {
    /// Rows with another flip, and fits with another count of flips.
    pub flips: usize,
    pub clean_labels: usize,
    /// Rows that differ only because their draw is within rounding of its threshold.
    pub borderline: u32,
}

impl LabelErrors {
    /// Those of `labels` and `flip_counts`. `reference` has loaded `group`.
    pub fn new(
        problem: &Problem,
        group: &Group,
        labels: &[u32],
        flip_counts: &[u32],
        reference: &mut dyn Backend,
    ) -> Result<Self> {
        let is_borderline = |row| match (&group.data, problem.source()) {
            (GroupData::Drawn(address), Some(source)) => {
                source.is_borderline(*address, row, group.flip_thresholds().as_flattened())
            }
            _ => false,
        };
        // Another clean label turns the bits that no fit uses, or all of a full group's. Another flip turns only some.
        let (mut flips, mut clean_labels, mut borderline) = (0, 0, 0);
        for (row, (found, expected)) in labels.iter().zip(reference.labels(0..1)?).enumerate() {
            match found ^ expected {
                0 => {}
                _ if is_borderline(row) => borderline += 1,
                u32::MAX => clean_labels += 1,
                _ => flips += 1,
            }
        }
        let counts = flip_counts.iter().zip(reference.flips(0..1)?);
        flips += counts.filter(|(found, expected)| found.abs_diff(*expected) > borderline).count();
        Ok(Self { flips, clean_labels, borderline })
    }
}

/// The errors of one evaluation, each over its own scale.
pub struct EvaluationErrors {
    pub loss: f64,
    pub gradient: f64,
    pub least_margin: f64,
}

impl EvaluationErrors {
    /// Each side is a report and the gradient, which may be left empty. `data_scale` is the largest mean size of a
    /// column, which with slopes of at most 1 bounds the data's part of a gradient entry.
    pub fn new(
        problem: &Problem,
        fit: &FitObjective,
        data_scale: f64,
        (report, gradient): (Report, &[f64]),
        (truth, true_gradient): (Report, &[f64]),
    ) -> Self {
        let summaries = [
            report.gradient_max - truth.gradient_max,
            (report.gradient_norm - truth.gradient_norm) / (problem.width as f64).sqrt(),
        ];
        let entries = gradient.iter().zip(true_gradient).map(|(found, expected)| found - expected);
        // A negative weight makes terms cancel, so the scale is that of the terms.
        let weight = largest(fit.weighting.own) + largest(fit.weighting.mirrored);
        let terms = if fit.can_be_unbounded() || fit.loss.is_linear() { truth.weight_norm.max(1.0) } else { 1.0 };
        let terms = weight * if fit.loss.grows_quadratically() { terms * terms } else { terms };
        let has_growth = fit.weighting.is_two_sided() && fit.loss.is_convex();
        let growth = if has_growth { (report.growth - truth.growth) / truth.growth.abs().max(terms) } else { 0.0 };
        let objective = largest([report.objective - truth.objective, report.gap - truth.gap]);
        let margins = largest([report.least_margin - truth.least_margin, report.weight_norm - truth.weight_norm]);
        Self {
            loss: largest([objective / truth.objective.abs().max(terms), growth]),
            gradient: largest(entries.chain(summaries)) / (weight * data_scale).max(truth.gradient_max),
            least_margin: margins / truth.weight_norm.max(truth.least_margin.abs()).max(1.0),
        }
    }
}

/// The largest size among `values`. Unlike `f64::max` it does not pass over a NaN.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}
