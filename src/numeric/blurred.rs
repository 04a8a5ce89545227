//! The mean of a piecewise linear function at a normal point, from tables, at a cost that its knots do not raise.
//!
//! Normal noise can be added in two parts. A table holds the function under the first, on an even grid. That is so
//! smooth that the trapezoid rule gives its mean under the second to 1e-8 of its rise and fall.

use std::sync::OnceLock;

use super::piecewise_linear::BrokenLine;

/// The first part's variance is 2^level. With less noise few knots are felt, and the closed form is as quick.
const LEVELS: std::ops::Range<i32> = -10..14;
/// The grid's step, in standard deviations of the first part.
const STEP: f64 = 0.75;
/// The points of the grid in the second part. They reach at least 5.6 of its standard deviations to either side.
const POINTS: usize = 28;

/// A function, and its tables. Each is made when it is first needed.
pub struct Blurred {
    pub line: BrokenLine,
    tables: [OnceLock<Table>; (LEVELS.end - LEVELS.start) as usize],
}

/// Values at whole multiples of the step. Those beyond either end are the same as the last.
struct Table {
    first: i64,
    values: Vec<f64>,
}

/// A normal distribution, ready to average any number of functions.
pub struct Normal {
    mean: f64,
    spread: f64,
    /// `None` if the spread is outside the tables' levels.
    rule: Option<Rule>,
}

/// The trapezoid rule for the second part of the noise.
struct Rule {
    level: i32,
    /// The point of the grid that the first weight belongs to.
    first: i64,
    weights: [[f64; 4]; POINTS / 4],
    /// One over the sum of the weights.
    scale: f64,
}

impl Normal {
    pub fn new(mean: f64, spread: f64) -> Self {
        // Between a quarter and a half of the variance goes into the first part.
        let level = ((spread * spread).to_bits() >> 52) as i32 - 1024;
        let rule = (LEVELS.contains(&level) && mean.abs() < 1e6).then(|| {
            let step = step_at(level);
            let (centre, precision) = (mean / step, step * step / (spread * spread - step * step / (STEP * STEP)));
            let first = centre.floor() as i64 + 1 - POINTS as i64 / 2;
            // The ratio of each weight to the one before shrinks by the same factor at every step. Four lanes each take
            // every fourth weight.
            let (shrinking, ratio) = ((-precision).exp(), ((centre - first as f64 - 0.5) * precision).exp());
            let mut weights = [1.0, ratio, ratio.powi(2) * shrinking, (ratio * shrinking).powi(3)];
            let (first_ratio, fourfold) = (ratio.powi(4) * shrinking.powi(6), shrinking.powi(4));
            let mut ratios = [1.0, fourfold, fourfold.powi(2), fourfold.powi(3)].map(|factor| first_ratio * factor);
            let weights: [[f64; 4]; POINTS / 4] = std::array::from_fn(|_| {
                let these = weights;
                weights = std::array::from_fn(|lane| weights[lane] * ratios[lane]);
                ratios = ratios.map(|ratio| ratio * fourfold.powi(4));
                these
            });
            Rule { level, first, weights, scale: 1.0 / weighted_sum(&weights, &[1.0; POINTS]) }
        });
        Self { mean, spread, rule }
    }
}

#[inline(always)]
fn weighted_sum(weights: &[[f64; 4]; POINTS / 4], values: &[f64]) -> f64 {
    let products = weights.iter().zip(values[..POINTS].as_chunks::<4>().0);
    let sums = products.fold([0.0; 4], |sums, (weights, values)| {
        std::array::from_fn(|lane| sums[lane] + weights[lane] * values[lane])
    });
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

fn step_at(level: i32) -> f64 {
    STEP * f64::from_bits(((level + 1023) as u64) << 52).sqrt()
}

impl Blurred {
    pub fn new(line: BrokenLine) -> Self {
        Self { line, tables: Default::default() }
    }

    /// The function's mean at a point from `normal`.
    pub fn mean(&self, normal: &Normal) -> f64 {
        let Some(Rule { level, first, weights, scale }) = &normal.rule else {
            return self.line.smoothed(normal.mean, normal.spread);
        };
        let Table { first: start, values } =
            self.tables[(level - LEVELS.start) as usize].get_or_init(|| self.table(*level));
        scale * weighted_sum(weights, &values[(first - start).clamp(0, (values.len() - POINTS) as i64) as usize..])
    }

    /// It runs on into the level parts at both ends, for as far as a rule reaches.
    fn table(&self, level: i32) -> Table {
        let (step, knots, margin) = (step_at(level), self.line.knots(), (POINTS + 8) as i64);
        let [first, last] = [(knots[0] / step) as i64 - margin, (knots[knots.len() - 1] / step) as i64 + margin];
        Table {
            first,
            values: (first..=last).map(|point| self.line.smoothed(point as f64 * step, step / STEP)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::normal;

    #[test]
    fn a_ramp_has_its_closed_form_at_every_spread() {
        let ramp = Blurred::new(BrokenLine::through(&[(-8.0, 0.0), (0.25, 0.0), (0.5, 1.0), (8.0, 1.0)], |_| 1e-9));
        for spread in (-80..120).map(|power| 1.05f64.powi(power)) {
            for mean in (-70..=70).map(|tenths| f64::from(tenths) / 10.0 * spread).chain([-1e6, 30.0, 1e12]) {
                let excess = |knot: f64| spread * normal::excess((knot - mean) / spread);
                let exact = if mean > 1e9 { 1.0 } else { 4.0 * (excess(0.25) - excess(0.5)) };
                approx::assert_abs_diff_eq!(ramp.mean(&Normal::new(mean, spread)), exact, epsilon = 5e-6);
            }
        }
    }
}
