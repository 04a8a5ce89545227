//! Weights of rows. A row of weight k counts as k copies of it.

use std::sync::Arc;

use crate::Result;
use crate::error::require;

/// The weighted share of `labels` that are positive.
pub fn positive_share(labels: impl Iterator<Item = bool>, weights: Option<&[f64]>) -> f64 {
    let Some(weights) = weights else {
        let (positive, all) =
            labels.fold((0u32, 0u32), |(positive, all), label| (positive + u32::from(label), all + 1));
        return f64::from(positive) / f64::from(all);
    };
    let add = |(positive, all), (label, weight)| (positive + f64::from(label) * weight, all + weight);
    let (positive, all) = labels.zip(weights).fold((0.0, 0.0), add);
    positive / all
}

/// `weights`, scaled to a mean of one.
pub fn normalised(weights: impl Iterator<Item = f64> + Clone) -> Arc<[f64]> {
    let mean = weights.clone().sum::<f64>() / weights.clone().count() as f64;
    weights.map(|weight| weight / mean).collect()
}

/// Refuses `weights`, which the user gave as `option`, unless they can serve for this many rows.
pub fn check(option: &'static str, weights: Option<&[f64]>, rows: usize) -> Result<()> {
    let Some(weights) = weights else { return Ok(()) };
    require(weights.len() == rows, option, format!("{} weights", weights.len()), format!("there are {rows} rows"))?;
    weights.iter().try_for_each(|weight| {
        require((0.0..=1e100).contains(weight), option, format!("{weight:?}"), "a weight must be from 0 to 1e100")
    })?;
    require(weights.iter().any(|&weight| weight > 0.0), option, 0, "all weights are zero")
}
