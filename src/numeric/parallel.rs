//! Work on one large matrix, shared among threads. The sizes alone fix the pieces, so threads change no result.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use faer::MatMut;
use rayon::prelude::*;

/// Steps of about a nanosecond in a piece: enough to repay waking a thread.
const PIECE_STEPS: usize = 1 << 20;
const MOST_PIECES: usize = 64;

thread_local! {
    static LIMIT: RefCell<Limit> = RefCell::default();
}

/// The threads that take the work which one thread shares out. By default they are the whole process's.
#[derive(Clone, Default)]
pub struct Limit(Option<Arc<rayon::ThreadPool>>);

impl Limit {
    pub fn new(threads: Option<usize>) -> Self {
        let pool =
            |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started");
        Self(threads.map(pool).map(Arc::new))
    }

    pub fn of_this_thread() -> Self {
        LIMIT.with_borrow(Self::clone)
    }

    /// Makes the limit hold for the calling thread from now on.
    pub fn impose(self) {
        LIMIT.set(self);
    }
}

/// Runs `work`, which uses rayon, within this thread's limit.
pub fn share<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match Limit::of_this_thread().0 {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// How many of `count` items go in a piece, if each takes `steps`.
pub fn piece_size(count: usize, steps: usize) -> usize {
    PIECE_STEPS.div_ceil(steps.max(1)).max(count.div_ceil(MOST_PIECES))
}

pub fn ranges(count: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(size).map(move |first| first..count.min(first + size))
}

/// Blocks of `size` rows, each with its range.
pub fn row_blocks(matrix: MatMut<f64>, size: usize) -> impl Iterator<Item = (Range<usize>, MatMut<f64>)> {
    ranges(matrix.nrows(), size).scan(Some(matrix), |rest, rows| {
        let (block, others) = rest.take()?.split_at_row_mut(rows.len());
        *rest = Some(others);
        Some((rows, block))
    })
}

/// `work` on each of `pieces`, in their order. A single piece stays on this thread.
pub fn map<Piece: Send, T: Send>(pieces: impl Iterator<Item = Piece>, work: impl Fn(Piece) -> T + Sync) -> Vec<T> {
    let pieces: Vec<_> = pieces.collect();
    if pieces.len() > 1 {
        share(|| pieces.into_par_iter().with_max_len(1).map(&work).collect())
    } else {
        pieces.into_iter().map(work).collect()
    }
}

/// `work` on each of `items`, which take `steps` each.
pub fn each<Item: Send, T: Send>(
    items: impl Iterator<Item = Item>,
    steps: usize,
    work: impl Fn(Item) -> T + Sync,
) -> Vec<T> {
    let items: Vec<_> = items.collect();
    if items.len() * steps > PIECE_STEPS {
        share(|| items.into_par_iter().map(&work).collect())
    } else {
        items.into_iter().map(work).collect()
    }
}

/// `count` values, which take `steps` each. `fill` gets a piece's range and its place among them.
pub fn filled<T: Clone + Default + Send>(
    count: usize,
    steps: usize,
    fill: impl Fn(Range<usize>, &mut [T]) + Sync,
) -> Vec<T> {
    let (mut values, size) = (vec![T::default(); count], piece_size(count, steps));
    map(ranges(count, size).zip(values.chunks_mut(size)), |(range, values)| fill(range, values));
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_holds_for_nested_work_too() {
        for threads in [1, 3] {
            Limit::new(Some(threads)).impose();
            assert_eq!(map(0..2, |_| map(0..2, |_| rayon::current_num_threads())), [[threads; 2]; 2]);
        }
    }
}
