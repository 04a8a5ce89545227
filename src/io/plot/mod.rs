//! Plots, as pairs of a file name and its SVG.

mod chart;
mod heat_map;
mod sweep;
mod threshold;
mod verify;

pub use heat_map::heat_maps;
pub use sweep::figures as sweep;
pub use threshold::figures as threshold;
pub use verify::figures as verify;

/// At most `digits` significant digits.
pub fn short(value: f64, digits: usize) -> String {
    let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}
