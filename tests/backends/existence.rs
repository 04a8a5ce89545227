//! Proved verdicts against what is known of their frequencies. python/tests compares them, fit by fit, with linear
//! programs.

use flipfit::{BackendChoice, Spec, Sweep, ThresholdRow};

use crate::support::{lee_barber, number};
use crate::{Test, hardware, tests};

pub const ALL: &[Test] =
    tests![random_labels_follow_covers_formula, counts_match_those_of_linear_programs, one_flip_in_n_is_not_enough];

fn threshold(backend: BackendChoice, n: usize, d: usize, rho: Vec<f64>, trials: usize) -> Vec<ThresholdRow> {
    let spec = Spec { n: vec![n], d: vec![d], rho, trials, ..Spec::threshold() };
    let rows = Sweep::new(&spec, &hardware(backend)).unwrap().run(&mut drop).unwrap().threshold_rows();
    assert!(rows.iter().all(|row| row.undecided == 0 && row.exists + row.separable == trials as u64));
    rows
}

fn random_labels_follow_covers_formula(backend: BackendChoice) {
    for (n, d, chance) in
        [(4, 2, 0.5), (10, 3, 0.08984375), (20, 12, 0.820_358_276_367_187_5), (110, 50, 0.169_092_706_098_330_58)]
    {
        let trials = if backend == BackendChoice::Gpu { 200 } else { 3000 };
        let separable = 1.0 - threshold(backend, n, d, vec![0.5], trials)[0].p_exists;
        assert!(
            (separable - chance).abs() < 4.0 * (chance * (1.0 - chance) / trials as f64).sqrt(),
            "{separable} at n = {n}"
        );
    }
}

fn counts_match_those_of_linear_programs(backend: BackendChoice) {
    let (shapes, trials) = if backend == BackendChoice::Gpu { (1, 10) } else { (2, 100) };
    for known in lee_barber()["existence"].as_array().unwrap().iter().take(shapes) {
        let rates = known["rho"].as_array().unwrap().iter().map(number).collect();
        let rows = threshold(backend, number(&known["n"]) as usize, number(&known["d"]) as usize, rates, trials);
        for (row, exists) in rows.iter().zip(known["exists"].as_array().unwrap()) {
            let (theirs, ours) = (number(&known["trials"]), trials as f64);
            let pooled = (number(exists) + row.exists as f64) / (theirs + ours);
            let standard_error = (pooled * (1.0 - pooled) * (1.0 / theirs + 1.0 / ours)).sqrt();
            assert!((row.p_exists - number(exists) / theirs).abs() <= 4.0 * standard_error, "{row:?}");
        }
    }
}

/// Lee and Barber's example: a trial in which no label is flipped is separable.
fn one_flip_in_n_is_not_enough(backend: BackendChoice) {
    let row = threshold(backend, 200, 10, vec![1.0 / 200.0], 300).remove(0);
    assert!(row.separable as f64 / 300.0 >= (1.0 - 1.0 / 200f64).powi(200), "{row:?}");
}
