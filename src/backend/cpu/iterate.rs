//! One fit's vectors, and the L-BFGS direction (Nocedal's two loops) that moves them.
//! `shaders/step.wgsl` and `shaders/report.wgsl` do the same on the GPU.

use aligned_vec::AVec;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::numeric::lanes::{Lanes, Real, load, splat, store, zeros};
use crate::objective::loss::{Perturbation, Totals};
use crate::objective::{FitObjective, Loss};
use crate::solver::{Action, Problem, Report, StepRequest};

/// Vectors are padded with zeros to whole cache lines, which every instruction set divides.
const PADDING_BYTES: usize = 64;

/// A past move and the change in gradient that came with it.
struct Pair<T> {
    step: AVec<T>,
    change: AVec<T>,
    /// 1 / (step . change), or zero for a pair that shows no positive curvature.
    weight: T,
    /// The multiple of the preconditioner that best explains this pair.
    scale: T,
    share: T,
}

impl<T: Real> Pair<T> {
    /// Subtracts a multiple of `previous` so that the two steps are conjugate, as after an exact line search. It does so
    /// only where one quadratic fits both pairs. `curvature` is step . change, and its new value is returned.
    #[inline(always)]
    fn make_conjugate<S: Simd>(&mut self, simd: S, previous: &Self, curvature: T) -> T {
        let (along, across) = (dot(simd, &self.step, &previous.change), dot(simd, &self.change, &previous.step));
        let (multiple, mismatch) = (along * previous.weight, (along - across) * previous.weight * (along - across));
        if mismatch < T::of(0.01) * curvature && multiple * across < T::of(0.9) * curvature {
            add_multiple(simd, &mut self.step, -multiple, &previous.step);
            add_multiple(simd, &mut self.change, -multiple, &previous.change);
            return multiple * across;
        }
        T::default()
    }
}

pub struct Iterate<T> {
    pub fit: FitObjective,
    pub perturbation: Perturbation<T>,
    pub point: AVec<T>,
    pub saved: AVec<T>,
    pub gradient: AVec<T>,
    base: AVec<T>,
    base_gradient: AVec<T>,
    direction: AVec<T>,
    base_slope: T,
    penalties: AVec<T>,
    /// The inverse Hessian at zero, for white features.
    preconditioner: AVec<T>,
    scratch: AVec<T>,
    /// L-BFGS's memory, the newest pair first.
    pairs: Vec<Pair<T>>,
}

impl<T: Real> Iterate<T> {
    pub fn new(problem: &Problem) -> Self {
        let vector = || zeros(problem.width.next_multiple_of(PADDING_BYTES / size_of::<T>()));
        let zero = T::default();
        let pair = |_| Pair { step: vector(), change: vector(), weight: zero, scale: zero, share: zero };
        Self {
            fit: FitObjective::plain(Loss::Logistic, 0.0),
            perturbation: Perturbation::default(),
            point: vector(),
            saved: vector(),
            gradient: vector(),
            base: vector(),
            base_gradient: vector(),
            direction: vector(),
            base_slope: zero,
            penalties: vector(),
            preconditioner: vector(),
            scratch: vector(),
            pairs: (0..problem.settings.method.memory()).map(pair).collect(),
        }
    }

    /// Starts a new fit at zero. `penalties` has each weight's penalty for l2 = 1.
    pub fn reset(&mut self, fit: &FitObjective, penalties: &[f64]) {
        self.fit = *fit;
        self.point.fill(T::default());
        self.direction.fill(T::default());
        let curvature = T::of(fit.curvature());
        for ((penalty, inverse), unit) in self.penalties.iter_mut().zip(self.preconditioner.iter_mut()).zip(penalties) {
            *penalty = T::of(fit.l2 * unit);
            *inverse = T::of(1.0) / (curvature + *penalty);
        }
    }

    #[simd]
    pub fn advance<S: Simd>(&mut self, simd: S, request: &StepRequest) {
        let tilted = |tilt: f32| Perturbation { smoothing: T::default(), tilt: tilt.into() };
        match request.action {
            Action::Evaluate { smoothing } => {
                self.perturbation = Perturbation { smoothing: smoothing.into(), tilt: T::default() }
            }
            Action::SaveAndTilt { tilt } => {
                self.saved.copy_from_slice(&self.point);
                self.perturbation = tilted(tilt);
            }
            Action::RestoreAndTilt { tilt } => {
                self.point.copy_from_slice(&self.saved);
                self.perturbation = tilted(tilt);
            }
            Action::Retry { .. } => {}
            Action::Begin { .. } | Action::Accept { .. } => {
                if let Action::Accept { .. } = request.action {
                    self.remember(simd, request.moves > 1);
                }
                std::mem::swap(&mut self.base, &mut self.point);
                std::mem::swap(&mut self.base_gradient, &mut self.gradient);
                self.choose_direction(simd, request.moves as usize);
            }
        }
        let Some(step) = request.step().map(T::from) else { return };
        combine(simd, &mut self.point, &self.direction, &self.base, |_, direction, base| direction.mul_add(step, base));
    }

