//! The values that a study runs through, and the cells that they combine into.

use crate::Result;
use crate::data::noise;
use crate::error::{require, require_count};
use crate::objective::{Estimator, FitObjective, Loss, check_l2};
use crate::study::{Spec, Study};

const MAX_CELLS: usize = 1_000_000;
/// No grid that a threshold study chooses for itself has more rates.
const MOST_CHOSEN_RATES: usize = 32;

/// Each list is free of repeats, and the numeric ones are sorted.
#[derive(Clone)]
pub struct Grid {
    pub sizes: Vec<usize>,
    pub dimensions: Vec<usize>,
    pub losses: Vec<Loss>,
    pub estimators: Vec<Estimator>,
    pub penalties: Vec<f64>,
    /// Empty if a threshold study chooses them for each shape.
    pub rates: Vec<f64>,
}

/// Brings specs whose lists mean the same into the same form.
pub(super) fn sorted(mut spec: Spec) -> Spec {
    for sizes in [&mut spec.n, &mut spec.d] {
        sizes.sort_unstable();
        sizes.dedup();
    }
    for values in [&mut spec.rho, &mut spec.rho_negative, &mut spec.l2] {
        values.sort_by(f64::total_cmp);
        values.dedup();
    }
    Spec { loss: without_repeats(&spec.loss), estimator: without_repeats(&spec.estimator), ..spec }
}

fn without_repeats<T: Copy + PartialEq>(values: &[T]) -> Vec<T> {
    let firsts = values.iter().enumerate().filter(|(index, value)| !values[..*index].contains(value));
    firsts.map(|(_, value)| *value).collect()
}

impl Grid {
    pub(super) fn new(spec: &Spec) -> Result<Self> {
        let Spec { n, d, loss, estimator, l2, rho, rho_negative, .. } = spec.clone();
        require_count("splits", spec.splits, 10_000)?;
        let axes = [
            ("n", n.len()),
            ("d", d.len()),
            ("rho", if spec.study == Study::Threshold && rho.is_empty() { MOST_CHOSEN_RATES } else { rho.len() }),
            ("rho-negative", rho_negative.len().max(1)),
            ("loss", loss.len()),
            ("estimator", estimator.len()),
            ("l2", l2.len()),
        ];
        let mut cells = if spec.is_held_out() { spec.splits } else { 1 };
        for (option, count) in axes {
            require(count > 0, option, "", "it needs at least one value")?;
            cells = cells.saturating_mul(count);
            require(
                cells <= MAX_CELLS,
                option,
                format!("{count} values"),
                format!("a run has at most {MAX_CELLS} cells, splits included"),
            )?;
        }
        l2.iter().try_for_each(|&l2| check_l2(l2))?;
        Ok(Self { sizes: n, dimensions: d, losses: loss, estimators: estimator, penalties: l2, rates: rho })
    }
}

/// One objective under one level of noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub loss: Loss,
    pub estimator: Estimator,
    pub l2: f64,
    pub rho: f64,
    /// The negatives' rate under class-dependent noise, where `rho` is the positives'.
    pub rho_negative: Option<f64>,
}

impl Cell {
    /// The rates at which the cell's fits see negatives and positives flipped.
    pub fn flip_rates(&self) -> [f64; 2] {
        if self.estimator == Estimator::Smoothed { [0.0; 2] } else { [self.rho_negative.unwrap_or(self.rho), self.rho] }
    }

    pub fn objective(&self, class_weights: [f64; 2]) -> FitObjective {
        let weighting = self.estimator.weighting(self.rho, class_weights);
        FitObjective { loss: self.loss, l2: self.l2, weighting, flips: self.flip_rates().map(noise::flip_threshold) }
    }
}
