//! One (n, d): its cells, and how their fits are put into groups.

use std::sync::{Arc, OnceLock};

use super::sampling::Generator;
use super::{Cell, Dependence, Design};
use crate::data::Source;
use crate::objective::Estimator;
use crate::solver::GROUP_LIMIT;
use crate::study::{Study, threshold};
use crate::theory::Risks;

/// Label vectors in one pass of a kernel scorer.
const KERNEL_BATCH: usize = 1024;

/// One fit of a block of trials.
#[derive(Clone, Copy, Debug)]
pub struct PlannedFit {
    /// Counted from the block's first trial.
    pub trial: usize,
    pub cell: usize,
    /// The number of its starting point.
    pub start: usize,
}

#[derive(Clone, Default)]
pub struct Shape {
    pub n: usize,
    pub d: usize,
    /// `None` for a user's data.
    pub source: Option<Source>,
    /// By loss, estimator, l2, the negatives' rate and rho, the last changing fastest.
    pub cells: Vec<Cell>,
    /// For each cell, the one that differs from it only in having no noise.
    pub baselines: Vec<Option<usize>>,
    /// Pairs of cells that differ only in loss or estimator, the later first.
    pub pairs: Vec<[usize; 2]>,
    /// How many trials share groups. Blocks start at multiples of this, so groups depend on the spec alone.
    pub block: usize,
    /// The members of each group of a block. A group has one loss.
    pub groups: Vec<Arc<[PlannedFit]>>,
    /// The groups of fits without flips, which are the same in every trial of a split and are solved once.
    pub noiseless_groups: Vec<Arc<[PlannedFit]>>,
    /// Multiplications in one pass of one trial's fits over their data.
    pub trial_work: f64,
    /// In a threshold study: where the minimiser should begin to exist, if that is between 0 and 1/2.
    pub predicted_rho: Option<f64>,
    risks: Arc<OnceLock<Risks>>,
}

/// The shapes of a design that has none yet.
pub(super) fn all(design: &Design) -> Vec<Shape> {
    let (generator, mut shapes, mut risks) = (design.sampling.generator(), Vec::new(), Arc::default());
    let boundary_width = match (generator, &design.noise.dependence) {
        (Some(Generator { features, signal, .. }), Dependence::Boundary { width }) => {
            Some(width * signal.root_mean_square(|power| features.moment(power)))
        }
        _ => None,
    };
    for &d in &design.grid.dimensions {
        // Risks hold for every n, and on Gaussian features for every d too.
        if !generator.is_some_and(|generator| generator.features.is_standard_normal()) {
            risks = Arc::default();
        }
        for &n in &design.grid.sizes {
            let (seed, clean_rows) = (design.fitting.seed, design.noise.clean_rows(n));
            let source = generator.cloned().map(|Generator { features, signal, labels }| Source {
                n,
                d,
                features,
                signal,
                labels,
                seed,
                clean_rows,
                boundary_width,
            });
            shapes.push(Shape { n, d, source, risks: Arc::clone(&risks), ..Shape::default() });
        }
    }
    if design.study == Study::Threshold {
        threshold::predict(&mut shapes, design.fitting.intercept);
    }
    for shape in &mut shapes {
        let chosen = design.grid.rates.is_empty().then(|| threshold::grid(shape, design.fitting.intercept));
        shape.add_cells(design, chosen.as_ref().unwrap_or(&design.grid.rates));
        shape.form_groups(design);
    }
    shapes
}

impl Shape {
    fn add_cells(&mut self, Design { grid, noise, .. }: &Design, rates: &[f64]) {
        let noises: Vec<_> = noise
            .negative_rates()
            .into_iter()
            .flat_map(|negative| rates.iter().map(move |&rho| (rho, negative)))
            .collect();
        let noiseless = noises.iter().position(|&(rho, negative)| rho == 0.0 && negative.unwrap_or(0.0) == 0.0);
        let per_variant = grid.penalties.len() * noises.len();
        for (&loss, &estimator) in
            grid.losses.iter().flat_map(|loss| grid.estimators.iter().map(move |estimator| (loss, estimator)))
        {
            for &l2 in &grid.penalties {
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
    }

    fn form_groups(&mut self, Design { sampling, noise, fitting, .. }: &Design) {
        let held_out = sampling.held_out().is_some();
        let starts = |cell: &Cell| {
            if cell.loss.is_convex() && cell.estimator != Estimator::Corrected {
                1
            } else {
                fitting.model.starts(cell.loss)
            }
        };
        let members =
            self.cells.iter().enumerate().flat_map(|(index, cell)| {
                (0..starts(cell)).map(move |start| PlannedFit { trial: 0, cell: index, start })
            });
        let (noiseless, mut noisy): (Vec<_>, Vec<_>) =
            members.partition(|member| held_out && self.cells[member.cell].flip_rates() == [0.0; 2]);
        // Drawn fits share a group only if they share their data.
        let kind = |member: &PlannedFit| {
            let cell = &self.cells[member.cell];
            (cell.loss, if held_out { 0 } else { noise.stream_rate(cell) })
        };
        noisy.sort_by_key(kind);

        let limit = if fitting.model.is_kernel() { KERNEL_BATCH } else { GROUP_LIMIT };
        let most_alike = noisy.chunk_by(|a, b| kind(a) == kind(b)).map(<[_]>::len).max().unwrap_or(1);
        self.block = if held_out { (limit / most_alike).max(1) } else { 1 };
        let groups = |members: &[PlannedFit], block: usize| {
            let mut groups = Vec::new();
            for alike in members.chunk_by(|a, b| kind(a) == kind(b)) {
                let all: Vec<_> = (0..block)
                    .flat_map(|trial| alike.iter().map(move |&member| PlannedFit { trial, ..member }))
                    .collect();
                groups.extend(all.chunks(all.len().div_ceil(all.len().div_ceil(limit))).map(Arc::from));
            }
            groups
        };
        (self.groups, self.noiseless_groups) = (groups(&noisy, self.block), groups(&noiseless, 1));
        let per_row =
            if fitting.model.is_kernel() { self.n.min(1000) / 10 } else { self.d + usize::from(fitting.intercept) };
        self.trial_work = (self.n * per_row.max(1)) as f64 * noisy.len().max(1) as f64;
    }

    /// The most fits in one group of the solver's.
    pub(super) fn group_size(&self) -> usize {
        self.groups.iter().chain(&self.noiseless_groups).map(|group| group.len()).max().unwrap_or(1).min(GROUP_LIMIT)
    }

    /// `None` for a user's data.
    pub fn risks(&self) -> Option<&Risks> {
        self.source.as_ref().map(|source| self.risks.get_or_init(|| Risks::new(source)))
    }
}
