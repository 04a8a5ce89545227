//! Metrics of fits, their running sums, and intervals.

pub mod mean;
pub mod ranking;
