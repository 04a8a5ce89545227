//! Means that can be merged, and their standard errors.

use serde::{Deserialize, Serialize};
use twofloat::TwoFloat;

use super::intervals::student_quantile;

/// Sums are kept to 106 bits, so the order of adding and merging does not show in a rounded result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", from = "Stored")]
pub struct Mean {
    pub count: u64,
    sum: TwoFloat,
    squares: TwoFloat,
    largest_size: f64,
}

/// The count, both halves of the sum and of the squares, and the largest size.
type Stored = (u64, f64, f64, f64, f64, f64);

impl From<Mean> for Stored {
    fn from(Mean { count, sum, squares, largest_size }: Mean) -> Self {
        (count, sum.hi(), sum.lo(), squares.hi(), squares.lo(), largest_size)
    }
}

impl From<Stored> for Mean {
    fn from(stored: Stored) -> Self {
        Self {
            count: stored.0,
            sum: TwoFloat::new_add(stored.1, stored.2),
            squares: TwoFloat::new_add(stored.3, stored.4),
            largest_size: stored.5,
        }
    }
}

impl Mean {
    /// A NaN stands for no value and is skipped, as is a value too large to square.
    #[inline]
    pub fn add(&mut self, value: f64) {
        // Indicators are mostly zero, and adding in 106 bits is slow.
        if value == 0.0 {
            self.count += 1;
        } else if value.abs() < 1e140 {
            self.count += 1;
            self.sum += value;
            self.squares += TwoFloat::new_mul(value, value);
            self.largest_size = self.largest_size.max(value.abs());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
        self.largest_size = self.largest_size.max(other.largest_size);
    }
}

/// A mean over trials that come in splits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub count: u64,
    pub value: Option<f64>,
    pub standard_error: Option<f64>,
    /// Those of the standard error: one less than the splits behind it or, with one split, than the trials.
    pub degrees_of_freedom: u64,
    /// The standard deviation between the trials of one split.
    pub deviation: Option<f64>,
    pub largest_size: Option<f64>,
}

impl Estimate {
    /// With several splits the standard error treats each as one cluster, so it includes the variation between them.
    pub fn over<'a>(splits: impl IntoIterator<Item = &'a Mean>) -> Self {
        let splits: Vec<_> = splits.into_iter().collect();
        let used: Vec<_> = splits.iter().filter(|split| split.count > 0).collect();
        let mut all = Mean::default();
        used.iter().for_each(|split| all.merge(split));
        if all.count == 0 {
            return Self::default();
        }
        let (count, clusters) = (all.count as f64, used.len() as f64);
        let (mean, within) = (all.sum / count, used.iter().map(|split| deviations(split)).sum::<f64>());
        let standard_error = if splits.len() > 1 {
            let between = used.iter().map(|split| {
                beyond_rounding((split.sum - mean * split.count as f64).hi().powi(2), 1e-20 * all.squares.hi())
            });
            (clusters > 1.0).then(|| (between.sum::<f64>() * clusters / (clusters - 1.0)).sqrt() / count)
        } else {
            (count > 1.0).then(|| (within / (count - 1.0) / count).sqrt())
        };
        let deviation = (count > clusters).then(|| (within / (count - clusters)).sqrt());
        Self {
            count: all.count,
            value: Some(mean.hi()),
            standard_error,
            degrees_of_freedom: if splits.len() > 1 { used.len() as u64 } else { all.count } - 1,
            deviation,
            largest_size: Some(all.largest_size),
        }
    }

    /// Half the width of Student's 95% interval.
    pub fn half_width(&self) -> Option<f64> {
        self.standard_error.map(|error| student_quantile(self.degrees_of_freedom) * error)
    }

    /// The ends of Student's 95% interval, kept from `least` to `most`.
    pub fn interval(&self, least: f64, most: f64) -> [Option<f64>; 2] {
        [-1.0, 1.0].map(|side| Some((self.value? + side * self.half_width()?).clamp(least, most)))
    }
}

/// The sum of squared deviations from the mean.
fn deviations(mean: &Mean) -> f64 {
    beyond_rounding((mean.squares - mean.sum * mean.sum / mean.count as f64).hi(), mean.squares.hi())
}

/// Equal values have no spread, whatever the last bits of their sums say.
fn beyond_rounding(value: f64, scale: f64) -> f64 {
    if value > 1e-24 * scale { value } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    fn mean(values: &[f64]) -> Mean {
        let mut mean = Mean::default();
        values.iter().for_each(|&value| mean.add(value));
        mean
    }

    #[test]
    fn matches_the_textbook_formulas_far_from_zero() {
        assert_eq!(Estimate::over([&mean(&[f64::NAN])]).value, None);
        assert_eq!(Estimate::over([&mean(&[1.0])]).standard_error, None);
        assert_eq!(Estimate::over([&mean(&[0.1; 7])]).standard_error, Some(0.0));
        let estimate = Estimate::over([&mean(&[1e9 + 1.0, 1e9 + 2.0, 1e9 + 6.0])]);
        assert_eq!(estimate.value, Some(1e9 + 3.0));
        assert_relative_eq!(estimate.standard_error.unwrap(), (7.0f64 / 3.0).sqrt(), epsilon = 1e-12);
    }

    #[test]
    fn equal_splits_give_the_standard_error_of_their_means() {
        let estimate = Estimate::over(&[mean(&[0.0, 2.0]), mean(&[1.0, 3.0]), mean(&[5.0, 7.0])]);
        assert_relative_eq!(estimate.standard_error.unwrap(), (7.0f64 / 3.0).sqrt(), epsilon = 1e-12);
        assert_relative_eq!(estimate.deviation.unwrap(), 2f64.sqrt(), epsilon = 1e-12);
        // SciPy: t.ppf(0.975, 2), since there are three splits, and t.ppf(0.975, 99).
        assert_relative_eq!(
            estimate.interval(0.0, 99.0)[1].unwrap(),
            3.0 + 4.302653 * (7.0f64 / 3.0).sqrt(),
            epsilon = 1e-5
        );
        assert_relative_eq!(student_quantile(99), 1.984217, epsilon = 1e-6);
    }
}
