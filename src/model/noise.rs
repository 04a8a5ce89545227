//! Symmetric label noise. A row has one draw for all rates, so its flips are nested.

/// A row is flipped when its 32-bit draw is below this.
pub fn flip_threshold(rho: f64) -> u32 {
    (rho * 2f64.powi(32)).round() as u32
}

/// One row's observed labels: bit `k` is set when it is positive under `thresholds[k]`.
#[inline(always)]
pub fn label_bits(clean: bool, draw: u32, thresholds: &[u32; 32]) -> u32 {
    let flips = (0..32).fold(0, |bits, k| bits | (u32::from(draw < thresholds[k]) << k));
    if clean { !flips } else { flips }
}
