//! Numerical building blocks that know nothing of classification.

pub mod blurred;
mod interrupt;
pub mod lanes;
pub mod normal;
pub mod parallel;
pub mod piecewise_linear;
pub mod products;
pub mod quadrature;
pub mod roots;
pub mod row_space;

pub use interrupt::Interrupt;
