//! Data files in; results, models and plots out.

pub mod data;
mod files;
mod model_file;
pub mod plot;
mod records;
pub mod run_folder;

pub use files::{check_writable, write_whole};
pub use model_file::ModelFile;
pub use records::{columns_to_csv, short, to_csv, to_json, to_latex, to_markdown};
