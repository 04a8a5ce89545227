//! What is learnt of a matrix one column at a time.

use faer::{ColRef, Mat};

/// Noise soon puts both labels into a set of rows larger than this.
const WITNESS_ROWS: usize = 512;

/// `Table` describes these.
pub struct Column {
    pub mean: f64,
    pub size: f64,
    pub squeeze: f64,
    pub witnesses: Vec<Vec<u32>>,
}

impl Column {
    /// Centres `values` if there is an intercept, and scales them to a norm of one.
    pub fn prepare(values: &mut [f64], intercept: bool) -> Self {
        let witnesses = witnesses(values, intercept).collect();
        let mean = if intercept { centre(values) } else { 0.0 };
        let size = Some(ColRef::from_slice(values).norm_l2()).filter(|&size| size > 1e-140).unwrap_or(1.0);
        values.iter_mut().for_each(|x| *x /= size);
        Self { mean, size, squeeze: squeeze(values), witnesses }
    }
}

pub fn columns_of(matrix: &mut Mat<f64>) -> impl Iterator<Item = &mut [f64]> {
    matrix.col_iter_mut().map(|column| column.try_as_col_major_mut().expect("columns are contiguous").as_slice_mut())
}

/// The least and the greatest. In eight lanes, so that it vectorises.
pub fn range(values: &[f64]) -> (f64, f64) {
    let (mut lows, mut highs, (runs, rest)) = ([f64::MAX; 8], [f64::MIN; 8], values.as_chunks::<8>());
    for run in runs {
        lows = std::array::from_fn(|lane| if run[lane] < lows[lane] { run[lane] } else { lows[lane] });
        highs = std::array::from_fn(|lane| if run[lane] > highs[lane] { run[lane] } else { highs[lane] });
    }
    (
        lows.iter().chain(rest).copied().fold(f64::MAX, f64::min),
        highs.iter().chain(rest).copied().fold(f64::MIN, f64::max),
    )
}

/// Returns the mean. Going by the first value makes a constant column exactly zero, and keeps a large offset's digits.
fn centre(column: &mut [f64]) -> f64 {
    let first = column[0];
    column.iter_mut().for_each(|x| *x -= first);
    let mean = ColRef::from_slice(column).sum() / column.len() as f64;
    column.iter_mut().for_each(|x| *x -= mean);
    first + mean
}

/// The usual distance from the median, among the values that differ from it, over the root mean square.
/// `column` has a norm of one. Ordinary long tails, up to a factor of ten, count as no squeeze.
fn squeeze(column: &[f64]) -> f64 {
    let median = |mut values: Vec<f64>| {
        let middle = values.len().checked_sub(1)? / 2;
        Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
    };
    let sample = || column.iter().step_by(column.len().div_ceil(64)).copied();
    let centre = median(sample().collect()).unwrap_or(0.0);
    let usual = median(sample().map(|x| (x - centre).abs()).filter(|&distance| distance > 0.0).collect());
    usual.map_or(1.0, |usual| 10.0 * usual * (column.len() as f64).sqrt())
}

/// The few rows that leave the column's least or greatest value. Without an intercept that value must be zero.
fn witnesses(column: &[f64], intercept: bool) -> impl Iterator<Item = Vec<u32>> {
    let (low, high) = range(column);
    let ends = if intercept { vec![low, high] } else { vec![0.0; usize::from(low >= 0.0 || high <= 0.0)] };
    let others = move |end: f64| {
        (0..).zip(column).filter(|(_, x)| **x != end).map(|(row, _)| row).take(WITNESS_ROWS + 1).collect()
    };
    ends.into_iter().map(others).filter(|rows: &Vec<u32>| (1..=WITNESS_ROWS).contains(&rows.len()))
}
