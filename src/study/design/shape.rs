//! One (n, d): its cells, and how their fits are put into groups.

use std::sync::{Arc, OnceLock};

use crate::backend::cpu::Cpu;
use crate::data::{Source, noise, row_weights};
use crate::numeric::Interrupt;
use crate::objective::{ClassWeights, Estimator, FitObjective, Loss};
use crate::solver::{GROUP_LIMIT, Matrices, Problem};
use crate::study::{FeatureKind, Kernel, Spec, Study};
use crate::theory::Risks;

/// Label vectors in one pass of a kernel scorer.
const KERNEL_BATCH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub loss: Loss,
    pub estimator: Estimator,
    pub l2: f64,
    pub rho: f64,
    /// Under class-dependent noise, where `rho` is for positives.
    pub rho_negative: Option<f64>,
}

impl Cell {
    /// The rates at which its fits see negatives and positives flipped.
    pub fn flip_rates(&self) -> [f64; 2] {
        if self.estimator == Estimator::Smoothed { [0.0; 2] } else { [self.rho_negative.unwrap_or(self.rho), self.rho] }
    }

    pub fn fit(&self, class_weights: [f64; 2]) -> FitObjective {
        let weighting = self.estimator.weighting(self.rho, class_weights);
        FitObjective { loss: self.loss, l2: self.l2, weighting, flips: self.flip_rates().map(noise::flip_threshold) }
    }

    /// Its coordinate in the random streams' address.
    pub fn stream_rate(&self, spec: &Spec) -> u32 {
        let negative = self.rho_negative.map_or(0, noise::flip_threshold).wrapping_mul(0x9e37_79b9);
        if spec.independent { noise::flip_threshold(self.rho).wrapping_add(1).wrapping_add(negative) } else { 0 }
    }
}

/// One fit of a block of trials.
#[derive(Clone, Copy, Debug)]
pub struct PlannedFit {
    /// From the block's first.
    pub trial: usize,
    pub cell: usize,
    /// Zero starts at zero, and the others at random.
    pub start: usize,
}

#[derive(Clone)]
pub struct Shape {
    pub n: usize,
    pub d: usize,
    pub clean_rows: usize,
    pub source: Option<Source>,
    /// By loss, estimator, l2, the negatives' rate and rho, the last changing fastest.
    pub cells: Vec<Cell>,
    /// For each cell, the one without noise.
    pub baselines: Vec<Option<usize>>,
    /// Cells that differ only in loss or estimator, the later first.
    pub pairs: Vec<[usize; 2]>,
    /// Trials that share groups. Blocks start at multiples of this, so groups depend on the spec alone.
    pub block: usize,
    /// The members of each group of a block. A group has one loss.
    pub(in crate::study) lots: Vec<Arc<[PlannedFit]>>,
    /// The same for fits that every trial of a split would repeat.
    pub(in crate::study) fixed_lots: Vec<Arc<[PlannedFit]>>,
    /// Multiplications in one pass of one trial's fits over their data.
    pub trial_work: f64,
    /// In a threshold study: where the minimiser should begin to exist, if that is between 0 and 1/2.
    pub predicted_rho: Option<f64>,
    risks: Arc<OnceLock<Risks>>,
}

impl Shape {
    pub(super) fn new(
        n: usize,
        d: usize,
        clean_rows: usize,
        source: Option<Source>,
        risks: Arc<OnceLock<Risks>>,
    ) -> Self {
        let (cells, baselines, pairs, lots, fixed_lots, trial_work, predicted_rho) = Default::default();
        Self {
            n,
            d,
            clean_rows,
            source,
            cells,
            baselines,
            pairs,
            block: 1,
            lots,
            fixed_lots,
            trial_work,
            predicted_rho,
            risks,
        }
    }

