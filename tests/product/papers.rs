//! van Rooyen et al.'s propositions as properties on seeded random cases, and the reproductions.

use approx::assert_abs_diff_eq;
use flipfit::internals::{Ranked, Ties};
use flipfit::{BackendChoice, Batch, ClassWeights, Dataset, Estimator, FitSpec, Hardware, Loss, Scorer};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use strum::VariantArray;

use crate::support::{flipfit, quoted};

fn reference() -> Hardware {
    Hardware { backend: BackendChoice::Reference, ..Hardware::default() }
}

fn cases(count: u64) -> impl Iterator<Item = ChaCha8Rng> {
    (0..count).map(ChaCha8Rng::seed_from_u64)
}

/// Points on the unit circle, each with its chance of being positive.
fn distribution(stream: &mut ChaCha8Rng) -> Vec<([f64; 2], f64)> {
    (0..6).map(|_| (stream.random_range(0.0..6.3f64).sin_cos().into(), stream.random())).collect()
}

/// Each point once as a negative and once as a positive, weighted by those chances.
fn weighted<const D: usize>(points: &[([f64; D], f64)]) -> Dataset {
    let columns = (0..D).map(|column| points.iter().flat_map(|(x, _)| [x[column]; 2]).collect()).collect();
    let weights = Some(points.iter().flat_map(|(_, chance)| [1.0 - chance, *chance]).collect());
    Dataset { weights, ..Dataset::new(columns, [false, true].repeat(points.len())) }
}

fn fit(data: &Dataset, spec: FitSpec) -> Vec<f64> {
    let Scorer::Linear { weights, .. } = FitSpec { intercept: false, ..spec }.run(data, &reference()).unwrap().scorer
    else {
        panic!("it is linear")
    };
    weights
}

/// The unhinged minimiser over the unit ball.
fn unhinged(points: &[([f64; 2], f64)]) -> [f64; 2] {
    let w = fit(&weighted(points), FitSpec { loss: Loss::Unhinged, ..FitSpec::default() });
    [0, 1].map(|column| w[column] / w[0].hypot(w[1]))
}

fn unhinged_risk(points: &[([f64; 2], f64)], w: [f64; 2]) -> f64 {
    points.iter().map(|(x, chance)| 1.0 - (2.0 * chance - 1.0) * (x[0] * w[0] + x[1] * w[1])).sum::<f64>()
        / points.len() as f64
}

fn corrupted(points: &[([f64; 2], f64)], mut rate: impl FnMut() -> f64) -> Vec<([f64; 2], f64)> {
    points.iter().map(|&(x, chance)| (x, chance + rate() * (1.0 - 2.0 * chance))).collect()
}

#[test]
fn the_corrected_loss_is_unbiased() {
    for (mut stream, &loss) in cases(35).zip(Loss::VARIANTS.iter().cycle()) {
        let (rho, class_weights) =
            (stream.random_range(0.0..0.49), ClassWeights::Fixed([stream.random_range(0.1..2.0), 1.0]));
        let (x, w) =
            ([(); 3].map(|()| stream.random_range(-2.0..2.0f64)), [stream.random_range(-2.0..2.0), stream.random()]);
        // All eight ways to flip the labels (1, 0, 1), the first flipping none.
        let y: Vec<_> = (0..8).flat_map(|flips: i8| [0, 1, 2].map(|row| ((flips ^ 5) >> row) & 1)).collect();
        let batch = Batch { x: &x, y: &y, n: 3, d: 1, row_weights: None, starts: Some(&w.repeat(8)) };
        let spec = FitSpec { loss, class_weights, ..FitSpec::default() };
        let corrected =
            batch.evaluate(&FitSpec { estimator: Estimator::Corrected, rho, ..spec.clone() }, &reference()).unwrap();
        let chance = |flips: u32| rho.powi(flips.count_ones() as i32) * (1.0 - rho).powi(3 - flips.count_ones() as i32);
        let mean: f64 = (0..).zip(corrected).map(|(flips, risk)| chance(flips) * risk).sum();
        assert_abs_diff_eq!(mean, batch.evaluate(&spec, &reference()).unwrap()[0], epsilon = 1e-10);
    }
}

/// Propositions 3 to 5, and appendix C.
#[test]
fn only_the_unhinged_loss_is_symmetric_and_its_direction_ignores_symmetric_noise() {
    let is_symmetric = |loss: &&Loss| {
        [0.3, 1.7, 40.0]
            .iter()
            .all(|&margin| (loss.value(margin) + loss.value(-margin) - 2.0 * loss.value(0.0)).abs() < 1e-12)
    };
    assert_eq!(Loss::VARIANTS.iter().filter(is_symmetric).collect::<Vec<_>>(), [&Loss::Unhinged]);
    for mut stream in cases(50) {
        let (points, rho) = (distribution(&mut stream), stream.random_range(0.0..0.499));
        assert_abs_diff_eq!(&unhinged(&corrupted(&points, || rho))[..], &unhinged(&points)[..], epsilon = 1e-9);
    }
}

