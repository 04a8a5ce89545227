//! From rows and objectives to fitted scorers.

pub mod kernel_sums;
