//! Do the features say anything about the label? Refits under 999 shuffles of the labels, in one batch.

use flipfit::{Batch, FitSpec, Hardware};
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

fn main() -> flipfit::Result<()> {
    let (n, d, mut stream) = (500, 8, ChaCha8Rng::seed_from_u64(0));
    let x: Vec<f64> = (0..n * d).map(|_| stream.random_range(-1.0..1.0)).collect();
    let mut labels: Vec<i8> = x.chunks(d).map(|row| stream.random_bool(0.5 + 0.15 * row[0]).into()).collect();

    let mut y = labels.clone();
    for _ in 0..999 {
        labels.shuffle(&mut stream);
        y.extend(&labels);
    }
    let batch = Batch { x: &x, y: &y, n, d, row_weights: None, starts: None };
    let objectives = batch.fit(&FitSpec::default(), &Hardware::default(), &mut |_done| ())?.objective;

    let as_good = objectives.iter().filter(|&&objective| objective <= objectives[0]).count();
    println!("p = {}", as_good as f64 / objectives.len() as f64);
    Ok(())
}
