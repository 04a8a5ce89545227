//! Lengths of steps along a line, in float64.

use super::Objective;
use crate::numeric::products::dot;
use crate::solver::convergence::OBJECTIVE_ROUNDING;

/// Wolfe's conditions: the share of the predicted decrease that a step must deliver, and of the slope that it may
/// leave.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const SLOPE_LEFT: f64 = 0.3;
/// On an exponential tail a unit step leaves 1 / e of the slope, more than `SLOPE_LEFT`. The search then goes at least
/// this far.
const TAIL: f64 = 9.0;
const LONGEST: f64 = 1e3;
const MOST_TRIALS: usize = 100;
/// Lengths tried off a saddle, each a quarter of the last.
const SADDLE_TRIALS: i32 = 20;

/// The rows' margins at some weights, and each row's cost with its two derivatives.
pub(super) struct Point {
    pub margins: Vec<f64>,
    pub terms: Vec<[f64; 3]>,
    /// The sum of the sizes of the objective's terms.
    pub size: f64,
}

/// A direction from a point.
pub(super) struct Line<'a> {
    objective: &'a Objective<'a>,
    start: &'a Point,
    smoothing: f64,
    pub direction: Vec<f64>,
    /// The change in each margin over a unit step.
    pub shifts: Vec<f64>,
    pub largest_shift: f64,
    /// The objective's derivative along the direction.
    pub slope: f64,
    /// The penalty's first and second derivatives along the direction.
    pull: f64,
    pub stiffness: f64,
}

/// A length along a line, and the rows' terms there.
pub(super) struct Step {
    pub length: f64,
    pub terms: Vec<[f64; 3]>,
    rise: f64,
    slope: f64,
}

impl<'a> Line<'a> {
    pub fn new(
        objective: &'a Objective<'a>,
        weights: &[f64],
        start: &'a Point,
        smoothing: f64,
        direction: Vec<f64>,
        gradient: &[f64],
    ) -> Self {
        let shifts = objective.margins(&direction);
        let largest_shift = shifts.iter().map(|shift| shift.abs()).max_by(f64::total_cmp).unwrap_or(0.0);
        let (pull, stiffness) = (objective.penalty(weights, &direction), objective.penalty(&direction, &direction));
        Self {
            objective,
            start,
            smoothing,
            slope: dot(gradient, &direction),
            direction,
            shifts,
            largest_shift,
            pull,
            stiffness,
        }
    }

    fn at(&self, length: f64) -> Step {
        let terms = self.objective.all_terms(self.smoothing, |row| self.start.margins[row] + length * self.shifts[row]);
        let of_penalty = (length * (self.pull + length * self.stiffness / 2.0), self.pull + length * self.stiffness);
        let rows = terms.iter().zip(&self.start.terms).zip(&self.shifts);
        let (rise, slope) = rows
            .fold(of_penalty, |(rise, slope), ((new, old), shift)| (rise + (new[0] - old[0]), slope + new[1] * shift));
        Step { length, terms, rise, slope }
    }

    /// A step at which the objective is lower and its slope has mostly gone. Its length is one wherever that will do.
    /// A step that `is_noise` has a slope that means nothing.
    pub fn search(&self, is_noise: bool) -> Step {
        // A rise this small passes as rounding. The next step may promise a fall of twice the rise, which must also be
        // below `OBJECTIVE_ROUNDING`, or the two steps would repeat for ever.
        let rounding = OBJECTIVE_ROUNDING * self.start.size / 4.0;
        let (mut short, mut long, mut length) = (0.0, f64::INFINITY, 1.0);
        for _ in 0..MOST_TRIALS {
            let step = self.at(length);
            let lower = step.rise <= rounding + SUFFICIENT_DECREASE * length * self.slope;
            let in_a_tail = long == f64::INFINITY && step.slope < 0.0 && 1.0 < length && length < TAIL;
            let far_enough =
                (step.slope.abs() <= -SLOPE_LEFT * self.slope && !in_a_tail) || (length >= LONGEST && step.slope < 0.0);
            if lower && (far_enough || is_noise) {
                return step;
            }
            *(if lower && step.slope < 0.0 { &mut short } else { &mut long }) = length;
            length = match (short, long) {
                (_, f64::INFINITY) => 3.0 * short,
                (0.0, _) => long / 4.0,
                _ => short.midpoint(long),
            };
        }
        self.at(short)
    }

    /// For a direction of negative curvature: a step to either side that lowers the objective by more than rounding.
    pub fn leave_saddle(&self) -> Option<Step> {
        let lengths = (0..SADDLE_TRIALS).map(|trial| 0.25f64.powi(trial) / self.largest_shift);
        let mut steps = lengths.flat_map(|length| [length, -length]).map(|length| self.at(length));
        steps.find(|step| step.rise < -OBJECTIVE_ROUNDING * self.start.size)
    }
}
