//! Data files in; results, models and plots out.

pub mod data;
mod files;
mod ledger;
mod model_file;
pub mod plot;
mod records;

pub use files::{check_writable, write_whole};
pub use ledger::{Ledger, Manifest, Results, Storage, merge, summarise};
pub use model_file::Model;
pub use records::{columns_to_csv, to_csv, to_json, to_latex, to_markdown};
