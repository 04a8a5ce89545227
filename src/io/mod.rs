//! Results and plots out.

mod chart;
mod folder;
mod records;
mod sweep_plot;

pub use folder::Folder;
pub use records::{to_csv, to_json};
