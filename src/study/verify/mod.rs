//! Checks a backend against the float64 reference, on the very data that it drew.

mod compare;
mod findings;
mod probes;
mod suite;

pub use findings::{Check, Finding, Findings, Place};
pub use suite::built_in;

use super::{Design, Engine, Hardware, Spec};
use crate::Result;
use crate::solver::{Backend, Group};
use crate::theory::Risks;
use compare::Comparison;

pub struct Verification {
    pub designs: Vec<Design>,
    pub engine: Engine,
    /// Whether descent must settle every fit itself. Otherwise the float64 finish would hide a broken step.
    unaided: bool,
}

impl Verification {
    /// Without `spec` it takes the built-in shapes, which reach every kernel.
    pub fn new(spec: Option<&Spec>, hardware: &Hardware) -> Result<Self> {
        let designs = spec
            .map_or_else(built_in, |spec| vec![spec.clone()])
            .iter()
            .map(Design::new)
            .collect::<Result<Vec<_>>>()?;
        let problems: Vec<_> = designs.iter().flat_map(|design| design.problems.clone()).collect();
        let engine = Engine::open(hardware, &problems, f64::INFINITY)?;
        engine.reference().holding(&problems)?;
        Ok(Self { designs, engine, unaided: spec.is_none() })
    }

    pub fn on(designs: Vec<Design>, engine: Engine) -> Self {
        Self { designs, engine, unaided: false }
    }

    /// `progress` hears the share of the work that is done.
    pub fn run(&self, progress: &mut dyn FnMut(f64)) -> Result<Findings> {
        let (mut findings, mut done) = (Findings::default(), 0.0);
        let total: f64 = self.designs.iter().map(Design::work).sum();
        for design in &self.designs {
            let risks = Risks::new(&design.problems[0].source);
            for problem in &design.problems {
                let comparison = Comparison { design, problem, risks: &risks, unaided: self.unaided };
                let compare = |backend: &mut dyn Backend, groups: &[Group], all: &mut Vec<Findings>| {
                    comparison.run(backend, groups).map(|findings| all.push(findings))
                };
                self.engine.for_each_batch(design, problem, compare, |trials, batches| {
                    batches.into_iter().for_each(|batch| findings.merge(batch));
                    done += design.trial_work(problem) * trials.len() as f64;
                    progress(done / total);
                    Ok(())
                })?;
            }
        }
        Ok(findings)
    }
}
