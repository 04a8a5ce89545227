//! Exact risks against published values, closed forms and brute force.

use std::f64::consts::{PI, TAU};

use approx::assert_abs_diff_eq;
use flipfit::internals::{CleanRisks, Design, NormalMixture, Risks, Source, phase};
use flipfit::{FeatureKind, Hardware, Labels, Loss, Noise, Spec, Sweep};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use strum::VariantArray;

use crate::support::{lee_barber, number};

fn source(signal: &str, labels: Labels, d: usize) -> Source {
    Source {
        n: 1,
        d,
        signal: signal.parse().unwrap(),
        labels,
        seed: 0,
        features: Design::new(&Spec::default()).unwrap().sampling.generator().unwrap().features.clone(),
        clean_rows: 0,
        boundary_width: None,
    }
}

/// Scores weights that end with an intercept.
fn scorer(signal: &str, labels: Labels, d: usize) -> impl Fn(&[f64]) -> CleanRisks {
    let source = source(signal, labels, d);
    let risks = Risks::new(&source);
    move |weights| risks.of_fits(source.address(0, 0))(Loss::Logistic, weights)
}

fn density(z: f64) -> f64 {
    (-z * z / 2.0).exp() / TAU.sqrt()
}

fn softplus(x: f64) -> f64 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

/// The midpoint rule for a standard normal.
fn nodes(count: usize) -> impl Iterator<Item = (f64, f64)> + Clone {
    let step = 13.0 / count as f64;
    (0..count).map(move |index| (index as f64 + 0.5) * step - 6.5).map(move |z| (z, step * density(z)))
}

#[test]
fn figure_one_population_values() {
    let source = source("3*x1+0.5*x2^3", Labels::Logistic, 2);
    let risks = Risks::new(&source);
    for expected in lee_barber()["population"].as_array().unwrap() {
        let value = |name: &str| number(&expected[name]);
        let (minimum, score) = (
            risks.mixture_minimum(logistic(), value("rho"), 0.0, false).unwrap(),
            risks.of_fits(source.address(0, 0))(Loss::Logistic, &[value("w1"), value("w2")]),
        );
        assert_abs_diff_eq!(minimum.risk, value("logistic_risk"), epsilon = 1e-7);
        assert_abs_diff_eq!(minimum.norm.unwrap(), value("norm"), epsilon = 1e-6);
        assert_abs_diff_eq!(score.risk, value("logistic_risk"), epsilon = 1e-7);
        assert_abs_diff_eq!(score.error, value("zero_one_risk"), epsilon = 1e-4);
    }
}

#[test]
fn the_error_under_a_flat_boundary_is_the_angle_over_pi() {
    // The second boundary is just as flat, but takes the path for two coordinates.
    for (signal, normal) in [("x1+2*x2-2*x3", [1.0, 2.0, -2.0]), ("x1^3+8*x2^3", [1.0, 2.0, 0.0])] {
        let (score, mut stream) = (scorer(signal, Labels::Sign, 3), ChaCha8Rng::seed_from_u64(0));
        for index in 0..600 {
            let spread = 10f64.powf(stream.random_range(-5.0..2.0));
            let mut w = normal.map(|entry| entry + spread * stream.random_range(-1.0..1.0));
            w[2] *= f64::from(index % 2);
            let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
            let angle = (dot(w, normal) / (dot(w, w) * dot(normal, normal)).sqrt()).min(1.0).acos();
            assert_abs_diff_eq!(score(&w).error, angle / PI, epsilon = 1e-4);
        }
    }
}

