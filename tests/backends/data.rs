//! The drawn data: its distribution, and what a seed means.

use flipfit::{BackendChoice, FeatureKind, Labels, Noise, Spec, Sweep};
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use crate::{Test, for_each_group, hardware, tests};

pub const ALL: &[Test] = tests![
    a_seed_means_what_the_docs_say,
    labels_follow_the_model,
    independent_rates_have_their_own_data,
    each_noise_flips_at_its_rates
];

/// The features and labels of each group.
fn draw(backend: BackendChoice, spec: &Spec) -> Vec<(Vec<f32>, Vec<u32>)> {
    let mut drawn = Vec::new();
    for_each_group(backend, spec, |backend, scenario, plan| {
        backend.load(std::slice::from_ref(&scenario.group(plan))).unwrap();
        drawn.push((backend.features(0).unwrap(), backend.labels(0..1).unwrap()));
    });
    drawn
}

fn a_seed_means_what_the_docs_say(backend: BackendChoice) {
    let (n, d, seed) = (45, 3, 0x1234_5678_9abc_def0);
    let spec =
        Spec { n: vec![n], d: vec![d], rho: vec![0.0, 0.25], seed, first_trial: 7, trials: 1, ..Spec::default() };
    let (features, labels) = draw(backend, &spec).remove(0);
    let uniforms = |purpose: u32| {
        let key = [0x9abc_def0, 0x1234_5678, purpose, n as u32, d as u32, 0, 0, 0];
        let mut stream = ChaCha8Rng::from_seed(key.map(u32::to_le_bytes).concat().try_into().unwrap());
        stream.set_stream(7);
        (0..48 * d).map(|_| (f64::from(stream.next_u32()) + 0.5) / 2f64.powi(32)).collect::<Vec<_>>()
    };
    let (for_features, for_labels, for_flips) = (uniforms(0), uniforms(1), uniforms(2));
    for row in 0..n {
        let x: Vec<_> = features[row * d..][..d].iter().map(|&x| f64::from(x)).collect();
        for (column, x) in x.iter().enumerate() {
            let uniform = for_features[(row / 16 * d + column) * 16 + row % 16];
            assert_eq!(*x < 0.0, uniform > 0.5);
            approx::assert_abs_diff_eq!(libm::erfc(x.abs() / 2f64.sqrt()) / 2.0, uniform % 0.5, epsilon = 1.3e-4);
        }
        let clean = for_labels[row] < 1.0 / (1.0 + (-3.0 * x[0] - 0.5 * x[1].powi(3)).exp());
        assert_eq!(labels[row] & 3, u32::from(clean) | u32::from(clean != (for_flips[row] < 0.25)) << 1);
    }
    // Users' published numbers depend on every bit.
    let checksum = features.iter().fold(0u32, |sum, x| sum.wrapping_mul(31).wrapping_add(x.to_bits() >> 13));
    assert_eq!(checksum, 885_943_689);
}

fn labels_follow_the_model(backend: BackendChoice) {
    let (n, rho) = (200_000, vec![0.0, 0.01, 0.2, 0.5]);
    let signal = "0.1*x1 + 0.1*x2".into();
    let spec =
        Spec { n: vec![n], d: vec![2], signal, labels: Labels::Sign, rho: rho.clone(), trials: 1, ..Spec::default() };
    let (features, labels) = draw(backend, &spec).remove(0);
    let mean = |f: fn(&[f32]) -> f32| features.chunks(2).map(|x| f64::from(f(x))).sum::<f64>() / n as f64;
    let standard_error = (n as f64).sqrt().recip();
    assert!(mean(|x| x[0]).abs() < 4.0 * standard_error && mean(|x| x[0] * x[1]).abs() < 4.0 * standard_error);
    assert!((mean(|x| x[1] * x[1]) - 1.0).abs() < 6.0 * standard_error);

    assert!(features.chunks(2).any(|x| x[0] + x[1] == 0.0), "rounded features tie now and then");
    let mut flips = [0.0; 4];
    for (x, bits) in features.chunks(2).zip(labels) {
        let flipped = if f64::from(x[0]) * (1.0 + 1e-9) + f64::from(x[1]) > 0.0 { !bits } else { bits } & 15;
        assert!([0, 8, 12, 14].contains(&flipped), "flips are nested, and there are none at rho = 0");
        (0..4).for_each(|member| flips[member] += f64::from(flipped >> member & 1) / n as f64);
    }
    for (found, rho) in flips.iter().zip(rho) {
        assert!((found - rho).abs() <= 4.0 * (rho * (1.0 - rho)).sqrt() * standard_error, "{found} at {rho}");
    }
}

fn independent_rates_have_their_own_data(backend: BackendChoice) {
    let spec = Spec { n: vec![20], d: vec![2], rho: vec![0.0, 0.1], independent: true, trials: 1, ..Spec::default() };
    let both = draw(backend, &spec);
    assert_ne!(both[0].0, both[1].0);
    assert_eq!(draw(backend, &Spec { rho: vec![0.1], ..spec })[0], both[1], "a rate's data ignores the other rates");
}

fn each_noise_flips_at_its_rates(backend: BackendChoice) {
    let base = Spec {
        n: vec![4000],
        d: vec![2],
        signal: "x1-0.5".into(),
        labels: Labels::Sign,
        rho: vec![0.3],
        trials: 20,
        ..Spec::default()
    };
    // P(Z > 0.5), and the mean of exp(-s^2 / (2 v)) for s ~ N(-0.5, 1) and v = 1.25 / 4.
    let (positives, exposure) = (0.308_537_54, (0.3125f64 / 1.3125).sqrt() * (-0.125f64 / 1.3125).exp());
    let by_class = Spec { noise: Noise::Class, rho_negative: vec![0.1], ..base.clone() };
    let cases = [
        (by_class.clone(), 0.3 * positives + 0.1 * (1.0 - positives)),
        (Spec { features: FeatureKind::Uniform, signal: "x1-0.75".into(), ..by_class }, 0.3 * 0.25 + 0.1 * 0.75),
        (Spec { noise: Noise::Boundary, ..base.clone() }, 0.3 * exposure),
        (Spec { clean_fraction: 0.25, ..base }, 0.3 * 0.75),
    ];
    for ((spec, rate), test_size) in cases.iter().flat_map(|case| [(case, None), (case, Some(10))]) {
        let rows =
            Sweep::new(&Spec { test_size, ..spec.clone() }, &hardware(backend)).unwrap().run(&mut drop).unwrap().rows();
        approx::assert_abs_diff_eq!(rows[0].flip_rate.unwrap(), rate, epsilon = 0.006);
    }
}
