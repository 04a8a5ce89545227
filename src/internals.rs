//! What flipfit's own tests and benchmarks need besides the public interface. It may change with any version.

use std::sync::Arc;

use crate::study::Sweep;

pub use crate::backend::cpu::Cpu;
pub use crate::data::Source;
pub use crate::estimate::Fitter;
pub use crate::estimate::kernel_sums::{self, LabelVector};
pub use crate::objective::FitObjective;
pub use crate::options::axis;
pub use crate::runtime::Engine;
pub use crate::solver::backend::{Backend, Report, StepRequest, Vectors};
pub use crate::solver::batch::solve;
pub use crate::solver::problem::{Group, Problem};
pub use crate::statistics::{Ranked, Ties};
pub use crate::study::sweep::Sums;
pub use crate::study::{Design, GroupPlan, Scenario, Shard};
pub use crate::theory::{CleanRisks, NormalMixture, Risks, phase};

pub mod gpu {
    pub use crate::backend::gpu::*;
}

impl Sweep {
    pub fn from_parts(design: Design, engine: Engine) -> Self {
        Self { design: design.into(), engine: engine.into(), data: None }
    }

    pub fn design(&self) -> &Design {
        &self.design
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }
}

#[cfg(feature = "commands")]
impl crate::command::Run {
    pub fn engine(&self) -> Arc<Engine> {
        self.sweep.as_ref().expect("the fits run here").engine.clone()
    }

    pub fn fits(&self) -> u64 {
        self.result.effort().fits
    }
}

impl Scenario<'_> {
    /// The solver's group for a plan of linear fits.
    pub fn group(&self, plan: &GroupPlan) -> Group {
        self.task(plan).as_group().expect("the fits are linear").clone()
    }
}

impl crate::SweepResult {
    pub fn fits_and_rounds(&self) -> (u64, u64) {
        (self.effort().fits, self.effort().rounds)
    }
}