/// Propositions 6 and 7, with one weight for each point so that any scorer is linear.
#[test]
fn the_bounded_minimiser_is_the_bayes_sign_and_bounds_the_regret() {
    for mut stream in cases(30) {
        let points: [([f64; 4], f64); 4] =
            std::array::from_fn(|point| (std::array::from_fn(|column| f64::from(column == point)), stream.random()));
        let best = fit(
            &weighted(&points),
            FitSpec { loss: Loss::Hinge, estimator: Estimator::Smoothed, rho: 0.45, ..FitSpec::default() },
        );
        let (mut regret, mut unhinged_regret) = (0.0, 0.0);
        for ((_, chance), best) in points.iter().zip(best) {
            assert_abs_diff_eq!(best, (chance - 0.5).signum(), epsilon = 1e-6);
            let risk =
                |score: f64| chance * Loss::Unhinged.value(score) + (1.0 - chance) * Loss::Unhinged.value(-score);
            let score = stream.random_range(-1.0..1.0);
            regret += if score * best > 0.0 { 0.0 } else { (2.0 * chance - 1.0).abs() };
            unhinged_regret += risk(score) - risk(best);
        }
        assert!(regret <= unhinged_regret + 1e-6);
    }
}

/// Proposition 11, for the fitted scorer in the unit ball, whose Rademacher complexity is at most 1 / sqrt(n).
#[test]
fn the_rademacher_bound_holds_and_its_rate_is_attained() {
    for n in [25, 400] {
        // Under pure noise every scorer's risk is one, so the whole gap is overfitting. It is the norm of mean(y x).
        let gaps = cases(200).map(|mut stream| {
            let mut row = || (stream.random_range(0.0..6.3f64).sin_cos().into(), f64::from(stream.random::<bool>()));
            let sample: Vec<_> = (0..n).map(|_| row()).collect();
            1.0 - unhinged_risk(&sample, unhinged(&sample))
        });
        let scaled: Vec<_> = gaps.map(|gap| gap * f64::from(n).sqrt()).collect();
        let bound = 2.0 + 2.0 * ((2.0 / 0.05f64).ln() / 2.0).sqrt();
        assert!(scaled.iter().all(|gap| (0.0..bound).contains(gap)));
        // The mean gap is the Rademacher complexity, which is at most 1 / sqrt(n). The mean square is exactly 1 / n,
        // and over 200 cases has a standard error of 7%. A scorer that was not the minimiser would fall short of it.
        assert!(scaled.iter().sum::<f64>() / 200.0 <= 1.0);
        assert_abs_diff_eq!(scaled.iter().map(|gap| gap * gap).sum::<f64>() / 200.0, 1.0, epsilon = 0.2);
    }
}

/// Appendix D.2.
#[test]
fn instance_dependent_noise_costs_at_most_a_factor() {
    for mut stream in cases(100) {
        let (points, most) = (distribution(&mut stream), stream.random_range(0.01..0.45));
        let noisy = unhinged(&corrupted(&points, || stream.random_range(0.0..most)));
        let least = unhinged_risk(&points, unhinged(&points));
        assert!((least - 1e-12..=least / (1.0 - 2.0 * most)).contains(&unhinged_risk(&points, noisy)));
    }
}

/// Appendix D.3, with each row five times and one copy flipped.
#[test]
fn balanced_error_and_auc_are_affine_in_the_noise() {
    for mut stream in cases(30) {
        let labels: Vec<_> = [false, true].into_iter().chain((0..20).map(|_| stream.random_bool(0.3))).collect();
        let scores: Vec<_> = labels.iter().map(|_| f64::from(stream.random_range(-3..3)) + 0.5).collect();
        let flipped: Vec<_> = labels.repeat(4).into_iter().chain(labels.iter().map(|label| !label)).collect();
        let metrics = |scores: &[f64], labels| Ranked::new(scores, labels, None, Ties::Exact).metrics(None);
        let (clean, noisy) = (metrics(&scores, &labels), metrics(&scores.repeat(5), &flipped));
        let share = labels.iter().filter(|&&label| label).count() as f64 / 22.0;
        let [alpha, beta] = [share, 1.0 - share].map(|share| 0.2 * (1.0 - share) / (0.8 * share + 0.2 * (1.0 - share)));
        for (clean, noisy) in [(clean.balanced_error, noisy.balanced_error), (clean.auc, noisy.auc)] {
            assert_abs_diff_eq!(noisy, (1.0 - alpha - beta) * clean + (alpha + beta) / 2.0, epsilon = 1e-12);
        }
    }
}

#[test]
fn everything_reproduces() {
    assert!(flipfit("reproduce").stdout.contains("long-servedio"));
    let folder = tempfile::tempdir().unwrap();
    let claims =
        flipfit(&format!("reproduce all --backend reference --format json --out {}", quoted(folder.path()))).rows();
    assert!(claims.iter().filter(|claim| claim["agrees_with_recomputed"] == true).count() > 400);
    assert!(
        ["limits.csv", "mease.md", "figure1.tex", "figure1-risk.svg", "landscapes.svg"]
            .iter()
            .all(|name| folder.path().join(name).exists())
    );
}

#[test]
fn reproduce_writes_only_into_its_own_folder() {
    let folder = tempfile::tempdir().unwrap();
    let run = || flipfit(&format!("reproduce limits --out {}", quoted(folder.path()))).code;
    assert_eq!([run(), run()], [0, 0]);
    std::fs::write(folder.path().join("rules.txt"), "House rules").unwrap();
    assert_eq!(run(), 2);
    assert_eq!(std::fs::read_to_string(folder.path().join("rules.txt")).unwrap(), "House rules");
}

#[test]
fn paired_trials_show_that_noise_lowers_the_risk_at_both_sizes() {
    let claims = flipfit("reproduce figure1 --format json").rows();
    let paired: Vec<_> =
        claims.iter().filter(|claim| claim["quantity"] == "paired change in risk from rho 0").collect();
    assert_eq!(paired.len(), 2);
    assert!(
        paired.iter().all(|claim| claim["flipfit"].as_f64() < Some(-1e-4) && claim["agrees_with_recomputed"] == true)
    );
}