    pub(super) fn lay_out(&mut self, spec: &Spec, rates: &[f64]) {
        let negatives: Vec<_> = if spec.rho_negative.is_empty() {
            vec![None]
        } else {
            spec.rho_negative.iter().copied().map(Some).collect()
        };
        let noises: Vec<_> =
            negatives.iter().flat_map(|&negative| rates.iter().map(move |&rho| (rho, negative))).collect();
        let noiseless = noises.iter().position(|&(rho, negative)| rho == 0.0 && negative.unwrap_or(0.0) == 0.0);
        let per_variant = spec.l2.len() * noises.len();
        for (&loss, &estimator) in
            spec.loss.iter().flat_map(|loss| spec.estimator.iter().map(move |estimator| (loss, estimator)))
        {
            for &l2 in &spec.l2 {
                let first = self.cells.len();
                for &(rho, rho_negative) in &noises {
                    let index = self.cells.len();
                    self.pairs
                        .extend((index % per_variant..index).step_by(per_variant).map(|earlier| [index, earlier]));
                    self.baselines.push(noiseless.map(|offset| first + offset));
                    self.cells.push(Cell { loss, estimator, l2, rho, rho_negative });
                }
            }
        }
        self.form_lots(spec);
    }

    fn form_lots(&mut self, spec: &Spec) {
        let held_out = spec.is_held_out();
        let starts = |cell: &Cell| {
            if cell.loss.traits().convex && cell.estimator != Estimator::Corrected { 1 } else { spec.starts }
        };
        let members =
            self.cells.iter().enumerate().flat_map(|(index, cell)| {
                (0..starts(cell)).map(move |start| PlannedFit { trial: 0, cell: index, start })
            });
        let (fixed, mut varying): (Vec<_>, Vec<_>) =
            members.partition(|member| held_out && self.cells[member.cell].flip_rates() == [0.0; 2]);
        // Drawn fits share a group only if they share their data.
        let kind = |member: &PlannedFit| {
            (self.cells[member.cell].loss, if held_out { 0 } else { self.cells[member.cell].stream_rate(spec) })
        };
        varying.sort_by_key(kind);

        let limit = if spec.kernel == Kernel::Rbf { KERNEL_BATCH } else { GROUP_LIMIT };
        let most_alike = varying.chunk_by(|a, b| kind(a) == kind(b)).map(<[_]>::len).max().unwrap_or(1);
        self.block = if held_out { (limit / most_alike).max(1) } else { 1 };
        let lots = |members: &[PlannedFit], block: usize| {
            let mut lots = Vec::new();
            for alike in members.chunk_by(|a, b| kind(a) == kind(b)) {
                let all: Vec<_> = (0..block)
                    .flat_map(|trial| alike.iter().map(move |&member| PlannedFit { trial, ..member }))
                    .collect();
                lots.extend(all.chunks(all.len().div_ceil(all.len().div_ceil(limit))).map(Arc::from));
            }
            lots
        };
        (self.lots, self.fixed_lots) = (lots(&varying, self.block), lots(&fixed, 1));
        let per_fit =
            if spec.kernel == Kernel::Rbf { self.n.min(1000) / 10 } else { self.d + usize::from(spec.intercept) };
        self.trial_work = (self.n * per_fit.max(1)) as f64 * varying.len().max(1) as f64;
    }

    /// For held-out data this is an upper bound: a split's own has the rank of its rows.
    pub fn problem(&self, spec: &Spec, interrupt: &Interrupt) -> Problem {
        let two_sided = spec.estimator != [Estimator::Plain];
        let weights = (0..self.n).map(|row| if row < self.clean_rows { 1.0 } else { spec.noisy_weight });
        let row_weights = (spec.noisy_weight != 1.0).then(|| row_weights::normalised(weights));
        let has_weights = row_weights.is_some() || spec.data.as_ref().is_some_and(|data| data.has_weights);
        Problem {
            matrices: self.source.clone().filter(|_| !spec.is_held_out()).map_or(Matrices::Shared, Matrices::Drawn),
            rows: self.n,
            width: self.d + usize::from(spec.intercept),
            intercept: spec.intercept,
            weighted: two_sided || has_weights || spec.class_weights != ClassWeights::EQUAL,
            row_weights,
            two_sided,
            // Continuous features are quasi-separable with probability zero.
            certify: !spec.is_held_out()
                && (spec.study == Study::Threshold || spec.features == FeatureKind::LongServedio),
            exact: false,
            reference: Cpu::<f64>::boxed,
            group_size: self
                .lots
                .iter()
                .chain(&self.fixed_lots)
                .map(|lot| lot.len())
                .max()
                .unwrap_or(1)
                .min(GROUP_LIMIT),
            settings: spec.solver,
            interrupt: interrupt.clone(),
        }
    }

    /// For synthetic data.
    pub fn risks(&self) -> Option<&Risks> {
        self.source.as_ref().map(|source| self.risks.get_or_init(|| Risks::new(source)))
    }
}
