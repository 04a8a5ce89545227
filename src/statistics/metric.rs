//! What is measured on each fit. Metrics are stored by name, so a new one changes no format.

use strum::EnumCount;

use super::ByMetric;

#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::EnumCount, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    /// The mean loss on clean labels.
    Risk,
    /// The 0-1 error on clean labels.
    Error,
    /// The mean of the two classes' errors.
    BalancedError,
    Auc,
    /// |w|, without the intercept.
    Norm,
    /// The share of the training labels that were flipped.
    FlipRate,
    /// One if the scorer is a constant, else zero.
    Constant,
    /// One if the loss is zero on every training row, else zero.
    Costless,
    /// The size of the difference between the training and the population corrupted risk.
    RiskGap,
    /// R(w) / |w|, for Lee and Barber's regulariser R.
    RegulariserRatio,
}

impl Metric {
    /// The metrics whose differences between two fits to the same trial are summed too.
    pub const PAIRED: &[Self] = &[Self::Risk, Self::Error, Self::BalancedError, Self::Auc];
    /// The metrics that `--keep` saves for each fit.
    pub const KEPT: &[Self] = &[Self::Risk, Self::Error, Self::BalancedError, Self::Auc, Self::Norm, Self::FlipRate];
}

/// One fit's metrics. One that does not apply is NaN.
pub type Metrics = ByMetric<f64>;

impl Metrics {
    pub const NONE: Self = ByMetric([f64::NAN; Metric::COUNT]);
}
