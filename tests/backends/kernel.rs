//! Kernel sums against the formula.

use faer::Mat;
use flipfit::BackendChoice;
use flipfit::internals::{Engine, LabelVector, kernel_sums};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::{Test, hardware, tests};

pub const ALL: &[Test] = tests![kernel_sums_match_the_formula, a_wide_bandwidth_keeps_the_linear_limit];

fn kernel_sums_match_the_formula(backend: BackendChoice) {
    let (engine, mut stream) = (Engine::open(&hardware(backend), &[], 0.0).unwrap(), ChaCha8Rng::seed_from_u64(0));
    // In the last two, most sums are far below what float32 can hold.
    for (points, queries, d, vectors, bandwidth) in
        [(1, 1, 1, 1, 1.0), (531, 70, 5, 67, 0.7), (40, 600, 33, 3, 2.0), (1100, 20, 6, 2, 0.06), (30, 20, 1, 2, 0.005)]
    {
        let mut random = |rows, columns| Mat::from_fn(rows, columns, |_, _| stream.random_range(-1.0..1.0));
        let (x, z, draws): (Mat<f64>, _, _) = (random(points, d), random(queries, d), random(points + 1, vectors + 1));
        let masses: Vec<_> = (0..points).map(|point| draws[(point, vectors)].abs()).collect();
        // Either class may outweigh the other by far.
        let vector = |vector: usize| LabelVector {
            labels: (0..points).map(|point| draws[(point, vector)] > 0.3).collect(),
            by_class: [-1.0, 1e6f64.powf(draws[(points, vector)])],
        };
        let label_vectors: Vec<_> = (0..vectors).map(vector).collect();
        let found = kernel_sums::sums(&engine, x.as_ref(), &masses, &label_vectors, z.as_ref(), bandwidth).unwrap();
        for (query, vector) in (0..queries).flat_map(|query| (0..vectors).map(move |vector| (query, vector))) {
            let terms = (0..points).map(|point| {
                masses[point]
                    * label_vectors[vector].by_class[usize::from(label_vectors[vector].labels[point])]
                    * (-(x.row(point) - z.row(query)).squared_norm_l2() / (2.0 * bandwidth * bandwidth)).exp()
            });
            let (expected, scale) = (terms.clone().sum::<f64>(), terms.map(f64::abs).sum::<f64>());
            let tolerance = if backend == BackendChoice::Reference { 1e-10 } else { 1e-4 };
            assert!(
                (found[(query, vector)] - expected).abs() <= (tolerance * scale).max(1e-250),
                "{} is not {expected}",
                found[(query, vector)]
            );
        }
    }
}

/// With balanced classes the kernel's constant part cancels, and what is left is linear in the query.
fn a_wide_bandwidth_keeps_the_linear_limit(backend: BackendChoice) {
    let (engine, bandwidth) = (Engine::open(&hardware(backend), &[], 0.0).unwrap(), 3000.0);
    let points = Mat::from_fn(1000, 1, |row, _| (row as f64 - 499.5) / 500.0);
    let vector = LabelVector { labels: (0..1000).map(|row| row >= 500).collect(), by_class: [-1.0, 1.0] };
    let found =
        kernel_sums::sums(&engine, points.as_ref(), &[1e-3; 1000], &[vector], points.as_ref(), bandwidth).unwrap();
    for row in 0..1000 {
        approx::assert_abs_diff_eq!(found[(row, 0)] * bandwidth * bandwidth, 0.5 * points[(row, 0)], epsilon = 1e-6);
    }
}
