//! Label noise. A row has one draw for all rates, so its flips are nested.
//!
//! A row is flipped with probability `rate * exposure`. The rate belongs to the fit and may depend on the
//! clean class. The exposure, from 0 to 1, belongs to the row.

/// A fully exposed row is flipped when its 32-bit draw is below this.
pub fn flip_threshold(rate: f64) -> u32 {
    (rate * 2f64.powi(32)).round() as u32
}

/// The draw that, fully exposed, flips just when `draw` does at this exposure.
#[inline(always)]
pub fn exposed(draw: u32, exposure: f64) -> u32 {
    ((f64::from(draw) + 0.5) / exposure) as u32
}

/// Exposure falls off like a bell curve with the distance from the boundary, which is in units of its width.
pub fn near_boundary(distance: f64) -> f64 {
    (-0.5 * distance * distance).exp()
}

/// Adds each bit of `bits` to its count.
#[inline(always)]
pub fn count_bits(counts: &mut [u32; 32], bits: u32) {
    (0..32).for_each(|k| counts[k] += (bits >> k) & 1);
}
