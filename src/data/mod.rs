//! The rows that are fitted: users' tables, synthetic sources, label noise and random streams.

pub mod column;
mod dataset;
pub mod features;
mod formula;
pub mod noise;
mod polynomial;
pub mod row_weights;
mod scaling;
mod source;
mod split;
mod standardised;
pub mod stream;
mod table;
mod whitening;

pub use dataset::{Dataset, LARGEST_VALUE, unused_name};
pub use features::{FeatureKind, Features};
pub use polynomial::{Polynomial, Term};
pub use scaling::{Scale, Scaling};
pub use source::{BLOCK_ROWS, Labels, Source, TIE};
pub use split::stratify;
pub use standardised::Standardised;
pub use table::Table;
pub use whitening::null_space;
