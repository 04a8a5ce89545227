//! The checks that every job on a GPU makes of itself, against the float64 reference. `verify` makes the same
//! comparisons, on every fit.

mod errors;
mod probes;

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::backend::cpu::Cpu;
use crate::objective::{FitObjective, Loss};
use crate::solver::{Action, Backend, Group, Problem, Report, StepRequest, Vectors};
use crate::{Error, Result};

pub use errors::{EvaluationErrors, LabelErrors, largest};
pub use probes::{Probe, Reading};

/// The time between checks, in units of what the last one cost.
const SPACING: u32 = 100;
/// What a check costs besides its work on the host: a few round trips to the device.
const DEVICE_TIME: Duration = Duration::from_millis(1);
/// The finished fits that a check evaluates again.
const FINISHED_FITS: usize = 4;
/// An evaluation may be off by this times 2 + |w|, since the rounding of a score grows with w.
const TOLERANCE: f64 = 1e-5;
/// The square of a larger weight, objective or gradient may overflow in float32.
const LARGEST: f64 = 1e15;

/// A backend that is checked when it first meets a loss, now and then between losses, and whenever its worker asks.
pub struct Checked {
    backend: Box<dyn Backend>,
    problem: Problem,
    /// For each loss that it has met: when the next check is due.
    due: HashMap<Loss, Instant>,
    /// `None` if nothing has been loaded since the last check.
    watched: Option<Watched>,
    loads: usize,
}

/// The group that the next check is made on.
struct Watched {
    place: usize,
    group: Group,
    /// For each fit: the action that evaluates it as it was last evaluated, and the report on that.
    latest: Vec<Option<(Action, Report)>>,
}

impl Watched {
    fn new(&(place, group): &(usize, &Group)) -> Self {
        Self { place, group: group.clone(), latest: vec![None; group.fits.len()] }
    }

    fn loss(&self) -> Loss {
        self.group.fits[0].loss
    }
}

impl Checked {
    pub fn new(backend: Box<dyn Backend>, problem: &Problem) -> Self {
        Self { backend, problem: problem.clone(), due: HashMap::new(), watched: None, loads: 0 }
    }

    pub fn is_due(&self) -> bool {
        self.watched.as_ref().is_none_or(|watched| self.due[&watched.loss()] <= Instant::now())
    }

    /// Draws one loaded group again on the host, and compares its labels, the last reports on a few of its fits, and its
    /// gradients at random weights. The group's points are lost, so no fit of it may be live.
    pub fn check(&mut self) -> Result<()> {
        let Some(Watched { place, group, latest }) = self.watched.take() else { return Ok(()) };
        let (backend, problem, places) = (&mut *self.backend, &self.problem, place..place + 1);
        let groups = std::slice::from_ref(&group);
        let (labels, flips) = (backend.labels(places.clone())?, backend.flips(places.clone())?);
        let finished = latest.iter().enumerate().filter_map(|(member, latest)| Some((member, (*latest)?)));
        let finished = Vec::from_iter(finished.step_by(latest.len().div_ceil(FINISHED_FITS)));
        let points = if finished.is_empty() { Vec::new() } else { backend.vectors(Vectors::Points, places)? };
        let probed = Probe::Random.read(backend, problem, place, groups)?;

        let (started, mut reference) = (Instant::now(), Cpu::<f64>::new(problem));
        reference.load(groups)?;
        let errors = LabelErrors::new(problem, &group, &labels, &flips, &mut reference)?;
        if errors.flips + errors.clean_labels > 0 {
            return Err(disagreement("its labels differ from the CPU's"));
        }
        if errors.borderline > 0 {
            reference.impose_labels(Some(labels));
            reference.load(groups)?;
        }
        let again =
            |&(member, (action, _)): &(usize, (Action, _))| StepRequest { slot: member as u32, action, moves: 0 };
        let mut truths = Vec::new();
        if !finished.is_empty() {
            reference.set_points(0, &points)?;
            reference.round(&Vec::from_iter(finished.iter().map(again)), &mut truths)?;
        }
        for (&(member, (_, report)), truth) in finished.iter().zip(truths) {
            compare(problem, &group.fits[member], (report, &[]), (truth, &[]))?;
        }
        let expected = Probe::Random.read(&mut reference, problem, 0, groups)?;
        for (member, fit) in group.fits.iter().enumerate() {
            compare(problem, fit, probed.at(member), expected.at(member))?;
        }
        let spacing = SPACING * self.due.len() as u32 * (started.elapsed() + DEVICE_TIME);
        self.due.insert(group.fits[0].loss, Instant::now() + spacing);
        Ok(())
    }
}

