//! Compares a backend's kernel sums with the reference's, on a split's own rows and labels.

use std::ops::Range;

use super::{Check, Findings, Place};
use crate::Result;
use crate::estimate::Task;
use crate::estimate::kernel_sums::LabelVector;
use crate::runtime::check::largest;
use crate::runtime::{BackendChoice, Engine, Hardware};
use crate::study::Scenario;

const TOLERANCE: f64 = 1e-4;

pub fn compare(scenario: &Scenario, engine: &Engine, trials: Range<usize>) -> Result<Findings> {
    let reference = Engine::open(
        &Hardware { backend: BackendChoice::Reference, interrupt: engine.interrupt.clone(), ..Hardware::default() },
        &[],
        0.0,
    )?;
    let (split, mut findings) = (scenario.split.as_ref().expect("kernel scorers are held out"), Findings::default());
    for plan in scenario.plans(trials) {
        let Task::Kernel(task) = scenario.task(&plan) else { unreachable!("the model has a kernel") };
        let sizes: Vec<_> = task
            .labels
            .iter()
            .map(|vector| LabelVector { by_class: vector.by_class.map(f64::abs), ..vector.clone() })
            .collect();
        let sums = |engine, labels| task.sums(engine, labels, &split.test);
        let (found, expected, scales) =
            (sums(engine, &task.labels)?, sums(&reference, &task.labels)?, sums(&reference, &sizes)?);
        for (index, member) in plan.members.iter().enumerate() {
            let errors = (0..found.nrows()).map(|row| {
                (found[(row, index)] - expected[(row, index)]) / scales[(row, index)].max(f64::MIN_POSITIVE)
            });
            findings.fits += 1;
            findings.note(Check::KernelScores, largest(errors), TOLERANCE, || {
                Place::new(scenario, plan.first_trial, member)
            });
        }
    }
    Ok(findings)
}
