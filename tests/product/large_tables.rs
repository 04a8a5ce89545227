//! Exact fits to tables that are badly scaled, and large enough for threads to share their work.

use flipfit::solver::Status;
use flipfit::{BackendChoice, Dataset, FitSpec, Hardware, Scorer};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 9001;

/// Each column is the last plus noise, so they are strongly correlated. The first are repeated `repeats` times.
fn walks(d: usize, repeats: usize) -> Dataset {
    let mut stream = ChaCha8Rng::seed_from_u64(0);
    let mut walk = vec![5.0; ROWS];
    let mut step = |_| {
        walk.iter_mut().for_each(|x| *x += stream.random_range(-1.0..1.0));
        walk.clone()
    };
    let mut columns: Vec<_> = (0..d).map(&mut step).collect();
    columns.extend_from_within(..repeats);
    let labels = columns[3].iter().map(|x| x + stream.random_range(-2.0..2.0) > 5.5).collect();
    Dataset::new(columns, labels)
}

/// The weights, with the intercept last.
fn fit(data: &Dataset, l2: f64, threads: usize) -> Vec<f64> {
    let (spec, hardware) =
        (FitSpec { l2, ..FitSpec::default() }, Hardware { backend: BackendChoice::Cpu, ..Hardware::default() });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let fitted = pool.install(|| spec.run(data, &hardware)).unwrap();
    assert_eq!(fitted.status, Status::Converged);
    let Scorer::Linear { weights, intercept } = fitted.scorer else { panic!("the fit is linear") };
    [weights, vec![intercept]].concat()
}

/// Each entry of the gradient is measured against its own column's size.
fn assert_flat(data: &Dataset, l2: f64, weights: &[f64]) {
    let columns = [&data.columns[..], &[vec![1.0; ROWS]]].concat();
    let residual = |row: usize| {
        let score: f64 = columns.iter().zip(weights).map(|(column, weight)| column[row] * weight).sum();
        1.0 / (1.0 + (-score).exp()) - f64::from(data.labels[row])
    };
    let residuals: Vec<_> = (0..ROWS).map(residual).collect();
    for (index, (column, weight)) in columns.iter().zip(weights).enumerate() {
        let pull = if index < data.columns.len() { l2 * weight } else { 0.0 };
        let entry = column.iter().zip(&residuals).map(|(x, residual)| x * residual).sum::<f64>() / ROWS as f64 + pull;
        let size = column.iter().map(|x| x.abs()).sum::<f64>() / ROWS as f64;
        assert!(entry.abs() < 1e-12 * size, "l2 {l2}, column {index} of size {size:e}: {entry:e}");
    }
}

#[test]
fn a_penalty_holds_on_columns_of_any_size() {
    for scales in [[1e-9, 1.0, 1.0], [1e-17, 1.0, 1e12], [1e-90, 1e-30, 1e-29], [1e90, 1e-6, 1e20]] {
        let mut data = walks(8, 0);
        for (column, scale) in [1, 4, 7].into_iter().zip(scales) {
            data.columns[column].iter_mut().for_each(|x| *x *= scale);
        }
        assert_flat(&data, 0.01, &fit(&data, 0.01, 1));
        // A dependency, between columns that may be tiny.
        data = Dataset::new([&data.columns[..], &data.columns[1..2]].concat(), data.labels);
        assert_flat(&data, 0.01, &fit(&data, 0.01, 1));
    }
}

#[test]
fn the_gradient_vanishes_on_the_users_columns_whatever_the_threads() {
    for (repeats, l2) in [(0, 0.0), (0, 0.05), (2, 0.0), (2, 0.05)] {
        let data = walks(130, repeats);
        let weights = fit(&data, l2, 1);
        assert_eq!(weights, fit(&data, l2, 5));

        assert_flat(&data, l2, &weights);
        // Of all minimisers it is the shortest.
        (0..repeats).for_each(|column| assert!((weights[column] - weights[130 + column]).abs() < 1e-10));
    }
}