#[test]
fn errors_match_brute_force() {
    type Case = (&'static str, Labels, fn(f64, f64) -> f64);
    let cases: [Case; 7] = [
        ("3*x1+0.5*x2^3", Labels::Logistic, |a, b| 3.0 * a + 0.5 * b.powi(3)),
        ("40*(x1^2-x2)", Labels::Logistic, |a, b| 40.0 * (a * a - b)),
        ("x2^3-2*x2+0.3", Labels::Logistic, |_, b| b.powi(3) - 2.0 * b + 0.3),
        ("3*x1+0.5*x2^3", Labels::Sign, |a, b| 3.0 * a + 0.5 * b.powi(3)),
        ("x1*(x2-0.3)", Labels::Sign, |a, b| a * (b - 0.3)),
        ("(x1-0.6)^2+(x2+0.4)^2-0.05", Labels::Sign, |a, b| (a - 0.6).powi(2) + (b + 0.4).powi(2) - 0.05),
        ("x1^4-3*x1*x2+x2^5-0.2", Labels::Sign, |a, b| a.powi(4) - 3.0 * a * b + b.powi(5) - 0.2),
    ];
    let mut stream = ChaCha8Rng::seed_from_u64(0);
    for (text, labels, signal) in cases {
        let score = scorer(text, labels, 3);
        // A tilted grid, so that no boundary runs along it.
        let point = |((u, p), (v, q)): ((f64, f64), (f64, f64))| {
            let (a, b) = (u * 0.37f64.cos() - v * 0.37f64.sin(), u * 0.37f64.sin() + v * 0.37f64.cos());
            (a, b, p * q * if labels == Labels::Sign { signal(a, b).signum() } else { (signal(a, b) / 2.0).tanh() })
        };
        let grid: Vec<_> = nodes(3000)
            .flat_map(|u| nodes(3000).map(move |v| (u, v)))
            .filter(|(u, v)| u.1 * v.1 > 1e-11)
            .map(point)
            .collect();
        for outside in [0.0, 0.0, 0.003, 0.1, 1.0, 30.0] {
            let [a, b, c] = [1.0, 1.0, 0.7].map(|size| size * stream.random_range(-1.0..1.0));
            let sign = |score: f64| {
                if score.abs() > 6.0 * outside { score.signum() } else { libm::erf(score / outside / 2f64.sqrt()) }
            };
            let agreement: f64 = grid.iter().map(|(x1, x2, weight)| weight * sign(a * x1 + b * x2 + c)).sum();
            assert_abs_diff_eq!(score(&[a, b, outside, c]).error, (1.0 - agreement) / 2.0, epsilon = 1e-4);
        }
    }
}

#[test]
fn the_risk_with_an_intercept_matches_brute_force() {
    let score = scorer("1+2*x1-x2^2", Labels::Logistic, 3);
    for [a, b, outside, c] in [[1.0, -0.5, 0.3, 0.4], [0.0, 0.0, 0.0, -2.0], [-2.0, 1.0, 2.0, 1.0]] {
        let at = |x1: f64, x2: f64, z: f64| {
            let (chance, score) = (1.0 / (1.0 + (x2 * x2 - 2.0 * x1 - 1.0).exp()), a * x1 + b * x2 + outside * z + c);
            chance * softplus(-score) + (1.0 - chance) * softplus(score)
        };
        let grid = nodes(120)
            .flat_map(|u| nodes(120).flat_map(move |v| nodes(60).map(move |z| u.1 * v.1 * z.1 * at(u.0, v.0, z.0))));
        assert_abs_diff_eq!(score(&[a, b, outside, c]).risk, grid.sum::<f64>(), epsilon = 1e-7);
    }
}

#[test]
fn the_risk_under_a_curved_sign_boundary_matches_brute_force() {
    // Y = sign(x1 - g(x2)), so x1 can be integrated by hand.
    let g = |x2: f64| x2.powi(3) - x2 + 0.3;
    let mean = |f: &dyn Fn(f64) -> f64| nodes(100_000).map(|(z, weight)| weight * f(z)).sum::<f64>();
    let label_mean = |x2: f64| -libm::erf(g(x2) / 2f64.sqrt());
    let (a, b, c) = (30.0, -20.0, 5.0);
    let mean_margin = a * mean(&|x2| 2.0 * density(g(x2))) + mean(&|x2| (b * x2 + c) * label_mean(x2));
    let symmetric = mean(&|z| softplus(f64::hypot(a, b) * z + c).midpoint(softplus(-f64::hypot(a, b) * z - c)));
    assert_abs_diff_eq!(
        scorer("x1-x2^3+x2-0.3", Labels::Sign, 2)(&[a, b, c]).risk,
        symmetric - mean_margin / 2.0,
        epsilon = 1e-7
    );
}

#[test]
fn population_minimisers_of_known_models() {
    // A well-specified model is its own minimiser.
    let minimum =
        Risks::new(&source("3*x1-4*x2+1.5", Labels::Logistic, 2)).mixture_minimum(logistic(), 0.0, 0.0, true).unwrap();
    assert_abs_diff_eq!(minimum.norm.unwrap(), 5.0, epsilon = 1e-6);
    assert_abs_diff_eq!(minimum.intercept, 1.5, epsilon = 1e-6);

    for (signal, intercept) in [("x1+x2", false), ("x1-0.7", true), ("x1^3+x2^3", false), ("1+x1^2", true)] {
        let risks = Risks::new(&source(signal, Labels::Sign, 2));
        let (separable, pure_noise) = (
            risks.mixture_minimum(logistic(), 0.0, 0.0, intercept).unwrap(),
            risks.mixture_minimum(logistic(), 0.5, 0.0, intercept).unwrap(),
        );
        assert_eq!((separable.norm, separable.risk), (None, 0.0), "{signal}");
        assert_abs_diff_eq!(pure_noise.risk, 2f64.ln(), epsilon = 1e-8);
    }

    // The corrupted, penalised risk is flat at the minimiser.
    let source = source("x1-0.7", Labels::Sign, 1);
    let risks = Risks::new(&source);
    let minimum = risks.mixture_minimum(logistic(), 0.1, 0.05, true).unwrap();
    let clean = |w: f64, c: f64| risks.of_fits(source.address(0, 0))(Loss::Logistic, &[w, c]).risk;
    let objective = |w: f64, c: f64| 0.9 * clean(w, c) + 0.1 * clean(-w, -c) + 0.025 * w * w;
    let (w, c) = (minimum.norm.unwrap(), minimum.intercept);
    assert_abs_diff_eq!(objective(w + 1e-4, c), objective(w - 1e-4, c), epsilon = 1e-11);
    assert_abs_diff_eq!(objective(w, c + 1e-4), objective(w, c - 1e-4), epsilon = 1e-11);
}

#[test]
fn test_samples_are_unbiased() {
    // The same labels, written so that one is scored exactly and the other on samples.
    let (weights, sampled) = ([1.0, 0.5, -0.3, 0.8, 0.2], source("(x1+x2+x3-0.5)^3", Labels::Sign, 4));
    let (exact, risks) = (scorer("x1+x2+x3-0.5", Labels::Sign, 4)(&weights), Risks::new(&sampled));
    assert!(risks.test_points().is_some());
    let scores: Vec<_> =
        (0..200).map(|trial| risks.of_fits(sampled.address(trial, 0))(Loss::Logistic, &weights)).collect();
    assert_abs_diff_eq!(scores.iter().map(|score| score.risk).sum::<f64>() / 200.0, exact.risk, epsilon = 1e-3);
    assert_abs_diff_eq!(scores.iter().map(|score| score.error).sum::<f64>() / 200.0, exact.error, epsilon = 1e-3);
}

#[test]
fn every_loss_has_its_exact_risk() {
    for (text, labels) in [("1+2*x1-x2^2", Labels::Logistic), ("1+2*x1-x2^2", Labels::Sign), ("2*x1+1", Labels::Sign)] {
        let (source, bend) = (source(text, labels, 3), f64::from(text.contains("x2")));
        let risks = Risks::new(&source);
        // Sign labels jump at the same place in every row of this grid, which is bent to follow the boundary.
        let point = |(u, _): (f64, f64), (x2, weight): (f64, f64)| {
            let x1 = 2.0 * u + (bend * x2 * x2 - 1.0) / 2.0;
            (
                x1,
                x2,
                weight * density(x1) * 26.0 / 3000.0,
                if labels == Labels::Sign { f64::from(u > 0.0) } else { 1.0 / (1.0 + (-4.0 * u).exp()) },
            )
        };
        let grid: Vec<_> =
            nodes(3000).flat_map(|u| nodes(200).map(move |v| point(u, v))).filter(|point| point.2 > 1e-13).collect();
        for (&loss, [a, b, c]) in Loss::VARIANTS
            .iter()
            .flat_map(|loss| [[1.3, -0.4, 0.6], [0.2, 0.3, -1.1], [3.1, 0.9, 1.2]].map(|weights| (loss, weights)))
        {
            let at = |&(x1, x2, weight, chance): &(f64, f64, f64, f64)| {
                weight * (chance * loss.value(a * x1 + b * x2 + c) + (1.0 - chance) * loss.value(-a * x1 - b * x2 - c))
            };
            let found = risks.of_fits(source.address(0, 0))(loss, &[a, b, 0.0, c]).risk;
            let expected: f64 = grid.iter().map(at).sum();
            assert!((found - expected).abs() < 1e-4, "{loss} on {text}: {found} is not {expected}");
        }
    }
}

fn population(spec: Spec) -> (f64, f64) {
    let row = Sweep::new(&Spec { n: vec![50], trials: 1, ..spec }, &Hardware::default())
        .unwrap()
        .run(&mut drop)
        .unwrap()
        .rows()
        .remove(0);
    (row.population_risk.unwrap(), row.population_norm.unwrap())
}

#[test]
fn other_losses_have_their_population_minimisers() {
    // Least squares has w = E[Y X] for the corrupted label, and the unhinged loss that over l2.
    let correlation = f64::hypot(0.644_178_436_429_468_7, 0.243_079_391_302_153_53);
    let (risk, norm) = population(Spec { loss: vec![Loss::Square], rho: vec![0.2], ..Spec::default() });
    assert_abs_diff_eq!(norm, 0.6 * correlation, epsilon = 1e-6);
    assert_abs_diff_eq!(risk, 1.0 + (0.36 - 1.2) * correlation * correlation, epsilon = 1e-6);
    let (risk, _) = population(Spec { loss: vec![Loss::Unhinged], rho: vec![0.2], l2: vec![2.0], ..Spec::default() });
    assert_abs_diff_eq!(risk, 1.0 - 0.3 * correlation * correlation, epsilon = 1e-6);

    // For Y = sign(x1) the hinge's slope vanishes where exp(-1 / (2 w^2)) = (1 - 2 rho) / (1 - rho).
    let on_a_line = Spec { signal: "x1".into(), labels: Labels::Sign, d: vec![2], rho: vec![0.2], ..Spec::default() };
    let (_, norm) = population(Spec { loss: vec![Loss::Hinge], ..on_a_line.clone() });
    assert_abs_diff_eq!(norm, (-2.0 * 0.75f64.ln()).sqrt().recip(), epsilon = 1e-4);

    // Pure noise leaves the hinge flat around zero, and zero is what is reported.
    let (risk, norm) = population(Spec { loss: vec![Loss::Hinge], rho: vec![0.5], ..Spec::default() });
    assert!((risk - 1.0).abs() < 1e-4 && norm < 1e-4, "{risk}, {norm}");

    // Equal rates for both classes are symmetric noise, by the general path.
    let (risk, _) =
        population(Spec { noise: Noise::Class, rho: vec![0.1], rho_negative: vec![0.1], ..Spec::default() });
    assert_abs_diff_eq!(risk, number(&lee_barber()["population"][10]["logistic_risk"]), epsilon = 1e-6);

    // Regressing sign(x1 - 1/2) on uniform features has slope 3 and leaves a quarter.
    let uniform =
        Spec { features: FeatureKind::Uniform, signal: "x1-0.5".into(), intercept: true, rho: vec![0.0], ..on_a_line };
    let (risk, norm) = population(Spec { loss: vec![Loss::Square], ..uniform });
    assert!((risk - 0.25).abs() < 5e-3 && (norm - 3.0).abs() < 0.03);
}

#[test]
fn the_phase_boundary_is_candes_and_surs() {
    let expected = lee_barber();
    let boundary = |risks: &Risks, labels, rho: f64| {
        let boundary = phase::Boundary { points: risks.points(), labels, intercept: false };
        (boundary.ratio(rho), boundary.rate(boundary.ratio(rho)))
    };
    let sign = Risks::new(&source("x1", Labels::Sign, 1));
    for point in expected["boundary"].as_array().unwrap().iter().step_by(3) {
        let (ratio, rate) = boundary(&sign, Labels::Sign, number(&point["rho"]));
        assert_abs_diff_eq!(ratio, number(&point["kappa_star"]), epsilon = 1e-7);
        approx::assert_relative_eq!(rate.unwrap(), number(&point["rho"]), max_relative = 1e-4);
    }
    let (ratio, rate) = boundary(&Risks::new(&source("3*x1+0.5*x2^3", Labels::Logistic, 2)), Labels::Logistic, 0.0);
    assert_abs_diff_eq!(ratio, number(&expected["figure1_kappa_star"]), epsilon = 1e-6);
    assert_eq!(rate, None);
}

#[test]
fn a_long_scorer_near_the_boundary_keeps_its_small_risk() {
    let source = source("x1", Labels::Sign, 2);
    let risks = Risks::new(&source);
    for (loss, [a, b]) in
        [(Loss::SquaredHinge, [2000.0, 1.5]), (Loss::SquaredHinge, [3.0, 0.5]), (Loss::TLogistic, [344.0, 9.0])]
    {
        // The margin is a |x1| + b x2, and only small values of it cost much.
        let along = |x2: f64| {
            (0..20_000)
                .map(|step| (f64::from(step) + 0.5) / 20_000.0)
                .map(move |u| (6.5 * u.powi(3), 19.5 * u * u / 20_000.0, x2))
        };
        let cost = |(x1, width, x2): (f64, f64, f64)| 2.0 * density(x1) * width * loss.value(a * x1 + b * x2);
        let expected: f64 = nodes(200).map(|(x2, weight)| weight * along(x2).map(cost).sum::<f64>()).sum();
        assert_abs_diff_eq!(risks.of_fits(source.address(0, 0))(loss, &[a, b]).risk, expected, epsilon = 1e-6);
    }
}

fn logistic() -> NormalMixture {
    NormalMixture::of(Loss::Logistic).unwrap()
}

#[test]
fn a_point_on_the_boundary_is_scored_with_the_label_that_it_is_drawn_with() {
    // The signal is zero at (1, 0). With an intercept the square loss fits any labels of three points exactly.
    let (signal, loss, rho) = ("x2".into(), vec![Loss::Square], vec![0.0]);
    let spec = Spec { signal, loss, rho, n: vec![2000], trials: 4, intercept: true, ..Spec::long_servedio() };
    let rows = Sweep::new(&spec, &Hardware::default()).unwrap().run(&mut drop).unwrap().rows();
    assert_eq!(rows[0].error, Some(0.0));
    assert_abs_diff_eq!(rows[0].risk.unwrap(), 0.0, epsilon = 1e-6);
}
