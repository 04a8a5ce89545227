//! The logistic loss and its slope, for a panel of scores at once.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::evaluate::Totals;
use super::real::{BitLanes, Lanes, Real, load, splat, store};

/// The Taylor coefficients of 2^x.
const EXP2_SERIES: [f64; 14] = {
    let mut series = [1.0; 14];
    let mut power = 1;
    while power < series.len() {
        series[power] = series[power - 1] * LN_2 / power as f64;
        power += 1;
    }
    series
};

/// Turns one fit's `scores` into the loss's derivatives in them. Its labels are bit `member` of `labels`.
#[simd]
pub fn slopes<T: Real, S: Simd>(simd: S, scores: &mut [T], labels: &[T::Bits], member: usize) -> Totals {
    let (zero, one) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
    let sign_bit = splat::<T, S>(simd, -0.0).to_bits();
    let to_sign_bit = (8 * size_of::<T>() - 1 - member) as u32;
    // The loss is max(-margin, 0) + log(1 + e), and one logarithm serves a whole product of (1 + e).
    let (mut wrong_side, mut product, mut greatest) = (zero, one, splat::<T, S>(simd, f64::NEG_INFINITY));
    let lanes = Lanes::<T, S>::LEN;
    for (scores, labels) in scores.chunks_exact_mut(lanes).zip(labels.chunks_exact(lanes)) {
        let positive = (load::<BitLanes<T, S>, S>(simd, labels, 0) << to_sign_bit) & sign_bit;
        let against = Lanes::<T, S>::from_bits(load::<Lanes<T, S>, S>(simd, scores, 0).to_bits() ^ positive);
        let e = exp_minus::<T, S>(simd, against.abs());
        let slope = against.simd_gt(zero).select(one, e) / (one + e);
        store(Lanes::<T, S>::from_bits(slope.to_bits() ^ positive), scores, 0);
        wrong_side += against.max(zero);
        product = product.mul_add(e, product);
        greatest = greatest.max(against);
    }
    let product: f64 = product.as_slice().iter().map(|&factor| factor.into()).product();
    Totals { loss: wrong_side.reduce_sum().into() + product.ln(), least_margin: -greatest.reduce_max().into() }
}

/// exp(-x) for x >= 0.
#[inline(always)]
fn exp_minus<T: Real, S: Simd>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let (x, rate) = (x.min(splat::<T, S>(simd, T::LARGEST_MARGIN)), splat::<T, S>(simd, -LOG2_E));
    // Adding this rounds to a whole number and leaves it in the mantissa's low bits.
    let rounder = splat::<T, S>(simd, 1.5 * (1u64 << T::MANTISSA_BITS) as f64);
    let whole = x.mul_add(rate, rounder);
    let fraction = x.mul_add(rate, rounder - whole);
    let mut power = splat::<T, S>(simd, EXP2_SERIES[T::EXP_TERMS - 1]);
    for term in (0..T::EXP_TERMS - 1).rev() {
        power = power.mul_add(fraction, splat::<T, S>(simd, EXP2_SERIES[term]));
    }
    Lanes::<T, S>::from_bits(power.to_bits() + (whole.to_bits() << T::MANTISSA_BITS))
}
