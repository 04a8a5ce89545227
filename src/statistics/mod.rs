//! Metrics of fits, their running sums, and intervals.

mod by_name;
pub mod intervals;
mod mean;
mod metric;
mod ranking;

pub use by_name::{ByMetric, ByStatus};
pub use mean::{Estimate, Mean};
pub use metric::{Metric, Metrics};
pub use ranking::{Ranked, Ranking, Threshold, Ties};
