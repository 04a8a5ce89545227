//! Stratified splits of a data set into training and test rows.

use rand::Rng;

use super::Dataset;
use super::stream::{Address, Purpose};

/// Training and test rows, with `held_out` of each class among the latter. Training rows come in a random order
/// in which every stretch has both classes in proportion, so the first few are a stratified sample too.
pub fn stratify(rows: &Dataset, held_out: [usize; 2], address: Address) -> (Vec<usize>, Vec<usize>) {
    let mut stream = address.open(Purpose::Split, 0);
    let mut shuffled: Vec<_> = (0..rows.rows()).map(|row| (stream.next_u64(), row)).collect();
    shuffled.sort_unstable();
    let (mut train, mut test) = (Vec::new(), Vec::new());
    for class in [false, true] {
        let members: Vec<_> = shuffled.iter().map(|&(_, row)| row).filter(|&row| rows.labels[row] == class).collect();
        let (out, kept) = members.split_at(held_out[usize::from(class)]);
        test.extend(out);
        train.extend(kept.iter().enumerate().map(|(rank, &row)| ((rank as f64 + 0.5) / kept.len() as f64, row)));
    }
    train.sort_by(|a, b| a.0.total_cmp(&b.0));
    (train.into_iter().map(|(_, row)| row).collect(), test)
}
