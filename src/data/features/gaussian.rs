//! Independent standard normal features, whose draws are identical on every device.
//!
//! A draw inverts the distribution function in integer arithmetic, by one quadratic for each 32nd
//! of an octave of tail probability, and rounds to float16's 11 bits. `shaders/distributions/gaussian.wgsl` mirrors it.

use std::f64::consts::{FRAC_2_PI, TAU};
use std::sync::LazyLock;

use fearless_simd::{Level, dispatch};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::{Distribution, Parameters};
use crate::Result;
use crate::numeric::normal::tail;

#[derive(Debug)]
pub struct Gaussian;

impl Gaussian {
    pub fn new(_: &Parameters) -> Result<Self> {
        Ok(Self)
    }
}

impl Distribution for Gaussian {
    fn fill(&self, stream: &mut ChaCha8Rng, columns: &mut [f32], _: usize) {
        fill_normal(stream, columns);
    }

    fn moment(&self, power: usize) -> f64 {
        if power % 2 == 1 { 0.0 } else { (1..power).step_by(2).map(|odd| odd as f64).product() }
    }

    fn least_variance(&self, _: usize, _: bool) -> f64 {
        1.0
    }

    /// By Gordon's inequality, which fails with probability below 3e-11. The last term allows for rounded features.
    fn least_mean_projection(&self, rows: usize, width: usize) -> f64 {
        let (rows, width) = (rows as f64, width as f64);
        FRAC_2_PI.sqrt() - (width / rows).sqrt() - 7.0 / rows.sqrt() - width.sqrt() / 2048.0
    }

    fn is_continuous(&self) -> bool {
        true
    }

    fn is_standard_normal(&self) -> bool {
        true
    }

    fn fits_float16(&self) -> bool {
        true
    }

    fn shader_table(&self) -> &[[u32; 2]] {
        &*SEGMENTS
    }
}

/// Draws are whole multiples of 1 / UNIT, and below 2^24 of them, so float32 holds them exactly.
const UNIT: f64 = (1 << 21) as f64;

/// For each segment: the value at its start, then its fall (low half) and bend (high half).
static SEGMENTS: LazyLock<[[u32; 2]; 1024]> = LazyLock::new(|| std::array::from_fn(segment));

fn segment(index: usize) -> [u32; 2] {
    let octave = libm::ldexp(0.25, -((index / 32) as i32));
    let at = |t: f64| UNIT * tail_quantile(octave * (1.0 + ((index % 32) as f64 + t + 0.5 / 65536.0) / 32.0));
    // The parabola through the segment's three Chebyshev points.
    let reach = 3f64.sqrt() / 4.0;
    let (left, middle, right) = (at(0.5 - reach), at(0.5), at(0.5 + reach));
    let bend = (left - 2.0 * middle + right) / (2.0 * reach * reach);
    let fall = (left - right) / (2.0 * reach) + bend;
    let start = middle + fall / 2.0 - bend / 4.0;
    // The shifts in `from_word` round down, which on average adds half a unit to both terms.
    [(start - 0.5).round() as u32, (fall - 0.5).round() as u32 | ((bend.round() as u32) << 16)]
}

/// Newton's method on the log of the tail. Only libm is used, so every platform gets the same table.
fn tail_quantile(probability: f64) -> f64 {
    (0..8).fold(libm::sqrt(-2.0 * libm::log(2.0 * probability)), |z, _| {
        libm::log(tail(z) / probability) * tail(z) * TAU.sqrt() * libm::exp(0.5 * z * z) + z
    })
}

/// The word's segment, and its place in it out of 2^16.
#[inline(always)]
fn locate(word: u32) -> (u32, u32) {
    let odd = (word << 1) | 1;
    let octave = odd.leading_zeros();
    let fraction = odd << octave;
    (octave * 32 + ((fraction >> 26) & 31), (fraction >> 10) & 0xffff)
}

#[inline(always)]
fn from_word(word: u32, place: u32, [start, shape]: [u32; 2]) -> f32 {
    let fall = (shape & 0xffff).wrapping_sub((shape >> 16).wrapping_mul(place) >> 16);
    // Never zero, since a zero margin is neither right nor wrong.
    let units = (start.wrapping_sub(fall.wrapping_mul(place) >> 16) as i32).max(1);
    let rounded = (units as f32 / UNIT as f32).to_bits().wrapping_add(0x1000) & !0x1fff;
    f32::from_bits(rounded | (word & 0x8000_0000))
}

/// Fills `normals`, one word of `stream` for each.
pub fn fill_normal(stream: &mut ChaCha8Rng, normals: &mut [f32]) {
    stream.fill(bytemuck::cast_slice_mut::<f32, u32>(normals));
    normals_from_words(bytemuck::cast_slice_mut(normals));
}

/// Replaces each uniform word by the bits of its normal.
pub fn normals_from_words(words: &mut [u32]) {
    let segments = &*SEGMENTS;
    dispatch!(Level::new(), _ => convert(segments, words));
}

/// Three loops, so that the two without look-ups are vectorised.
#[inline(always)]
fn convert(segments: &[[u32; 2]; 1024], words: &mut [u32]) {
    const RUN: usize = 128;
    // An array of pairs may be read as 64-bit lanes, which halves the vectors' width.
    let [mut indices, mut places, mut starts, mut shapes] = [[0; RUN]; 4];
    for words in words.chunks_mut(RUN) {
        for ((index, place), &word) in indices.iter_mut().zip(&mut places).zip(&*words) {
            (*index, *place) = locate(word);
        }
        for ((start, shape), &index) in starts.iter_mut().zip(&mut shapes).zip(&indices[..words.len()]) {
            [*start, *shape] = segments[index as usize % 1024];
        }
        for (((word, &place), &start), &shape) in words.iter_mut().zip(&places).zip(&starts).zip(&shapes) {
            *word = from_word(*word, place, [start, shape]).to_bits();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normal(word: u32) -> f32 {
        let (index, place) = locate(word);
        from_word(word, place, SEGMENTS[index as usize])
    }

    #[test]
    fn draws_are_quantiles_rounded_to_float16() {
        let words = (0..1u32 << 31).step_by(9973).chain(0..2000).chain((1 << 31) - 2000..1 << 31);
        for word in words {
            let z = f64::from(normal(word));
            let slack = z / 2048.0 + 2e-6;
            let probability = (f64::from(word) + 0.5) / 2f64.powi(32);
            assert!(tail(z + slack) < probability && probability < tail(z - slack), "word {word} gives {z}");
            assert!(z > 0.0 && half::f16::from_f64(z).to_f64() == z);
            assert_eq!(normal(word | (1 << 31)), -normal(word));
        }
    }

    #[test]
    fn the_variance_is_one() {
        // Every word of the far tail, and the middle one of each run of 257 elsewhere.
        let far = 257 * 4096;
        let squared = |word| f64::from(normal(word)).powi(2);
        let total =
            (0..far).map(squared).sum::<f64>() + 257.0 * (far + 128..1 << 31).step_by(257).map(squared).sum::<f64>();
        approx::assert_abs_diff_eq!(total / 2f64.powi(31), 1.0, epsilon = 1e-6);
    }
}
