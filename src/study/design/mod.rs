//! A spec, checked once and laid out as shapes, cells and stages.
//!
//! A *cell* is one row of the results. A *stage* is one shape, or one split of it: trial `t` is number
//! `t / splits` of split `t % splits`.

pub(super) mod checks;
mod shape;
mod shares;

use std::sync::Arc;

use super::{DataSummary, FeatureKind, Kernel, Noise, Spec, Study, threshold};
use crate::Result;
use crate::data::{Features, Source};
use crate::error::require;
use crate::numeric::Interrupt;
use crate::solver::Problem;

pub use shape::{Cell, PlannedFit, Shape};
pub use shares::{Shard, TrialRange};

/// For kernel scorers on synthetic data, which have no exact risks.
const KERNEL_TEST_SIZE: usize = 2000;

#[derive(Clone)]
pub struct Design {
    /// The spec, with its numeric axes sorted, free of repeats, and filled in from the data.
    pub spec: Spec,
    /// One for each (n, d).
    pub shapes: Vec<Shape>,
}

impl Design {
    pub fn new(spec: &Spec) -> Result<Self> {
        let spec = settle(spec.clone())?;
        checks::all(&spec)?;
        let signal = spec.data.is_none().then(|| checks::signal(&spec)).transpose()?;
        let features = match spec.features {
            FeatureKind::Gaussian => Features::Gaussian,
            FeatureKind::Uniform => Features::Uniform,
            FeatureKind::LongServedio => Features::long_servedio(spec.gamma, spec.masses),
        };
        let near_boundary = signal.as_ref().filter(|_| spec.noise == Noise::Boundary);
        let boundary_width =
            near_boundary.map(|signal| spec.boundary_width * signal.root_mean_square(|power| features.moment(power)));

        let (mut shapes, mut risks) = (Vec::new(), Arc::default());
        for &d in &spec.d {
            if features != Features::Gaussian {
                risks = Arc::default();
            }
            for &n in &spec.n {
                let clean_rows = (spec.clean_fraction * n as f64 - 1e-9).ceil() as usize;
                let source = |signal| Source {
                    n,
                    d,
                    features: features.clone(),
                    signal,
                    labels: spec.labels,
                    seed: spec.seed,
                    clean_rows,
                    boundary_width,
                };
                shapes.push(Shape::new(n, d, clean_rows, signal.clone().map(source), Arc::clone(&risks)));
            }
        }
        if spec.study == Study::Threshold {
            threshold::predict(&spec, &mut shapes);
        }
        for shape in &mut shapes {
            let rates = if spec.rho.is_empty() { threshold::grid(&spec, shape) } else { spec.rho.clone() };
            shape.lay_out(&spec, &rates);
        }
        Ok(Self { spec, shapes })
    }

    pub fn splits(&self) -> usize {
        if self.spec.is_held_out() { self.spec.splits } else { 1 }
    }

    pub fn stages(&self) -> usize {
        self.shapes.len() * self.splits()
    }

    /// One for each shape.
    pub fn problems(&self, interrupt: &Interrupt) -> Vec<Problem> {
        self.shapes.iter().map(|shape| shape.problem(&self.spec, interrupt)).collect()
    }

    pub fn shape_of(&self, stage: usize) -> &Shape {
        &self.shapes[stage / self.splits()]
    }

    /// The number in the whole run of a stage's trial.
    pub fn trial(&self, stage: usize, number: usize) -> usize {
        number * self.splits() + stage % self.splits()
    }

    /// Multiplications in one pass of all fits over their data.
    pub fn work(&self) -> f64 {
        self.shapes.iter().map(|shape| shape.trial_work * self.spec.trials as f64).sum()
    }
}

/// How many negatives and positives a split holds out. A class with two rows or more is on both sides.
pub fn held_out(note: &DataSummary, test_fraction: f64) -> [usize; 2] {
    let of_class =
        |rows: usize| if rows < 2 { 0 } else { ((test_fraction * rows as f64).round() as usize).clamp(1, rows - 1) };
    if note.test_rows.is_some() { [0; 2] } else { note.classes.map(of_class) }
}

/// Brings specs that mean the same into the same form.
fn settle(mut spec: Spec) -> Result<Spec> {
    if let Some(note) = &spec.data {
        let held_out: usize = held_out(note, spec.test_fraction).iter().sum();
        let rows = note.classes[0] + note.classes[1];
        require(
            held_out + note.test_rows.unwrap_or(0) > 0,
            "data",
            format!("{rows} rows"),
            "there are too few to hold any out",
        )?;
        spec.d = vec![note.columns];
        if spec.n.is_empty() {
            spec.n = vec![rows - held_out];
        }
        spec.n.iter().try_for_each(|&n| {
            require(n <= rows - held_out, "n", n, format!("the data has {} training rows", rows - held_out))
        })?;
        // With a test set and all rows in use, splits would differ only in which rows are known to be clean.
        if note.test_rows.is_some() && spec.n == [rows] && spec.clean_fraction == 0.0 {
            spec.splits = 1;
        }
    } else if spec.kernel == Kernel::Rbf {
        spec.test_size.get_or_insert(KERNEL_TEST_SIZE);
    }
    for sizes in [&mut spec.n, &mut spec.d] {
        sizes.sort_unstable();
        sizes.dedup();
    }
    for values in [&mut spec.rho, &mut spec.rho_negative, &mut spec.l2] {
        values.sort_by(f64::total_cmp);
        values.dedup();
    }
    spec.loss = without_repeats(&spec.loss);
    spec.estimator = without_repeats(&spec.estimator);
    Ok(spec)
}

fn without_repeats<T: Copy + PartialEq>(values: &[T]) -> Vec<T> {
    values
        .iter()
        .enumerate()
        .filter(|(index, value)| !values[..*index].contains(value))
        .map(|(_, value)| *value)
        .collect()
}
