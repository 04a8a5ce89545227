//! What is fitted: data sources, losses, label noise and random streams.

pub mod column;
mod dataset;
mod formula;
pub mod lanes;
pub mod loss;
pub mod noise;
pub mod normal;
pub mod parallel;
mod polynomial;
pub mod products;
mod row_space;
mod source;
mod standardised;
pub mod stream;
mod table;
mod whitening;

pub use dataset::{Dataset, LARGEST_VALUE, Scale, Scaling, unused_name};
pub use loss::Loss;
pub use polynomial::{Polynomial, Term};
pub use products::product;
pub use source::{Atom, BLOCK_ROWS, Block, Draw, Features, Labels, Source, TIE};
pub use standardised::Standardised;
pub use table::Table;
pub use whitening::null_space;

/// Declares an enum of options, whose names in `$case` serve the command line and stored specs alike.
macro_rules! named {
    ($case:literal, $(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name { $($variants)* }
    };
}
pub(crate) use named;