    #[inline(always)]
    fn remember<S: Simd>(&mut self, simd: S, has_previous: bool) {
        let [previous, .., pair] = &mut self.pairs[..] else { return };
        combine(simd, &mut pair.step, &self.point, &self.base, |_, point, base| point - base);
        combine(simd, &mut pair.change, &self.gradient, &self.base_gradient, |_, new, old| new - old);
        let mut curvature = dot(simd, &pair.step, &pair.change);
        if has_previous {
            curvature -= pair.make_conjugate(simd, previous, curvature);
        }
        combine(simd, &mut self.scratch, &pair.change, &self.preconditioner, |_, change, inverse| change * inverse);
        pair.weight = if curvature > T::default() { T::of(1.0) / curvature } else { T::default() };
        pair.scale = curvature / dot(simd, &pair.change, &self.scratch);
        self.pairs.rotate_right(1);
    }

    #[inline(always)]
    fn choose_direction<S: Simd>(&mut self, simd: S, moves: usize) {
        let known = moves.min(self.pairs.len());
        let (pairs, direction) = (&mut self.pairs[..known], &mut self.direction[..]);
        let gradient = &self.base_gradient;
        combine(simd, direction, gradient, gradient, |_, gradient, _| -gradient);
        for pair in pairs.iter_mut() {
            pair.share = pair.weight * dot(simd, &pair.step, direction);
            add_multiple(simd, direction, -pair.share, &pair.change);
        }
        let scale = pairs.iter().find(|pair| pair.weight > T::default()).map_or(T::of(1.0), |pair| pair.scale);
        combine(simd, direction, &self.preconditioner, gradient, |direction, inverse, _| direction * inverse * scale);
        for pair in pairs.iter().rev() {
            let multiple = pair.share - pair.weight * dot(simd, &pair.change, direction);
            add_multiple(simd, direction, multiple, &pair.step);
        }
        self.base_slope = dot(simd, gradient, direction);
    }

    /// Turns the sums over `rows` rows in `totals` and `self.gradient` into the objective's, and describes them.
    #[simd]
    pub fn report<S: Simd>(&mut self, simd: S, totals: Totals, rows: usize) -> Report {
        let per_row = T::of(1.0 / rows as f64);
        let [mut penalty, mut slope, mut largest, mut gradient_squared, mut weight_squared] =
            [splat::<T, S>(simd, 0.0); 5];
        for index in 0..self.point.len() / Lanes::<T, S>::LEN {
            let point: Lanes<T, S> = load(simd, &self.point, index);
            let pull = point * load::<Lanes<T, S>, S>(simd, &self.penalties, index);
            let gradient = load::<Lanes<T, S>, S>(simd, &self.gradient, index).mul_add(per_row, pull);
            store(gradient, &mut self.gradient, index);
            penalty = pull.mul_add(point, penalty);
            slope = gradient.mul_add(load::<Lanes<T, S>, S>(simd, &self.direction, index), slope);
            largest = largest.max(gradient.abs());
            gradient_squared = gradient.mul_add(gradient, gradient_squared);
            weight_squared = point.mul_add(point, weight_squared);
        }
        let penalty = penalty.reduce_sum().into() / 2.0;
        let quadratic = self.fit.loss.grows_quadratically();
        Report {
            objective: totals.loss / rows as f64 + penalty,
            gap: totals.gap / rows as f64,
            growth: totals.growth / rows as f64 + if quadratic { penalty } else { 0.0 },
            base_slope: self.base_slope.into(),
            slope: slope.reduce_sum().into(),
            gradient_max: largest.reduce_max().into(),
            gradient_norm: gradient_squared.reduce_sum().into().sqrt(),
            weight_norm: weight_squared.reduce_sum().into().sqrt(),
            least_margin: totals.least_margin,
        }
    }
}

/// Replaces `target` by `rule(target, left, right)`, vector by vector.
#[inline(always)]
fn combine<T: Real, S: Simd>(
    simd: S,
    target: &mut [T],
    left: &[T],
    right: &[T],
    rule: impl Fn(Lanes<T, S>, Lanes<T, S>, Lanes<T, S>) -> Lanes<T, S>,
) {
    let lanes = Lanes::<T, S>::LEN;
    for ((target, left), right) in
        target.chunks_exact_mut(lanes).zip(left.chunks_exact(lanes)).zip(right.chunks_exact(lanes))
    {
        store(rule(load(simd, target, 0), load(simd, left, 0), load(simd, right, 0)), target, 0);
    }
}

#[inline(always)]
fn add_multiple<T: Real, S: Simd>(simd: S, target: &mut [T], multiple: T, vector: &[T]) {
    combine(simd, target, vector, vector, |target, vector, _| vector.mul_add(multiple, target));
}

#[inline(always)]
fn dot<T: Real, S: Simd>(simd: S, left: &[T], right: &[T]) -> T {
    let lanes = Lanes::<T, S>::LEN;
    let mut sum = splat::<T, S>(simd, 0.0);
    for (left, right) in left.chunks_exact(lanes).zip(right.chunks_exact(lanes)) {
        sum = load::<Lanes<T, S>, S>(simd, left, 0).mul_add(load::<Lanes<T, S>, S>(simd, right, 0), sum);
    }
    sum.reduce_sum()
}
