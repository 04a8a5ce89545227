//! The Monte Carlo sweep: fit every cell in every trial, and score each fit on clean labels.

mod population;
mod rows;
mod schedule;
mod sums;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Design, Scenario, ScoredFit, Shard, Spec, SweepData, TrialRange};
use crate::Result;
use crate::estimate::Fitter;
use crate::options::named;
use crate::runtime::{Engine, Hardware, MatrixUnits};

pub use rows::{PairedDifference, SweepRow};
pub use sums::{Sums, SweepResult};

/// A sweep or a threshold study that has been checked, and has its backend open.
pub struct Sweep {
    pub(crate) design: Arc<Design>,
    pub(crate) engine: Arc<Engine>,
    pub(crate) data: Option<Arc<SweepData>>,
}

named!(
    "snake_case",
    /// What to keep of each fit, besides its part in the means.
    pub enum Keep {
        Fits,
        Weights,
    }
);

/// The results of some trials of one scenario.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartialResult {
    pub range: TrialRange,
    pub sums: Sums,
    /// `[trial][cell]`, if they are kept.
    #[serde(skip)]
    pub fits: Vec<ScoredFit>,
}

impl Sweep {
    /// A study on synthetic data. All bad input is refused here.
    pub fn new(spec: &Spec, hardware: &Hardware) -> Result<Self> {
        Self::open(Design::new(&Spec { data: None, ..spec.clone() })?, None, hardware)
    }

    /// A sweep on a user's data. `spec` usually starts from `Spec::for_data`.
    pub fn with_data(spec: &Spec, data: SweepData, hardware: &Hardware) -> Result<Self> {
        let data = data.checked()?;
        Self::open(Design::new(&Spec { data: Some(data.summary()), ..spec.clone() })?, Some(data), hardware)
    }

    /// `data` has been checked, and `design` was made for it.
    pub(crate) fn open(design: Design, data: Option<SweepData>, hardware: &Hardware) -> Result<Self> {
        let (problems, work) = (design.problems(&hardware.interrupt), design.work());
        let engine = Engine::open(hardware, &problems, work)?;
        if hardware.matrix_units == MatrixUnits::Always && engine.gpus().iter().all(|gpu| gpu.units.is_none()) {
            engine.notes.add("matrix units are not used: this backend has none that take this sweep".into());
        }
        Ok(Self { engine: Arc::new(engine), design: Arc::new(design), data: data.map(Arc::new) })
    }

    /// Runs every trial. `progress` is told the share of the work that is done.
    pub fn run(&self, progress: &mut dyn FnMut(f64)) -> Result<SweepResult> {
        let mut result = SweepResult::new(&self.design);
        self.run_ranges(&self.design.ranges(Shard::WHOLE), None, progress, &mut |part| {
            result.add(&part.range, &part.sums);
            Ok(())
        })?;
        Ok(result)
    }

    /// Hands `take` the results of `ranges`, in order and in parts. If a GPU fails, it goes on from there as
    /// `Engine::recovering` says.
    pub(crate) fn run_ranges(
        &self,
        ranges: &[TrialRange],
        keep: Option<Keep>,
        progress: &mut dyn FnMut(f64),
        take: &mut dyn FnMut(PartialResult) -> Result<()>,
    ) -> Result<()> {
        let solve = |scenario: &Scenario, fitter: &mut Fitter, trials: Range<usize>| {
            let fits = scenario.solve(fitter, trials.clone(), keep == Some(Keep::Weights))?;
            Ok(PartialResult {
                range: TrialRange { scenario: scenario.index, trials },
                sums: Sums::of(scenario.shape, &fits),
                fits: if keep.is_some() { fits } else { Vec::new() },
            })
        };
        let (total, mut done, mut left) = (self.design.work_of(ranges), 0.0, VecDeque::from(ranges.to_vec()));
        self.engine.recovering(|| {
            self.for_each_piece(&Vec::from(left.clone()), keep.is_some(), solve, |part| {
                if let Some(part) = part {
                    done += self.design.work_of(std::slice::from_ref(&part.range));
                    left[0].trials.start = part.range.trials.end;
                    left.pop_front_if(|range| range.trials.is_empty());
                    take(part)?;
                }
                progress(done / total);
                Ok(())
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;
    use crate::{Labels, Loss};

    #[test]
    fn a_loss_of_unknown_properties_gets_the_same_risks_and_no_false_claims() {
        let rows = |spec: Spec| {
            let spec =
                Spec { loss: vec![Loss::Logistic, Loss::Unclaimed], n: vec![200], d: vec![3], trials: 10, ..spec };
            Sweep::new(&spec, &Hardware::default()).unwrap().run(&mut drop).unwrap().rows()
        };
        let noisy = rows(Spec { rho: vec![0.1], intercept: true, ..Spec::default() });
        assert_eq!([noisy[0].converged, noisy[1].converged], [10; 2]);
        assert_abs_diff_eq!(noisy[0].risk.unwrap(), noisy[1].risk.unwrap(), epsilon = 1e-4);
        assert_abs_diff_eq!(noisy[0].population_risk.unwrap(), noisy[1].population_risk.unwrap(), epsilon = 1e-5);

        let separable = rows(Spec { signal: "x1".into(), labels: Labels::Sign, rho: vec![0.0], ..Spec::default() });
        assert_eq!([separable[0].separable, separable[1].unfinished], [10; 2]);
        assert_eq!((separable[1].risk, separable[1].population_norm), (None, None));
    }
}
