//! When Newton's method stops.

/// A fall in the objective that is this share of its terms' sizes is rounding, in float64.
pub const OBJECTIVE_ROUNDING: f64 = 1e-13;
/// The least curvature must exceed the gradient's rounding this many times for Newton's step to mean anything.
const TRUST: f64 = 1e4;
/// Steps that the weights may take once the objective no longer falls. In a flat tail each moves a margin by about one.
const IDLE_STEPS: usize = 30;
/// The relative error allowed in an objective with a kink, in units of `tol`.
const KINK_ERROR: f64 = 20.0;
/// The least duality gap that is asked for. A narrower kink would be too sharp for float64 to find the rows on it.
pub const LEAST_GAP: f64 = 5e-10;

/// At the minimum of a rounded objective, the exact one is within the gap of its own.
pub fn is_gap_closed(gap: f64, objective: f64, tol: f64) -> bool {
    gap <= (KINK_ERROR * tol * objective.abs()).max(LEAST_GAP)
}

/// What one step of Newton's method says of its starting point.
#[derive(Clone, Copy)]
pub struct NewtonStep {
    /// The most that the full step moves any margin.
    pub largest_shift: f64,
    /// The fall in the objective that its slope promises.
    pub decrement: f64,
    /// The sums of the sizes of the objective's terms, and of their slopes times the root of the width.
    pub objective_size: f64,
    pub gradient_size: f64,
    /// An estimate of the Hessian's least eigenvalue, or zero unless it is positive definite.
    pub least_curvature: f64,
    /// The largest share by which a row's curvature has changed since the Hessian was made.
    pub drift: f64,
}

impl NewtonStep {
    /// Whether the objective has reached its infimum, to rounding. The weights may still be running away.
    pub fn is_spent(&self) -> bool {
        self.decrement <= OBJECTIVE_ROUNDING * self.objective_size
    }
}

#[derive(Debug, PartialEq)]
pub enum State {
    Moving,
    AtMinimum,
    /// The objective stopped falling long ago, and the weights have not settled.
    Idle,
}

/// Decides, from Newton's steps so far, whether the minimum is reached. A step is *still* if it hardly moves any
/// margin, and *rests* if it is still or no longer lowers the objective.
pub struct Progress {
    /// A step is still if it moves no margin by more than this, which leaves an error of about its square.
    settled: f64,
    /// Whether the loss has flat parts, where the Hessian can be singular at a minimum.
    flat: bool,
    rounded: bool,
    /// How many of the latest steps rested.
    resting: usize,
    /// How many of the latest steps were only rounding, and took no row over a kink.
    quiet: usize,
}

impl Progress {
    /// `rounded` says that the loss has a rounded kink.
    pub fn new(settled: f64, flat: bool, rounded: bool) -> Self {
        Self { settled, flat, rounded, resting: 0, quiet: 0 }
    }

    fn is_still(&self, step: &NewtonStep) -> bool {
        // A step by an out-of-date Hessian is wrong by about `drift` times its size. At a rounded kink `settled` is so
        // small that this error does not matter.
        let share_left = if self.rounded { self.settled } else { step.drift.max(self.settled) };
        step.largest_shift * share_left <= self.settled * self.settled
    }

    pub fn rests(&self, step: &NewtonStep) -> bool {
        self.is_still(step) || step.is_spent()
    }

    /// Whether the step's slope is only rounding. At a rounded kink only a tiny step shows that, since a row that has
    /// yet to leave a narrow kink hardly changes the objective.
    pub fn is_noise(&self, step: &NewtonStep) -> bool {
        if self.rounded { self.is_still(step) } else { self.rests(step) }
    }

    /// Forgets the steps so far, after a step off a saddle in place of Newton's.
    pub fn restart(&mut self) -> State {
        (self.resting, self.quiet) = (0, 0);
        State::Moving
    }

    /// Takes one more step into account. A smooth loss is at its minimum after a still step under a positive definite
    /// Hessian, which rules out saddles, plateaus and runaway weights. Under a loss with flat parts a step may be tiny
    /// only because a kink is in its way, so there it takes two tiny steps in a row that cross no kink.
    pub fn after(&mut self, step: &NewtonStep, crossed_a_kink: bool) -> State {
        self.resting = if self.rests(step) { self.resting + 1 } else { 0 };
        self.quiet = if self.is_noise(step) && !crossed_a_kink { self.quiet + 1 } else { 0 };
        let is_definite = step.least_curvature > TRUST * f64::EPSILON * step.gradient_size;
        match if self.flat { self.quiet > 1 } else { self.is_still(step) && is_definite } {
            true => State::AtMinimum,
            false if self.resting > IDLE_STEPS => State::Idle,
            false => State::Moving,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STILL: NewtonStep = NewtonStep {
        largest_shift: 1e-4,
        decrement: 1e-15,
        objective_size: 1.0,
        gradient_size: 1.0,
        least_curvature: 1e-3,
        drift: 0.0,
    };

    #[test]
    fn only_a_still_step_under_a_definite_hessian_proves_a_minimum() {
        assert_eq!(Progress::new(1e-3, false, false).after(&STILL, false), State::AtMinimum);
        let saddle = NewtonStep { least_curvature: 0.0, ..STILL };
        let (plateau, runaway) =
            (NewtonStep { least_curvature: 1e-14, ..STILL }, NewtonStep { largest_shift: 1.0, ..STILL });
        for step in [saddle, plateau, runaway] {
            let mut progress = Progress::new(1e-3, false, false);
            assert_eq!(
                (0..99).map(|_| progress.after(&step, false)).find(|state| *state != State::Moving),
                Some(State::Idle)
            );
        }
    }

    #[test]
    fn a_narrow_kink_settles_under_an_old_hessian() {
        let (mut progress, step) =
            (Progress::new(1e-10, true, true), NewtonStep { largest_shift: 1e-14, drift: 0.01, ..STILL });
        assert_eq!([(); 2].map(|()| progress.after(&step, false)), [State::Moving, State::AtMinimum]);
    }

    #[test]
    fn a_flat_loss_needs_two_steps_that_cross_no_kink() {
        let mut progress = Progress::new(1e-3, true, false);
        let states = [false, true, false, false].map(|crossed| progress.after(&STILL, crossed));
        assert_eq!(states, [State::Moving, State::Moving, State::Moving, State::AtMinimum]);
    }
}
