//! Gaussian-kernel sums on the CPU, a tile at a time, so that the kernel matrix is never stored.
//! Rows are scaled beforehand so that the kernel is exp(-|a - b|^2).

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::subsets::{RUN, Subsets, Tables, WIDTH};
use crate::Result;
use crate::numeric::lanes::{Lanes, Real, exp_minus, load, store};
use crate::numeric::{Interrupt, parallel};

/// A tile's sides. Both are multiples of the matrix product's own tiles.
const POINTS: usize = 12 * RUN;
const QUERIES: usize = 12 * WIDTH;
/// Shifts go in steps of this, so that a nearer point seldom changes one.
const SHIFT_STEP: f64 = 16.0;
/// An exponent x up to this leaves exp(-x) a normal float64.
const LAST_EXPONENT: f64 = 600.0;

/// One label vector. A point's coefficient is its mass times the entry of `by_class` for its label.
#[derive(Clone)]
pub struct LabelVector {
    pub labels: Vec<bool>,
    pub by_class: [f64; 2],
}

impl LabelVector {
    pub fn coefficient(&self, point: usize) -> f64 {
        self.by_class[usize::from(self.labels[point])]
    }

    /// The class with the larger coefficient. Forming the sum from its points' sum and all points' cancels least.
    fn heavier_class(&self) -> bool {
        self.by_class[1].abs() >= self.by_class[0].abs()
    }
}

/// Rows [-2 a, |a|^2, 1] for points and [b, 1, |b|^2] for queries, whose products are the squared distances.
fn lifted(points: MatRef<f64>, queries: MatRef<f64>) -> [Mat<f64>; 2] {
    let d = points.ncols();
    [(points, -2.0, d), (queries, 1.0, d + 1)].map(|(rows, factor, length_column)| {
        Mat::from_fn(rows.nrows(), d + 2, |row, column| match column {
            _ if column < d => factor * rows[(row, column)],
            _ if column == length_column => rows.row(row).squared_norm_l2(),
            _ => 1.0,
        })
    })
}

/// Shows `visit` each tile of lifted `points`: its first row, and each point's squared distances from `queries`.
fn for_each_tile(
    points: &Mat<f64>,
    queries: MatRef<f64>,
    interrupt: &Interrupt,
    mut visit: impl FnMut(usize, &[[f64; QUERIES]]),
) -> Result<()> {
    let mut distances = vec![[0.0; QUERIES]; POINTS];
    parallel::ranges(points.nrows(), POINTS).try_for_each(|rows| {
        let distances = &mut distances[..rows.len()];
        let product = faer::MatMut::from_column_major_slice_mut(distances.as_flattened_mut(), QUERIES, rows.len());
        let (product, points) = (product.subrows_mut(0, queries.nrows()), points.get(rows.clone(), ..));
        matmul(product, Accum::Replace, queries, points.transpose(), 1.0, Par::Seq);
        visit(rows.start, distances);
        interrupt.check()
    })
}

/// What is taken off each query's squared distances, lest its sum underflow: the least so far, rounded down.
#[simd]
fn lowered<S: Simd>(_simd: S, mut shifts: [f64; QUERIES], distances: &[[f64; QUERIES]]) -> [f64; QUERIES] {
    if shifts == [0.0; QUERIES] {
        return shifts;
    }
    for distances in distances {
        for (least, &distance) in shifts.iter_mut().zip(distances) {
            *least = if distance < *least { distance } else { *least };
        }
    }
    shifts.map(|least| (least.max(0.0) / SHIFT_STEP).floor() * SHIFT_STEP)
}

