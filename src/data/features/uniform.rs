//! Independent features that are uniform on [0, 1]. `shaders/distributions/uniform.wgsl` draws the same.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::{Distribution, Parameters};
use crate::Result;

#[derive(Debug)]
pub struct Uniform;

impl Uniform {
    pub fn new(_: &Parameters) -> Result<Self> {
        Ok(Self)
    }
}

impl Distribution for Uniform {
    fn fill(&self, stream: &mut ChaCha8Rng, columns: &mut [f32], _: usize) {
        stream.fill(bytemuck::cast_slice_mut::<f32, u32>(columns));
        columns.iter_mut().for_each(|x| *x = ((x.to_bits() >> 9) as f32 + 0.5) / (1 << 23) as f32);
    }

    fn moment(&self, power: usize) -> f64 {
        1.0 / (power + 1) as f64
    }

    fn is_continuous(&self) -> bool {
        true
    }

    /// The features' mean makes them nearly collinear with an intercept.
    fn least_variance(&self, width: usize, intercept: bool) -> f64 {
        1.0 / (12.0 + if intercept { 3.0 * width as f64 } else { 0.0 })
    }
}
