//! Sums of the same terms over many subsets, by the method of the Four Russians.
//!
//! All 32 sums of five terms are tabulated once, and then each subset takes one addition where a product takes five.

use aligned_vec::AVec;

use crate::numeric::lanes::{Real, zeros};
use crate::numeric::parallel;

/// A term is this many numbers side by side.
pub const WIDTH: usize = 16;
const BITS: usize = 5;
/// The tables of one run have 256 entries in all, which a byte can name and the first-level cache can hold.
const TABLES: usize = 8;
/// Terms in one pass over the subsets.
pub const RUN: usize = BITS * TABLES;

pub struct Subsets {
    pub count: usize,
    /// For each run of terms and each subset, its entry in each table.
    entries: Vec<Vec<[u8; TABLES]>>,
}

/// One thread's tables.
pub struct Tables<T> {
    entries: AVec<T>,
    sums: AVec<T>,
}

impl Subsets {
    /// `holds` says whether a subset has a term.
    pub fn new(count: usize, terms: usize, holds: impl Fn(usize, usize) -> bool + Sync) -> Self {
        let entry = |subset: usize, run: usize, table: usize| {
            let first = run * RUN + table * BITS;
            let bits = (first..terms.min(first + BITS)).map(|term| u8::from(holds(subset, term)) << (term - first));
            ((table as u8) << BITS) + bits.sum::<u8>()
        };
        let of_run = |run| (0..count).map(|subset| std::array::from_fn(|table| entry(subset, run, table))).collect();
        Self { count, entries: parallel::each(0..terms.div_ceil(RUN), RUN * count, of_run) }
    }

    pub fn tables<T: Real>(&self) -> Tables<T> {
        Tables { entries: zeros(256 * WIDTH), sums: zeros(self.count * WIDTH) }
    }

    /// Each subset's sum over `terms`, which are whole runs from term number `first` on.
    #[inline(always)]
    pub fn sums<'a, T: Real>(&self, first: usize, terms: &[[T; WIDTH]], tables: &'a mut Tables<T>) -> &'a [[T; WIDTH]] {
        let (sums, _) = tables.sums.as_chunks_mut::<WIDTH>();
        let table: &mut [_; 256] = tables.entries.as_chunks_mut::<WIDTH>().0.try_into().expect("it has 256 entries");
        sums.fill([T::default(); WIDTH]);
        for (terms, entries) in terms.as_chunks::<RUN>().0.iter().zip(&self.entries[first / RUN..]) {
            for (table, terms) in table.as_chunks_mut::<{ 1 << BITS }>().0.iter_mut().zip(terms.as_chunks::<BITS>().0) {
                for (bit, &term) in terms.iter().enumerate() {
                    let (without, with) = table.split_at_mut(1 << bit);
                    with.iter_mut().zip(without).for_each(|(with, without)| *with = add(*without, term));
                }
            }
            for (sum, entries) in sums.iter_mut().zip(entries) {
                let mut total = *sum;
                for &[left, right] in entries.as_chunks().0 {
                    total = add(total, add(table[usize::from(left)], table[usize::from(right)]));
                }
                *sum = total;
            }
        }
        sums
    }
}

#[inline(always)]
fn add<T: Real>(mut left: [T; WIDTH], right: [T; WIDTH]) -> [T; WIDTH] {
    for lane in 0..WIDTH {
        left[lane] += right[lane];
    }
    left
}
