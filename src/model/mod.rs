//! What is fitted: the data's distribution, the loss, the label noise and the random streams.

mod formula;
pub mod logistic;
pub mod noise;
pub mod normal;
mod polynomial;
mod source;
pub mod stream;

pub use polynomial::{Polynomial, Term};
pub use source::{BLOCK_ROWS, Block, Draw, Labels, Source, TIE};
