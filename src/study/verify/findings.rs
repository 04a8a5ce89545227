//! The worst disagreement of each kind, and where it was.

use std::collections::BTreeMap;

use crate::study::design::{Cell, PlannedFit};
use crate::study::{Scenario, Spec};

/// A kind of comparison. docs/verify.md defines each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Check {
    Features,
    Flips,
    CleanLabels,
    Loss,
    Gradient,
    LeastMargin,
    Status,
    HandOvers,
    Objective,
    FinalGradient,
    Weights,
    Risk,
    Error,
    KernelScores,
}

/// Which fit a finding is about.
#[derive(Clone, Debug)]
pub struct Place {
    /// The spec of the fit's one trial and one shape. It keeps all cells, which share their sums on a GPU.
    pub replay: Spec,
    pub cell: Cell,
}

impl Place {
    pub(super) fn new(scenario: &Scenario, first_trial: usize, member: &PlannedFit) -> Self {
        let (shape, first_trial) = (scenario.shape, scenario.design.trial(scenario.index, first_trial + member.trial));
        let replay =
            Spec { n: vec![shape.n], d: vec![shape.d], first_trial, trials: 1, ..scenario.design.spec().clone() };
        Self { replay, cell: shape.cells[member.cell] }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub error: f64,
    pub tolerance: f64,
    pub place: Place,
}

impl Finding {
    pub fn passes(&self) -> bool {
        self.error <= self.tolerance
    }

    fn severity(&self) -> f64 {
        severity(self.error, self.tolerance)
    }
}

fn severity(error: f64, tolerance: f64) -> f64 {
    if error.is_nan() { f64::INFINITY } else { error / tolerance.max(1e-30) }
}

#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub worst: BTreeMap<Check, Finding>,
    pub fits: u64,
    /// Fits that Newton's method finished in float64.
    pub finished_in_float64: u64,
    /// Clean labels that differ because their draw was within rounding of the threshold.
    pub borderline_labels: u64,
}

impl Findings {
    pub fn agree(&self) -> bool {
        self.worst.values().all(Finding::passes)
    }

    /// The finding nearest to its tolerance, or furthest past it.
    pub fn gravest(&self) -> Option<(&Check, &Finding)> {
        self.worst.iter().max_by(|(_, a), (_, b)| a.severity().total_cmp(&b.severity()))
    }

    pub(super) fn note(&mut self, check: Check, error: f64, tolerance: f64, place: impl FnOnce() -> Place) {
        if self.worst.get(&check).is_none_or(|worst| severity(error, tolerance) > worst.severity()) {
            self.worst.insert(check, Finding { error, tolerance, place: place() });
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.fits += other.fits;
        self.finished_in_float64 += other.finished_in_float64;
        self.borderline_labels += other.borderline_labels;
        for (check, Finding { error, tolerance, place }) in other.worst {
            self.note(check, error, tolerance, || place);
        }
    }
}