/// Each query's shift over all points.
pub fn shifts(points: MatRef<f64>, queries: MatRef<f64>, interrupt: &Interrupt) -> Result<Vec<f64>> {
    let [points, queries] = lifted(points, queries);
    let tiles = parallel::map(parallel::ranges(queries.nrows(), QUERIES), |rows| {
        let (mut shifts, count) = ([f64::MAX; QUERIES], rows.len());
        let lower = |_, distances: &_| shifts = dispatch!(Level::new(), simd => lowered(simd, shifts, distances));
        for_each_tile(&points, queries.get(rows, ..), interrupt, lower).map(|()| shifts[..count].to_vec())
    });
    Ok(tiles.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

/// Undoes a shift. A query so far out that this would underflow gets a tiny sum with the right sign and ratios.
pub fn restoring_factor(shift: f64) -> f64 {
    (-shift.min(LAST_EXPONENT)).exp()
}

/// For each query and each vector: the sum over points of the coefficient times the kernel.
pub fn sums<T: Real>(
    points: MatRef<f64>,
    masses: &[f64],
    label_vectors: &[LabelVector],
    queries: MatRef<f64>,
    interrupt: &Interrupt,
) -> Result<Mat<f64>> {
    let ([points, queries], classes) =
        (lifted(points, queries), Vec::from_iter(label_vectors.iter().map(LabelVector::heavier_class)));
    // The last subset is of all points.
    let holds = |subset: usize, point: usize| {
        label_vectors.get(subset).is_none_or(|vector| vector.labels[point] == classes[subset])
    };
    let subsets = Subsets::new(label_vectors.len() + 1, points.nrows(), holds);
    let mut sums = Mat::zeros(queries.nrows(), label_vectors.len());
    let tiles = parallel::map(parallel::row_blocks(sums.as_mut(), QUERIES), |(rows, mut sums)| {
        let mut tile = Tile::<T>::new(&subsets);
        for_each_tile(
            &points,
            queries.get(rows, ..),
            interrupt,
            |first, distances| dispatch!(Level::new(), simd => tile.add(simd, first, distances, &masses[first..])),
        )?;
        let factors = tile.shifts.map(restoring_factor);
        for (index, (vector, &class)) in label_vectors.iter().zip(&classes).enumerate() {
            let [light, heavy] = [!class, class].map(|class| vector.by_class[usize::from(class)]);
            for (query, sum) in sums.as_mut().col_mut(index).iter_mut().enumerate() {
                *sum = factors[query]
                    * (light * tile.sum(query, label_vectors.len()) + (heavy - light) * tile.sum(query, index));
            }
        }
        Ok(())
    });
    tiles.into_iter().collect::<Result<()>>().map(|()| sums)
}

/// The shifted sums of one tile of queries.
struct Tile<'a, T> {
    subsets: &'a Subsets,
    tables: Tables<T>,
    shifts: [f64; QUERIES],
    /// `[query / WIDTH][subset][query % WIDTH]`.
    sums: Vec<[f64; WIDTH]>,
}

impl<'a, T: Real> Tile<'a, T> {
    fn new(subsets: &'a Subsets) -> Self {
        let sums = vec![[0.0; WIDTH]; QUERIES / WIDTH * subsets.count];
        Self { subsets, tables: subsets.tables(), shifts: [f64::MAX; QUERIES], sums }
    }

    fn sum(&self, query: usize, subset: usize) -> f64 {
        self.sums[query / WIDTH * self.subsets.count + subset][query % WIDTH]
    }

    /// Adds the points from number `first` on.
    #[simd]
    fn add<S: Simd>(&mut self, simd: S, first: usize, distances: &[[f64; QUERIES]], masses: &[f64]) {
        let shifts = lowered(simd, self.shifts, distances);
        let before = std::mem::replace(&mut self.shifts, shifts);
        let mut terms = [[T::default(); WIDTH]; POINTS];
        for (block, sums) in self.sums.chunks_mut(self.subsets.count).enumerate() {
            let [shifts, before] = [&shifts, &before].map(|shifts| shifts.as_chunks::<WIDTH>().0[block]);
            for lane in (0..WIDTH).filter(|&lane| first > 0 && shifts[lane] < before[lane]) {
                let factor = (shifts[lane] - before[lane]).exp();
                sums.iter_mut().for_each(|sums| sums[lane] *= factor);
            }
            for ((term, distances), &mass) in terms.iter_mut().zip(distances).zip(masses) {
                for ((term, distance), shift) in
                    term.iter_mut().zip(distances.as_chunks::<WIDTH>().0[block]).zip(shifts)
                {
                    *term = T::of(distance - shift);
                }
                for index in 0..WIDTH / Lanes::<T, S>::LEN {
                    let exponent = load::<Lanes<T, S>, S>(simd, term, index).max(T::default());
                    store(exp_minus::<T, S>(simd, exponent) * T::of(mass), term, index);
                }
            }
            for (sums, &parts) in sums.iter_mut().zip(self.subsets.sums(first, &terms, &mut self.tables)) {
                (0..WIDTH).for_each(|lane| sums[lane] += parts[lane].into());
            }
        }
    }
}