/// Fails unless an evaluation agrees with the reference's. A finished fit's comes without its gradient's entries.
fn compare(problem: &Problem, fit: &FitObjective, found: (Report, &[f64]), expected: (Report, &[f64])) -> Result<()> {
    let (norm, is_finished) = (expected.0.weight_norm, found.1.is_empty());
    if ![norm, expected.0.objective, expected.0.gradient_norm].iter().all(|size| size.abs() < LARGEST) {
        return Ok(());
    }
    // Whitened and drawn columns are of about unit size.
    let EvaluationErrors { loss, gradient, least_margin } = EvaluationErrors::new(problem, fit, 1.0, found, expected);
    let errors = [
        ("loss", loss),
        // At the end a kink is so narrow that rounding decides the slope of the rows on it.
        ("gradient", if is_finished && fit.loss.has_kink() { 0.0 } else { gradient }),
        // A table's rows can be of any size, and its separable fits are all finished in float64.
        ("least margin", if problem.source().is_some() { least_margin } else { 0.0 }),
    ];
    let tolerance = TOLERANCE * (2.0 + norm) * fit.loss.properties().typical_curvature.max(1.0);
    errors.into_iter().find(|(_, error)| error.is_nan() || *error > tolerance).map_or(Ok(()), |(name, error)| {
        Err(disagreement(format!("its {name} under the {} loss is off by {error:.1e}", fit.loss)))
    })
}

/// The error of a GPU whose results differ from the host's in this way.
pub fn disagreement(how: impl std::fmt::Display) -> Error {
    Error::device(format!("{how} in a check against float64"))
}

impl Backend for Checked {
    fn capacity(&self) -> usize {
        self.backend.capacity()
    }

    fn epsilon(&self) -> f64 {
        self.backend.epsilon()
    }

    fn gradient_floor(&self) -> f64 {
        self.backend.gradient_floor()
    }

    fn place(&mut self, groups: &[(usize, &Group)]) -> Result<()> {
        let (last, loss) = (&groups[groups.len() - 1..], groups[0].1.fits[0].loss);
        // Each loss has kernels of its own, and the fits of the one before have all ended.
        if self.watched.as_ref().is_some_and(|watched| watched.loss() != loss) && self.is_due() {
            self.check()?;
        }
        self.backend.place(groups)?;
        // Kernels that are wrong are found before their fits flood the float64 finish.
        if !self.due.contains_key(&loss) {
            self.watched = Some(Watched::new(&last[0]));
            self.check()?;
            self.backend.place(last)?;
            // Its first finished fits are checked too.
            self.due.insert(loss, Instant::now());
        }
        // A prime stride brings the checks round to all places.
        self.loads += 1;
        self.watched = Some(Watched::new(&groups[self.loads * 7919 % groups.len()]));
        Ok(())
    }

    fn round(&mut self, requests: &[StepRequest], reports: &mut Vec<Report>) -> Result<()> {
        self.backend.round(requests, reports)?;
        let Some(Watched { place, latest, .. }) = &mut self.watched else { return Ok(()) };
        let first_slot = *place * self.problem.group_size;
        let first = requests.partition_point(|request| (request.slot as usize) < first_slot);
        for (request, report) in requests[first..].iter().zip(&reports[first..]) {
            let Some(latest) = latest.get_mut(request.slot as usize - first_slot) else { break };
            let action = match (request.action, *latest) {
                (Action::RestoreAndTilt { tilt }, _) => Action::SaveAndTilt { tilt },
                (_, Some((earlier, _))) if request.step().is_some() => earlier,
                (action, _) => action,
            };
            *latest = Some((action, *report));
        }
        Ok(())
    }

    fn read(&mut self, vectors: Vectors, places: Range<usize>, values: &mut Vec<f64>) -> Result<()> {
        self.backend.read(vectors, places, values)
    }

    fn set_points(&mut self, first_place: usize, points: &[f64]) -> Result<()> {
        self.watched.iter_mut().for_each(|watched| watched.latest.fill(None));
        self.backend.set_points(first_place, points)
    }

    fn features(&mut self, place: usize) -> Result<Vec<f32>> {
        self.backend.features(place)
    }

    fn labels(&mut self, places: Range<usize>) -> Result<Vec<u32>> {
        self.backend.labels(places)
    }

    fn flips(&mut self, places: Range<usize>) -> Result<Vec<u32>> {
        self.backend.flips(places)
    }
}
