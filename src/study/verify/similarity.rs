//! Compares a backend's kernel sums with the reference's, on a split's own rows and labels.

use std::ops::Range;

use super::{Check, Findings, Place};
use crate::Result;
use crate::estimate::kernel_sums::{self, LabelVector};
use crate::runtime::{BackendChoice, Engine, Hardware};
use crate::study::ShapeSplit;

const TOLERANCE: f64 = 1e-4;

pub fn compare(stage: &ShapeSplit, engine: &Engine, trials: Range<usize>) -> Result<Findings> {
    let reference = Engine::open(
        &Hardware { backend: BackendChoice::Reference, interrupt: engine.interrupt.clone(), ..Hardware::default() },
        &[],
        0.0,
    )?;
    let (split, mut findings) = (stage.split.as_ref().expect("kernel scorers are held out"), Findings::default());
    for (first_trial, members) in stage.all_members(trials) {
        let (masses, votes) = stage.votes(split, first_trial, &members);
        let sizes: Vec<_> =
            votes.iter().map(|vote| LabelVector { by_class: vote.by_class.map(f64::abs), ..vote.clone() }).collect();
        let (train, test, bandwidth) = (split.train.as_ref(), split.test.as_ref(), stage.bandwidth(split));
        let sums = |engine, votes| kernel_sums::sums(engine, train, &masses, votes, test, bandwidth);
        let (found, expected, scales) = (sums(engine, &votes)?, sums(&reference, &votes)?, sums(&reference, &sizes)?);
        for (index, member) in members.iter().enumerate() {
            let errors = (0..found.nrows()).map(|row| {
                (found[(row, index)] - expected[(row, index)]) / scales[(row, index)].max(f64::MIN_POSITIVE)
            });
            findings.fits += 1;
            findings.note(Check::KernelScores, super::compare::largest(errors), TOLERANCE, || {
                Place::new(stage, first_trial, member)
            });
        }
    }
    Ok(findings)
}
