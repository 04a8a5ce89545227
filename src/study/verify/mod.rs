//! Checks a backend against the float64 reference, on the very data that it holds.

mod compare;
mod findings;
mod probes;
mod similarity;
mod suite;

pub use findings::{Check, Finding, Findings, Place};

use std::ops::Range;
use std::sync::Arc;

use compare::Comparison;

use super::{Design, Scenario, Shard, Spec, Sweep};
use crate::Result;
use crate::estimate::Fitter;
use crate::runtime::{Engine, Hardware};

pub struct Verification {
    pub sweeps: Vec<Sweep>,
    /// Whether descent must settle every fit itself. Otherwise the float64 finish would hide a broken step.
    unaided: bool,
}

impl Verification {
    /// The built-in shapes, which reach every kernel, loss and estimator.
    pub fn built_in(hardware: &Hardware) -> Result<Self> {
        let engine = Arc::new(Engine::open(hardware, &[], f64::INFINITY)?);
        let sweep =
            |spec: Spec| Ok(Sweep { design: Design::new(&spec)?.into(), engine: Arc::clone(&engine), data: None });
        Ok(Self { sweeps: suite::built_in().into_iter().map(sweep).collect::<Result<_>>()?, unaided: true })
    }

    pub fn of(sweep: Sweep) -> Self {
        Self { sweeps: vec![sweep], unaided: false }
    }

    /// Adds the sweeps that the GPU's matrix units take, to be run on those too.
    pub fn with_matrix_units(mut self) -> Result<Self> {
        let first = &self.sweeps[0].engine;
        let problems = |sweep: &Sweep| sweep.design.problems(&first.interrupt);
        let Some(engine) = first.on_matrix_units(&self.sweeps.iter().flat_map(problems).collect::<Vec<_>>())? else {
            return Ok(self);
        };
        let (gpu, engine) = (engine.gpu().expect("matrix units are a GPU's"), Arc::new(engine));
        let taken = self.sweeps.iter().filter(|sweep| problems(sweep).iter().any(|it| gpu.layout(it).blocks.is_some()));
        let twins: Vec<_> = taken
            .map(|sweep| Sweep { design: sweep.design.clone(), engine: Arc::clone(&engine), data: None })
            .collect();
        self.sweeps.extend(twins);
        Ok(self)
    }

    /// `progress` is told the share of the sweeps that is done.
    pub fn run(&self, progress: &mut dyn FnMut(f64)) -> Result<Findings> {
        let mut findings = Findings::default();
        for (index, sweep) in self.sweeps.iter().enumerate() {
            let compare = |scenario: &Scenario, fitter: &mut Fitter, trials: Range<usize>| {
                let work = scenario.shape.trial_work * trials.len() as f64;
                let findings = match fitter.backend.as_deref_mut() {
                    Some(backend) => Comparison { scenario, unaided: self.unaided }.run(backend, trials),
                    None => similarity::compare(scenario, &sweep.engine, trials),
                };
                findings.map(|findings| (findings, work))
            };
            let mut done = 0.0;
            sweep.for_each_piece(&sweep.design.ranges(Shard::WHOLE), compare, |piece| {
                if let Some((found, work)) = piece {
                    findings.merge(found);
                    done += work / sweep.design.work();
                }
                progress((index as f64 + done) / self.sweeps.len() as f64);
                Ok(())
            })?;
        }
        Ok(findings)
    }
}
