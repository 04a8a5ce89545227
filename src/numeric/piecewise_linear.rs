//! The mean of a piecewise linear function at a normal point, in closed form.

use std::f64::consts::PI;
use std::sync::LazyLock;

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f64x8};
use fearless_simd_macros::simd;

use super::normal;

/// A bend further than this many standard deviations away is not felt.
const FELT: f64 = 5.0;
const TERMS: usize = 14;

/// E max(Z - z, 0) for z from 0 to `FELT`, as a polynomial in 2z / FELT - 1. Its slope is good to 3e-6.
static EXCESS: LazyLock<[f64; TERMS]> = LazyLock::new(|| {
    let node = |index: usize| (PI * index as f64 / (TERMS - 1) as f64).cos();
    let powers = Mat::from_fn(TERMS, TERMS, |row, power| node(row).powi(power as i32));
    let values = Col::from_fn(TERMS, |row| normal::excess((node(row) + 1.0) * FELT / 2.0) - normal::excess(FELT));
    let coefficients = powers.partial_piv_lu().solve(values);
    std::array::from_fn(|power| coefficients[power])
});

/// A function that is linear between its knots, and constant beyond them.
pub struct BrokenLine {
    /// Padded to whole vectors by repeating the last.
    knots: Vec<f64>,
    values: Vec<f64>,
    /// The change of slope at each knot.
    bends: Vec<f64>,
}

impl BrokenLine {
    /// Keeps as few of `points`, which are sorted, as stay within `tolerance` of them all.
    pub fn through(points: &[(f64, f64)], tolerance: impl Fn(f64) -> f64) -> Self {
        let mut kept = vec![points[0]];
        let mut slopes = (f64::NEG_INFINITY, f64::INFINITY);
        let mut previous = points[0];
        for &(t, value) in &points[1..] {
            // Points all but on top of each other would make slopes out of rounding.
            if t - previous.0 < 1e-7 {
                continue;
            }
            let slope_from = |(start, level): (f64, f64), shift: f64| (value + shift - level) / (t - start);
            if !(slopes.0..=slopes.1).contains(&slope_from(kept[kept.len() - 1], 0.0)) {
                kept.push(previous);
                slopes = (f64::NEG_INFINITY, f64::INFINITY);
            }
            let anchor = kept[kept.len() - 1];
            slopes = (slopes.0.max(slope_from(anchor, -tolerance(t))), slopes.1.min(slope_from(anchor, tolerance(t))));
            previous = (t, value);
        }
        kept.push(previous);
        keep_area(&mut kept, points);

        let slopes: Vec<_> = kept.windows(2).map(|ends| (ends[1].1 - ends[0].1) / (ends[1].0 - ends[0].0)).collect();
        let mut bends: Vec<_> =
            [&[0.0][..], &slopes, &[0.0]].concat().windows(2).map(|pair| pair[1] - pair[0]).collect();
        let padded = kept.len().next_multiple_of(8);
        bends.resize(padded, 0.0);
        kept.resize(padded, previous);
        let (knots, values) = kept.into_iter().unzip();
        Self { knots, values, bends }
    }

    pub fn knots(&self) -> &[f64] {
        &self.knots
    }

    pub fn at(&self, t: f64) -> f64 {
        match self.knots.partition_point(|&knot| knot <= t) {
            0 => self.values[0],
            next if next == self.knots.len() => self.values[next - 1],
            next => {
                let share = (t - self.knots[next - 1]) / (self.knots[next] - self.knots[next - 1]);
                self.values[next - 1] + share * (self.values[next] - self.values[next - 1])
            }
        }
    }

    /// E f(mean + spread Z).
    pub fn smoothed(&self, mean: f64, spread: f64) -> f64 {
        if spread < 1e-9 {
            return self.at(mean);
        }
        self.at(mean) + spread * dispatch!(Level::new(), simd => self.rounding_of_bends(simd, mean, spread))
    }

    /// Noise lifts a function near each bend, by the bend times the normal's excess at that distance.
    #[simd]
    fn rounding_of_bends<S: Simd>(&self, simd: S, mean: f64, spread: f64) -> f64 {
        let (excess, scale) = (&*EXCESS, 2.0 / (FELT * spread));
        let first = self.knots.partition_point(|&knot| knot < mean - FELT * spread) / 8 * 8;
        let mut sum = f64x8::splat(simd, 0.0);
        for (knots, bends) in self.knots[first..].chunks_exact(8).zip(self.bends[first..].chunks_exact(8)) {
            if knots[0] > mean + FELT * spread {
                break;
            }
            let x = (f64x8::from_slice(simd, knots) - mean).abs().mul_add(scale, -1.0).min(1.0);
            let mut value = f64x8::splat(simd, excess[TERMS - 1]);
            for &coefficient in excess[..TERMS - 1].iter().rev() {
                value = value.mul_add(x, coefficient);
            }
            sum = value.mul_add(f64x8::from_slice(simd, bends), sum);
        }
        sum.reduce_sum()
    }
}

/// Chords all lie on one side of a curve, which would bias its integrals. Each knot takes up the area beside it.
fn keep_area(knots: &mut [(f64, f64)], points: &[(f64, f64)]) {
    let area = |points: &[(f64, f64)]| {
        points.windows(2).map(|pair| (pair[1].0 - pair[0].0) * pair[0].1.midpoint(pair[1].1)).sum::<f64>()
    };
    let place = |t: f64| points.partition_point(|point| point.0 < t);
    let missed: Vec<_> =
        knots.windows(2).map(|ends| area(&points[place(ends[0].0)..=place(ends[1].0)]) - area(ends)).collect();
    for index in 1..knots.len() - 1 {
        knots[index].1 += (missed[index - 1] + missed[index]) / (knots[index + 1].0 - knots[index - 1].0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steep_ramp_smooths_to_the_normal_distribution_function() {
        let step = BrokenLine::through(&[(-8.0, 0.0), (-1e-4, 0.0), (1e-4, 1.0), (8.0, 1.0)], |_| 1e-9);
        for spread in [0.1, 1.0, 1e3, 1e7] {
            for z in (-600..=600).map(|hundredths| f64::from(hundredths) / 100.0) {
                approx::assert_abs_diff_eq!(step.smoothed(z * spread, spread), normal::tail(-z), epsilon = 2e-5);
            }
        }
    }
}
