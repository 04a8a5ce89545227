//! Checks a backend against the float64 reference, on the very data that it holds.

mod compare;
mod findings;
mod probes;
mod similarity;
mod suite;

pub use findings::{Check, Finding, Findings, Place};

use compare::Comparison;

use super::{Design, Kernel, ShapeSplit, Shard, Spec, Sweep};
use crate::Result;
use crate::runtime::{Engine, Hardware};
use crate::solver::Backend;

pub struct Verification {
    pub sweeps: Vec<Sweep>,
    /// Whether descent must settle every fit itself. Otherwise the float64 finish would hide a broken step.
    unaided: bool,
}

impl Verification {
    /// The built-in shapes, which reach every kernel, loss and estimator.
    pub fn built_in(hardware: &Hardware) -> Result<Self> {
        let engine = Engine::open(hardware, &[], f64::INFINITY)?;
        let sweep = |spec: Spec| Ok(Sweep { design: Design::new(&spec)?.into(), engine: engine.share(), data: None });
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
        let gpu = engine.gpu().expect("matrix units are a GPU's");
        let taken = self.sweeps.iter().filter(|sweep| problems(sweep).iter().any(|it| gpu.layout(it).blocks.is_some()));
        let twins: Vec<_> =
            taken.map(|sweep| Sweep { design: sweep.design.clone(), engine: engine.share(), data: None }).collect();
        self.sweeps.extend(twins);
        Ok(self)
    }

    /// `progress` hears the share of the sweeps that is done.
    pub fn run(&self, progress: &mut dyn FnMut(f64)) -> Result<Findings> {
        let mut findings = Findings::default();
        for (index, sweep) in self.sweeps.iter().enumerate() {
            let compare = |stage: &ShapeSplit, backend: Option<&mut dyn Backend>, trials: std::ops::Range<usize>| {
                let work = stage.shape.trial_work * trials.len() as f64;
                let findings = match backend {
                    Some(backend) if stage.design.spec.kernel == Kernel::Linear => {
                        Comparison { stage, unaided: self.unaided }.run(backend, trials)
                    }
                    _ => similarity::compare(stage, &sweep.engine, trials),
                };
                findings.map(|findings| (findings, work))
            };
            let mut done = 0.0;
            sweep.for_each_piece(&sweep.design.shares(Shard::WHOLE), compare, |piece| {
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
