//! Metrics of scores against labels: errors, AUC, and the most accurate threshold.

/// How scores do on labelled rows.
#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    pub error: f64,
    /// NaN when a class is missing, as is `auc`.
    pub balanced_error: f64,
    /// Ties count half.
    pub auc: f64,
}

/// The scores of negatives and of positives, each sorted.
fn by_class(scores: &[f64], labels: impl IntoIterator<Item = bool>) -> [Vec<f64>; 2] {
    // Integers in the same order sort about twice as fast as floats.
    let flip = |bits: i64| bits ^ (((bits >> 63) as u64) >> 1) as i64;
    let mut keys = [Vec::with_capacity(scores.len()), Vec::with_capacity(scores.len())];
    scores
        .iter()
        .zip(labels)
        .for_each(|(score, label)| keys[usize::from(label)].push(flip((score + 0.0).to_bits() as i64)));
    keys.map(|mut keys| {
        keys.sort_unstable();
        keys.into_iter().map(|key| f64::from_bits(flip(key) as u64)).collect()
    })
}

impl Ranking {
    /// Without a `threshold` a zero score is wrong for both classes. With one, a row is positive if it is above it.
    pub fn new(scores: &[f64], labels: &[bool], threshold: Option<f64>) -> Self {
        let [negatives, positives] = by_class(scores, labels.iter().copied());
        let right_negatives =
            negatives.partition_point(|&score| threshold.map_or(score < 0.0, |threshold| score <= threshold));
        let wrong =
            [negatives.len() - right_negatives, positives.partition_point(|&score| score <= threshold.unwrap_or(0.0))];
        let (mut below, mut not_above, mut doubled_wins) = (0, 0, 0);
        for &score in &positives {
            below += negatives[below..].iter().take_while(|&&other| other < score).count();
            not_above += negatives[not_above..].iter().take_while(|&&other| other <= score).count();
            doubled_wins += below + not_above;
        }
        let [negatives, positives] = [negatives.len() as f64, positives.len() as f64];
        Self {
            error: (wrong[0] + wrong[1]) as f64 / scores.len() as f64,
            balanced_error: (wrong[0] as f64 / negatives).midpoint(wrong[1] as f64 / positives),
            auc: doubled_wins as f64 / (2.0 * negatives * positives),
        }
    }
}

/// The threshold with the fewest errors: midway between two scores or infinite, and the lowest of equals.
pub fn tuned_threshold(scores: &[f64], labels: impl IntoIterator<Item = bool>) -> f64 {
    let [negatives, positives] = by_class(scores, labels);
    // Raising it pays only when it passes a negative, so the best lies just above one.
    let (mut fewest, mut best, mut passed) = (negatives.len(), f64::NEG_INFINITY, 0);
    for (index, &score) in negatives.iter().enumerate() {
        let next_negative = negatives.get(index + 1).copied().unwrap_or(f64::INFINITY);
        passed += positives[passed..].iter().take_while(|&&other| other <= score).count();
        let errors = negatives.len() - index - 1 + passed;
        if next_negative > score && errors < fewest {
            let next = next_negative.min(positives.get(passed).copied().unwrap_or(f64::INFINITY));
            (fewest, best) = (
                errors,
                Some(score.midpoint(next)).filter(|&middle| middle < next || next.is_infinite()).unwrap_or(score),
            );
        }
    }
    best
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

            let at_zero = Ranking::new(&scores, &labels, None);
            assert_eq!(at_zero.auc, wins.iter().sum::<f64>() / wins.len() as f64);
            assert_eq!(
                at_zero.error,
                rows().filter(|&(&score, &label)| if label { score <= 0.0 } else { score >= 0.0 }).count() as f64
                    / 12.0
            );
            let lowest_best =
                [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5].into_iter().min_by_key(|&threshold| errors(threshold)).unwrap();
            let tuned = tuned_threshold(&scores, labels.iter().copied());
            assert!(scores.iter().all(|&score| (score > tuned) == (score > lowest_best)));
            assert_eq!(Ranking::new(&scores, &labels, Some(tuned)).error, errors(lowest_best) as f64 / 12.0);
        }
    }
}
