//! The rows that are fitted: users' tables, synthetic sources, label noise and random streams.

pub mod column;
mod dataset;
mod formula;
pub mod noise;
pub mod normal_draws;
mod polynomial;
pub mod row_weights;
mod scaling;
mod source;
mod standardised;
pub mod stream;
mod table;
mod whitening;

pub use dataset::{Dataset, LARGEST_VALUE, unused_name};
pub use polynomial::{Polynomial, Term};
pub use scaling::{Scale, Scaling};
pub use source::{Atom, BLOCK_ROWS, Features, Labels, Source, TIE};
pub use standardised::Standardised;
pub use table::Table;
pub use whitening::null_space;
