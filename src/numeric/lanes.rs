//! SIMD vectors of float32 or float64, and the functions that losses are built from.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, SQRT_2};

use aligned_vec::{AVec, avec};
use fearless_simd::{SimdFloatElement, prelude::*};

pub trait Real:
    SimdFloatElement<Bits: From<u32> + Into<u64> + Send + Sync> + From<f32> + Into<f64> + Send + Sync + 'static
{
    const EPSILON: f64;
    const MANTISSA_BITS: u32;
    /// Terms of the series for exp, ln and atan that reach this precision.
    const TERMS: [usize; 3];
    /// Margins are cut off here, before exp(-margin) turns subnormal and slow.
    const LARGEST_MARGIN: f64;

    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const MANTISSA_BITS: u32 = 23;
    const TERMS: [usize; 3] = [8, 5, 9];
    const LARGEST_MARGIN: f64 = 60.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const MANTISSA_BITS: u32 = 52;
    const TERMS: [usize; 3] = [14, 11, 20];
    const LARGEST_MARGIN: f64 = 600.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

/// The widest vector of `T` in the instruction set `S`.
pub type Lanes<T, S> = <T as SimdFloatElement>::Native<S>;
pub type BitLanes<T, S> = <Lanes<T, S> as SimdFloat<S>>::Bits;

#[inline(always)]
pub fn splat<T: Real, S: Simd>(simd: S, value: f64) -> Lanes<T, S> {
    Lanes::<T, S>::splat(simd, T::of(value))
}

/// The vector at position `index` of `values`.
#[inline(always)]
pub fn load<V: SimdBase<S>, S: Simd>(simd: S, values: &[V::Element], index: usize) -> V {
    V::from_slice(simd, &values[index * V::LEN..][..V::LEN])
}

#[inline(always)]
pub fn store<V: SimdBase<S>, S: Simd>(vector: V, values: &mut [V::Element], index: usize) {
    vector.store_slice(&mut values[index * V::LEN..][..V::LEN]);
}

/// Zeros that start on a cache line.
pub fn zeros<T: Default + Clone>(len: usize) -> AVec<T> {
    avec![T::default(); len]
}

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

/// exp(-x) for x >= 0.
#[inline(always)]
pub fn exp_minus<T: Real, S: Simd>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let (x, rate) = (x.min(splat::<T, S>(simd, T::LARGEST_MARGIN)), splat::<T, S>(simd, -LOG2_E));
    // Adding this rounds to a whole number and leaves it in the mantissa's low bits.
    let rounder = splat::<T, S>(simd, 1.5 * (1u64 << T::MANTISSA_BITS) as f64);
    let whole = x.mul_add(rate, rounder);
    let fraction = x.mul_add(rate, rounder - whole);
    let mut power = splat::<T, S>(simd, EXP2_SERIES[T::TERMS[0] - 1]);
    for term in (0..T::TERMS[0] - 1).rev() {
        power = power.mul_add(fraction, splat::<T, S>(simd, EXP2_SERIES[term]));
    }
    Lanes::<T, S>::from_bits(power.to_bits() + (whole.to_bits() << T::MANTISSA_BITS))
}

/// ln(x) for a positive, normal x.
#[inline(always)]
pub fn ln<T: Real, S: Simd>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let one = splat::<T, S>(simd, 1.0);
    // x is 2^k times a number between 1 / sqrt(2) and sqrt(2). These are k plus the exponent's bias.
    let exponent = (x.to_bits() + one.to_bits() - splat::<T, S>(simd, FRAC_1_SQRT_2).to_bits()) >> T::MANTISSA_BITS;
    let rest = Lanes::<T, S>::from_bits(x.to_bits() + one.to_bits() - (exponent << T::MANTISSA_BITS));
    let large = splat::<T, S>(simd, (1u64 << T::MANTISSA_BITS) as f64).to_bits();
    let k = Lanes::<T, S>::from_bits(large | exponent)
        - Lanes::<T, S>::from_bits(large | (one.to_bits() >> T::MANTISSA_BITS));
    let ratio = (rest - one) / (rest + one);
    k.mul_add(T::of(LN_2), (ratio + ratio) * odd_series::<T, S>(simd, ratio * ratio, T::TERMS[1]))
}

#[inline(always)]
pub fn atan<T: Real, S: Simd>(simd: S, x: Lanes<T, S>) -> Lanes<T, S> {
    let (size, zero, one) = (x.abs(), splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0));
    // Turning by a quarter or half of pi leaves a tangent below tan(pi / 8).
    let (middling, steep) =
        (size.simd_gt(splat::<T, S>(simd, SQRT_2 - 1.0)), size.simd_gt(splat::<T, S>(simd, SQRT_2 + 1.0)));
    let turn = steep.select(splat::<T, S>(simd, FRAC_PI_2), middling.select(splat::<T, S>(simd, FRAC_PI_4), zero));
    let rest =
        steep.select(-one, middling.select(size - one, size)) / steep.select(size, middling.select(size + one, one));
    rest.mul_add(odd_series::<T, S>(simd, -rest * rest, T::TERMS[2]), turn).copysign(x)
}

/// 1 + x / 3 + x^2 / 5 + ...
#[inline(always)]
fn odd_series<T: Real, S: Simd>(simd: S, x: Lanes<T, S>, terms: usize) -> Lanes<T, S> {
    let mut sum = splat::<T, S>(simd, 1.0 / (2 * terms - 1) as f64);
    for term in (0..terms - 1).rev() {
        sum = sum.mul_add(x, T::of(1.0 / (2 * term + 1) as f64));
    }
    sum
}
