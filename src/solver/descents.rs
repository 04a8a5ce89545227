//! The round loop: descent for every live fit of a batch, whose places are filled anew as their groups end.

use super::convergence::Precision;
use super::existence::COSTLESS_MARGIN;
use super::fit_state::{FitState, StoppingRules};
use super::{Action, Backend, Group, Problem, Report, StepRequest, Vectors};
use crate::Result;
use crate::objective::{FitObjective, Loss};

/// The group in one place.
struct Occupant<'a> {
    /// Among all the groups that are to be solved.
    number: usize,
    group: &'a Group,
    rules: StoppingRules<'a>,
    live_fits: usize,
}

/// A group whose descents have all ended.
pub struct Ended<'a> {
    pub place: usize,
    pub number: usize,
    pub group: &'a Group,
    pub states: &'a mut [FitState],
    /// `[member][column]`.
    pub weights: &'a mut [f64],
}

pub struct Descents<'a> {
    problem: &'a Problem,
    loss: Loss,
    places: Vec<Option<Occupant<'a>>>,
    /// By slot.
    states: Vec<FitState>,
    weights: Vec<f64>,
    /// For the live fits, by slot.
    requests: Vec<StepRequest>,
    reports: Vec<Report>,
}

impl<'a> Descents<'a> {
    pub fn new(problem: &'a Problem, loss: Loss, places: usize) -> Self {
        let states = vec![FitState::new(loss); places * problem.group_size];
        let (places, (weights, requests, reports)) = ((0..places).map(|_| None).collect(), Default::default());
        Self { problem, loss, places, states, weights, requests, reports }
    }

    /// Loads the next of the numbered groups `waiting` into each free place, and starts their `chosen` fits.
    pub fn admit(
        &mut self,
        backend: &mut dyn Backend,
        waiting: impl Iterator<Item = (usize, &'a Group)>,
        chosen: impl Fn(&FitObjective) -> bool,
    ) -> Result<()> {
        let (problem, state, mut arrivals) = (self.problem, FitState::new(self.loss), Vec::new());
        let (precision, action) =
            (Precision::of(backend, problem), Action::Evaluate { smoothing: state.smoothing as f32 });
        let free = self.places.iter_mut().enumerate().filter(|(_, occupant)| occupant.is_none());
        for ((place, occupant), (number, group)) in free.zip(waiting) {
            let (requests, before) = (StepRequest::for_group(problem, place, group, action), self.requests.len());
            self.requests.extend(requests.zip(&group.fits).filter(|(_, fit)| chosen(fit)).map(|(request, _)| request));
            self.states[place * problem.group_size..][..problem.group_size].fill(state);
            let rules = StoppingRules::new(problem, group, precision);
            *occupant = Some(Occupant { number, group, rules, live_fits: self.requests.len() - before });
            arrivals.push((place, group));
        }
        self.requests.sort_by_key(|request| request.slot);
        backend.place(&arrivals)
    }

    /// Runs rounds until at most `most_live` groups have a live fit.
    pub fn descend(&mut self, backend: &mut dyn Backend, most_live: usize) -> Result<()> {
        let Self { problem, places, states, requests, reports, .. } = self;
        while places.iter().flatten().filter(|occupant| occupant.live_fits > 0).count() > most_live {
            problem.interrupt.check()?;
            backend.round(requests, reports)?;
            let (mut index, mut kept) = (0, 0);
            for (place, occupant) in places.iter_mut().enumerate() {
                let Some(Occupant { group, rules, live_fits, .. }) = occupant else { continue };
                for _ in 0..std::mem::take(live_fits) {
                    let slot = requests[index].slot as usize;
                    let fit = &group.fits[slot - place * problem.group_size];
                    if let Some(next) = states[slot].next(requests[index], &reports[index], fit, rules) {
                        (requests[kept], kept, *live_fits) = (next, kept + 1, *live_fits + 1);
                    }
                    index += 1;
                }
            }
            requests.truncate(kept);
        }
        Ok(())
    }

    /// Frees the places of the groups that have ended. Their data stays on `backend` until others are admitted.
    pub fn take_ended(&mut self, backend: &mut dyn Backend) -> Result<Vec<Ended<'_>>> {
        let (&Problem { group_size, width, .. }, places) = (self.problem, 0..self.places.len());
        backend.read(Vectors::Points, places.clone(), &mut self.weights)?;
        let any_saved = self.problem.certify && self.states.iter().any(FitState::was_saved);
        let saved = if any_saved { backend.vectors(Vectors::Saved, places)? } else { Vec::new() };
        let by_place = self.states.chunks_mut(group_size).zip(self.weights.chunks_mut(group_size * width));
        let mut ended = Vec::new();
        for (place, (occupant, (states, weights))) in self.places.iter_mut().zip(by_place).enumerate() {
            let Some(Occupant { number, group, .. }) = occupant.take_if(|occupant| occupant.live_fits == 0) else {
                continue;
            };
            for (slot, (weights, state)) in (place * group_size..).zip(weights.chunks_mut(width).zip(&*states)) {
                if state.was_saved() {
                    weights.copy_from_slice(&saved[slot * width..][..width]);
                } else if state.result.costless {
                    weights.iter_mut().for_each(|weight| *weight *= COSTLESS_MARGIN / state.least_margin);
                }
            }
            let (states, weights) = (&mut states[..group.fits.len()], &mut weights[..group.fits.len() * width]);
            ended.push(Ended { place, number, group, states, weights });
        }
        Ok(ended)
    }
}
