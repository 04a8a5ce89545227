//! Checks a backend against the float64 reference, on the very data that it holds.

mod compare;
mod findings;
mod similarity;
mod suite;

pub use findings::{Check, Finding, Findings, Place};

use std::ops::Range;
use std::sync::Arc;

use compare::Comparison;

use super::{Design, Scenario, Shard, Sweep, SweepData};
use crate::Result;
use crate::backend::gpu::Gpu;
use crate::estimate::Fitter;
use crate::runtime::{Engine, Hardware, MatrixUnits};

pub struct Verification {
    pub sweeps: Vec<Sweep>,
    /// Whether descent must settle every fit itself. Otherwise the float64 finish would hide a broken step.
    unaided: bool,
}

impl Verification {
    /// The built-in shapes, which reach every kernel, loss and estimator.
    pub fn built_in(hardware: &Hardware) -> Result<Self> {
        let designs = suite::built_in().iter().map(Design::new).collect::<Result<_>>()?;
        Self::new(designs, None, hardware, f64::INFINITY).map(|all| Self { unaided: true, ..all })
    }

    /// `data` has been checked, and `design` was made for it.
    pub fn of(design: Design, data: Option<SweepData>, hardware: &Hardware) -> Result<Self> {
        let work = design.work();
        Self::new(vec![design], data, hardware, work)
    }

    /// Runs each design on each card in turn, and again on its matrix units if they take it and are not ruled out.
    fn new(designs: Vec<Design>, data: Option<SweepData>, hardware: &Hardware, work: f64) -> Result<Self> {
        let (designs, data) = (Vec::from_iter(designs.into_iter().map(Arc::new)), data.map(Arc::new));
        let problems = |design: &Arc<Design>| design.problems(&hardware.interrupt);
        let (all, mut sweeps) = (Vec::from_iter(designs.iter().flat_map(problems)), Vec::new());
        let with = |matrix_units| Hardware { matrix_units, ..hardware.clone() };
        let portable = Engine::open(&with(MatrixUnits::Never), &all, work)?;
        let (gpus, mut engines) = (portable.gpus(), portable.one_for_each_card());
        for Gpu { adapter, .. } in gpus.iter().map(Arc::as_ref) {
            if hardware.matrix_units != MatrixUnits::Never && adapter.units.is_some_and(|units| units.take_any(&all)) {
                let on_units = with(MatrixUnits::Always);
                engines.push(Engine::on_adapters(&on_units, std::slice::from_ref(adapter), &all, work)?);
            }
        }
        for mut engine in engines {
            engine.checks_cards = false;
            let (units, engine) = (engine.gpus().first().and_then(|gpu| gpu.units), Arc::new(engine));
            let taken = designs.iter().filter(|design| units.is_none_or(|units| units.take_any(&problems(design))));
            sweeps.extend(taken.map(|design| Sweep {
                design: design.clone(),
                engine: engine.clone(),
                data: data.clone(),
            }));
        }
        Ok(Self { sweeps, unaided: false })
    }

    /// The backends that are checked, in words.
    pub fn describe(&self) -> String {
        let engines = self.sweeps.chunk_by(|a, b| Arc::ptr_eq(&a.engine, &b.engine)).map(|sweeps| &sweeps[0].engine);
        let cards = engines.filter(|engine| engine.gpus().iter().any(|gpu| gpu.units.is_none())).count();
        let last = self.sweeps[self.sweeps.len() - 1].engine.describe();
        if cards > 1 { format!("each of {cards} cards, the last {last},") } else { last }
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
            sweep.for_each_piece(&sweep.design.ranges(Shard::WHOLE), false, compare, |piece| {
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
