//! Training rows, and the fits that share them.

use std::sync::Arc;

use faer::Mat;

use super::kernel::TrainingPoints;
use super::{Fitting, KernelTask, Model};
use crate::data::Table;
use crate::data::features::fill_normal;
use crate::data::stream::{Address, Purpose};
use crate::objective::FitObjective;
use crate::solver::{Group, GroupData};

/// What a training set must be ready for.
#[derive(Clone, Copy, Default)]
pub struct Preparation {
    /// Some fit has a penalty.
    pub penalised: bool,
    /// The table is padded to this width, so that tables of different rank can share a batch.
    pub least_width: usize,
}

/// Rows in the form that their model is fitted in. It is cheap to clone.
#[derive(Clone)]
pub struct TrainingSet {
    /// With a mean of one.
    pub weights: Option<Arc<[f64]>>,
    basis: Basis,
}

#[derive(Clone)]
enum Basis {
    Whitened(Arc<Table>),
    Points(Arc<TrainingPoints>),
}

impl TrainingSet {
    pub fn new(rows: Mat<f64>, weights: Option<Arc<[f64]>>, fitting: &Fitting, preparation: Preparation) -> Self {
        let Preparation { penalised, least_width } = preparation;
        let basis = match fitting.model {
            Model::Linear { .. } => {
                Basis::Whitened(Table::new(rows, weights.as_deref(), fitting.intercept, penalised, least_width).into())
            }
            Model::Kernel { bandwidth } => {
                Basis::Points(TrainingPoints::new(rows, weights.as_deref(), fitting.intercept, bandwidth).into())
            }
        };
        Self { weights, basis }
    }

    /// `None` for a kernel model.
    pub fn table(&self) -> Option<&Table> {
        if let Basis::Whitened(table) = &self.basis { Some(table) } else { None }
    }

    /// A task on these rows that has no fits yet.
    pub fn task(&self) -> Task {
        match &self.basis {
            Basis::Points(points) => Task::Kernel(KernelTask::new(points.clone())),
            Basis::Whitened(table) => Task::Linear(Group {
                data: GroupData::Given { table: table.clone(), labels: vec![0; table.rows] },
                fits: Vec::new(),
                row_weights: self.weights.clone(),
                starts: None,
            }),
        }
    }
}

/// Fits of one loss that share their rows, and differ in their labels, objectives or starting points.
pub enum Task {
    /// At most `GROUP_LIMIT` fits.
    Linear(Group),
    Kernel(KernelTask),
}

impl Task {
    /// For rows and labels that the backend draws.
    pub fn drawn(address: Address, fits: Vec<FitObjective>, row_weights: Option<Arc<[f64]>>) -> Self {
        Self::Linear(Group { data: GroupData::Drawn(address), fits, row_weights, starts: None })
    }

    /// Adds a fit to a training set's task. `labels` says which rows it sees as positive.
    pub fn push(&mut self, fit: FitObjective, labels: impl Iterator<Item = bool>) {
        match self {
            Self::Kernel(task) => task.push(fit, labels.collect()),
            Self::Linear(Group { data: GroupData::Given { labels: bits, .. }, fits, .. }) => {
                let member = fits.len();
                bits.iter_mut().zip(labels).for_each(|(bits, label)| *bits |= u32::from(label) << member);
                fits.push(fit);
            }
            Self::Linear(_) => unreachable!("drawn rows bring their own labels"),
        }
    }

    /// The labels that one fit of a training set's task sees.
    pub fn labels(&self, member: usize) -> Vec<bool> {
        match self {
            Self::Kernel(task) => task.labels[member].labels.clone(),
            Self::Linear(Group { data: GroupData::Given { labels, .. }, .. }) => {
                labels.iter().map(|bits| (bits >> member) & 1 == 1).collect()
            }
            Self::Linear(_) => unreachable!("drawn labels stay on the backend"),
        }
    }

    /// Gives each linear fit the starting point of its number. Number 0 is zero. The others are normal, from the stream
    /// at `address`, with scores whose standard deviation is about two on white features.
    pub fn start_at_random(&mut self, address: Address, numbers: impl Iterator<Item = usize> + Clone, width: usize) {
        let point = |number: usize| {
            let mut normals = vec![0.0; width];
            if number > 0 {
                fill_normal(&mut address.open(Purpose::Starts, (number * width.div_ceil(16)) as u64), &mut normals);
            }
            normals.into_iter().map(move |normal| 2.0 * f64::from(normal) / (width as f64).sqrt())
        };
        if let Self::Linear(group) = self {
            group.starts = numbers.clone().any(|number| number > 0).then(|| numbers.flat_map(point).collect());
        }
    }

    /// Starts each linear fit to a training set at one of `points`: weights on the caller's columns, then an intercept.
    pub fn start_at<'a>(&mut self, points: impl Iterator<Item = &'a [f64]>) {
        if let Self::Linear(Group { data: GroupData::Given { table, .. }, starts, .. }) = self {
            *starts = Some(points.flat_map(|point| table.whitened_weights(point)).collect());
        }
    }

    pub fn as_group(&self) -> Option<&Group> {
        if let Self::Linear(group) = self { Some(group) } else { None }
    }

    pub fn as_kernel(&self) -> Option<&KernelTask> {
        if let Self::Kernel(task) = self { Some(task) } else { None }
    }
}
