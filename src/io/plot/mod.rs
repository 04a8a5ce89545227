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

/// File names and their SVG.
pub type Figures = Vec<(String, String)>;
