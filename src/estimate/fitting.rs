//! The choices that all fits of a job have in common, once they have been checked.

use crate::backend::cpu::Cpu;
use crate::numeric::Interrupt;
use crate::objective::{ClassWeights, Loss};
use crate::options::named;
use crate::solver::{Matrices, Problem, SolverSettings};

named!(
    "snake_case",
    /// The space of scorers.
    pub enum Kernel {
        /// Linear in the features.
        Linear,
        /// Sums of Gaussian kernels, for the unhinged loss.
        Rbf,
    }
);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Model {
    /// An objective that is not convex gets the best of this many starting points.
    Linear { starts: usize },
    /// Without a bandwidth, the training rows set one.
    Kernel { bandwidth: Option<f64> },
}

impl Model {
    pub fn is_kernel(self) -> bool {
        matches!(self, Self::Kernel { .. })
    }

    /// How many starting points a fit of `loss` may have. A closed form needs one.
    pub fn starts(self, loss: Loss) -> usize {
        match self {
            Self::Linear { starts } if !loss.is_linear() => starts,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fitting {
    pub model: Model,
    pub intercept: bool,
    pub class_weights: ClassWeights,
    pub solver: SolverSettings,
    pub seed: u64,
}

impl Fitting {
    /// For single fits to one table of `rows` by `d`. Callers change what is otherwise.
    pub fn problem(
        &self,
        rows: usize,
        d: usize,
        has_row_weights: bool,
        two_sided: bool,
        interrupt: &Interrupt,
    ) -> Problem {
        Problem {
            matrices: Matrices::Shared,
            rows,
            width: d + usize::from(self.intercept),
            intercept: self.intercept,
            has_row_weights,
            weighted: two_sided || has_row_weights || self.class_weights != ClassWeights::EQUAL,
            two_sided,
            certify: false,
            exact: false,
            reference: Cpu::<f64>::boxed,
            group_size: 1,
            settings: self.solver,
            interrupt: interrupt.clone(),
        }
    }
}
