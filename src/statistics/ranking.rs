//! Metrics of scores against labels: errors, AUC, and the most accurate threshold. A row of weight k counts as k rows.

use crate::estimate::Model;
use crate::options::named;

/// Linear scores count as tied if they are closer than this, times their range where that is below one.
const RESOLUTION: f64 = 1e-6;

named!(
    "snake_case",
    /// The score above which a row is called positive.
    pub enum Threshold {
        /// Zero. A score of exactly zero is wrong for both classes.
        Zero,
        /// The most accurate on the training labels that the fit saw.
        Tuned,
    }
);

/// Which scores count as equal.
#[derive(Clone, Copy)]
pub enum Ties {
    /// For a kernel scorer, whose tiniest scores still have a meaning.
    Exact,
    /// For a linear scorer, whose solver leaves a residue in scores that should be equal.
    WithinResidue,
}

impl Ties {
    pub fn of(model: Model) -> Self {
        if model.is_kernel() { Self::Exact } else { Self::WithinResidue }
    }
}

/// How scores do on labelled rows.
#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    /// The weighted share of rows that are classified wrongly.
    pub error: f64,
    /// The mean of the two classes' errors. It is NaN when a class is missing, as is `auc`.
    pub balanced_error: f64,
    /// The area under the ROC curve. Ties count half.
    pub auc: f64,
}

/// Rows whose scores are tied.
struct Level {
    low: f64,
    high: f64,
    /// The total weight of its negatives and of its positives.
    masses: [f64; 2],
}

/// Labelled rows in the order of their scores.
pub struct Ranked {
    levels: Vec<Level>,
    masses: [f64; 2],
    resolution: f64,
}

impl Ranked {
    pub fn new(scores: &[f64], labels: &[bool], weights: Option<&[f64]>, ties: Ties) -> Self {
        // Integers in the same order sort about twice as fast as floats.
        let key = |score: f64| {
            let bits = (score + 0.0).to_bits() as i64;
            bits ^ (((bits >> 63) as u64) >> 1) as i64
        };
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let mut rows: Vec<_> =
            (0..scores.len()).filter(|&row| weight(row) > 0.0).map(|row| (key(scores[row]), row)).collect();
        rows.sort_unstable_by_key(|&(key, _)| key);
        let range = rows.first().zip(rows.last()).map_or(0.0, |(first, last)| scores[last.1] - scores[first.1]);
        let resolution = if let Ties::Exact = ties { 0.0 } else { RESOLUTION * range.min(1.0) };
        let (mut levels, mut masses) = (Vec::<Level>::with_capacity(rows.len()), [0.0; 2]);
        for (_, row) in rows {
            let (score, class) = (scores[row], usize::from(labels[row]));
            let level = match levels.last_mut() {
                Some(level) if score - level.low <= resolution => level,
                _ => levels.push_mut(Level { low: score, high: score, masses: [0.0; 2] }),
            };
            level.high = score;
            level.masses[class] += weight(row);
            masses[class] += weight(row);
        }
        Self { levels, masses, resolution }
    }

    /// Without a `threshold` a zero score is wrong for both classes. With one, a row is positive if it is above it.
    pub fn metrics(&self, threshold: Option<f64>) -> Ranking {
        let (mut wrong, mut negatives_below, mut wins) = ([0.0; 2], 0.0, 0.0);
        for &Level { low, masses: [negatives, positives], .. } in &self.levels {
            let is_positive = low > threshold.unwrap_or(0.0) + self.resolution;
            let is_negative = if threshold.is_some() { !is_positive } else { low < -self.resolution };
            wrong = [wrong[0] + negatives * f64::from(!is_negative), wrong[1] + positives * f64::from(!is_positive)];
            wins += positives * (negatives_below + negatives / 2.0);
            negatives_below += negatives;
        }
        let [negatives, positives] = self.masses;
        Ranking {
            error: (wrong[0] + wrong[1]) / (negatives + positives),
            balanced_error: (wrong[0] / negatives).midpoint(wrong[1] / positives),
            auc: wins / (negatives * positives),
        }
    }

    /// The threshold with the fewest errors: midway between two scores or infinite, and the lowest of equals.
    pub fn tuned_threshold(&self) -> f64 {
        // Sums of weights that should be equal differ by their rounding.
        let rounding = 1e-12 * (self.masses[0] + self.masses[1]);
        let (mut gain, mut best_gain, mut best) = (0.0, 0.0, f64::NEG_INFINITY);
        for (index, level) in self.levels.iter().enumerate() {
            gain += level.masses[0] - level.masses[1];
            if gain > best_gain + rounding {
                let next = self.levels.get(index + 1).map_or(f64::INFINITY, |next| next.low);
                let middle = level.high.midpoint(next);
                (best_gain, best) = (gain, if middle < next || next.is_infinite() { middle } else { level.high });
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn metrics_match_counting_on_scores_full_of_ties() {
        let mut stream = ChaCha8Rng::seed_from_u64(0);
        for _ in 0..300 {
            let labels: Vec<_> = [false, true].into_iter().chain((0..10).map(|_| stream.random())).collect();
            let scores: Vec<_> = (0..12).map(|_| f64::from(stream.random_range(-2..3))).collect();
            let rows = || scores.iter().zip(&labels);
            let pairs =
                rows().filter(|row| *row.1).flat_map(|high| rows().filter(|row| !row.1).map(move |low| high.0 - low.0));
            let wins: Vec<_> = pairs.map(|gap| 0.5 + 0.5 * gap.clamp(-1.0, 1.0)).collect();
            let errors = |threshold: f64| rows().filter(|&(&score, &label)| (score > threshold) != label).count();

            let residues: Vec<_> = scores.iter().map(|score| score + stream.random_range(-1e-9..1e-9)).collect();
            let ranked = Ranked::new(&residues, &labels, None, Ties::WithinResidue);
            let at_zero = ranked.metrics(None);
            assert_eq!(at_zero.auc, wins.iter().sum::<f64>() / wins.len() as f64);
            assert_eq!(
                at_zero.error,
                rows().filter(|&(&score, &label)| if label { score <= 0.0 } else { score >= 0.0 }).count() as f64
                    / 12.0
            );
            let lowest_best =
                [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5].into_iter().min_by_key(|&threshold| errors(threshold)).unwrap();
            let tuned = ranked.tuned_threshold();
            assert!(scores.iter().all(|&score| (score > tuned) == (score > lowest_best)));
            assert_eq!(ranked.metrics(Some(tuned)).error, errors(lowest_best) as f64 / 12.0);
        }
    }
}
