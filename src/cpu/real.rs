//! What the kernels need to know of float32 and float64.

use aligned_vec::{AVec, avec};
use fearless_simd::{Simd, SimdBase, SimdFloat, SimdFloatElement};

pub trait Real:
    SimdFloatElement<Bits: From<u32> + Into<u64> + Send + Sync> + From<f32> + Into<f64> + Send + Sync + 'static
{
    const EPSILON: f64;
    const MANTISSA_BITS: u32;
    /// Terms of the exponential's series that reach this precision.
    const EXP_TERMS: usize;
    /// Margins are cut off here, before exp(-margin) turns subnormal and slow.
    const LARGEST_MARGIN: f64;

    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
    const MANTISSA_BITS: u32 = 23;
    const EXP_TERMS: usize = 8;
    const LARGEST_MARGIN: f64 = 60.0;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const EPSILON: f64 = f64::EPSILON;
    const MANTISSA_BITS: u32 = 52;
    const EXP_TERMS: usize = 14;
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
