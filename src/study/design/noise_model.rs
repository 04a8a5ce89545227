//! How a study flips its training labels.

use super::Cell;
use crate::Result;
use crate::data::noise;
use crate::error::{require, require_within};
use crate::objective::Estimator;
use crate::study::{Noise, Spec};

/// What a row's chance of a flip depends on, besides the cell's rate.
#[derive(Clone, PartialEq)]
pub enum Dependence {
    None,
    /// Its clean class. The cells run through these rates for negatives.
    Class {
        negative_rates: Vec<f64>,
    },
    /// Its distance from the boundary, in units of `width` times the root mean square distance.
    Boundary {
        width: f64,
    },
    /// Its own rate in the data.
    Column,
}

#[derive(Clone)]
pub struct NoiseModel {
    pub dependence: Dependence,
    /// Whether each rate has draws of its own, instead of nested flips of one data set.
    independent: bool,
    /// The share of rows, at the start, that are never flipped.
    clean_fraction: f64,
    /// The weight of each other row, beside a weight of one for those.
    noisy_weight: f64,
}

impl NoiseModel {
    pub(super) fn new(spec: &Spec) -> Result<Self> {
        let Spec { noise, independent, clean_fraction, noisy_weight, .. } = *spec;
        for &rho in &spec.rho {
            if noise == Noise::Column {
                require(
                    (0.0..=1.0).contains(&rho),
                    "rho",
                    rho,
                    "it multiplies the column of rates, so it must be from 0 to 1",
                )?;
            } else {
                spec.estimator.iter().try_for_each(|estimator| estimator.check(rho))?;
            }
        }
        spec.rho_negative.iter().try_for_each(|&rho| require_within("rho-negative", rho, 0.0, 0.5))?;
        let (has_negative_rates, has_column) =
            (!spec.rho_negative.is_empty(), spec.data.as_ref().is_some_and(|data| data.has_rates));
        require(
            (noise == Noise::Class) == has_negative_rates,
            "noise",
            noise,
            "--noise class and --rho-negative go together",
        )?;
        require(
            (noise == Noise::Column) == has_column,
            "noise",
            noise,
            "--noise column and --rate-column go together",
        )?;
        require_within("boundary-width", spec.boundary_width, 1e-3, 1e3)?;
        require_within("clean-fraction", clean_fraction, 0.0, 1.0)?;
        require_within("noisy-weight", noisy_weight, 0.0, 1e3)?;
        require(
            noisy_weight == 1.0 || clean_fraction > 0.0,
            "noisy-weight",
            noisy_weight,
            "it needs --clean-fraction",
        )?;
        if let Some(estimator) = spec.estimator.iter().find(|&&estimator| estimator != Estimator::Plain) {
            let is_symmetric = noise == Noise::Symmetric && clean_fraction == 0.0;
            require(is_symmetric, "estimator", estimator, "it is defined for symmetric noise on all rows only")?;
        }
        let dependence = match noise {
            Noise::Symmetric => Dependence::None,
            Noise::Class => Dependence::Class { negative_rates: spec.rho_negative.clone() },
            Noise::Boundary => Dependence::Boundary { width: spec.boundary_width },
            Noise::Column => Dependence::Column,
        };
        Ok(Self { dependence, independent, clean_fraction, noisy_weight })
    }

    /// The values of `Cell::rho_negative`.
    pub fn negative_rates(&self) -> Vec<Option<f64>> {
        match &self.dependence {
            Dependence::Class { negative_rates } => negative_rates.iter().copied().map(Some).collect(),
            _ => vec![None],
        }
    }

    /// How many of `n` rows are never flipped.
    pub fn clean_rows(&self, n: usize) -> usize {
        (self.clean_fraction * n as f64 - 1e-9).ceil() as usize
    }

    pub fn weights_rows(&self) -> bool {
        self.noisy_weight != 1.0
    }

    /// The weight of each of `n` rows.
    pub fn row_weights(&self, n: usize) -> impl Iterator<Item = f64> + Clone {
        let clean_rows = self.clean_rows(n);
        (0..n).map(move |row| if row < clean_rows { 1.0 } else { self.noisy_weight })
    }

    /// The share of the rows' total weight that can be flipped.
    pub fn noisy_share(&self) -> f64 {
        let noisy = (1.0 - self.clean_fraction) * self.noisy_weight;
        noisy / (noisy + self.clean_fraction)
    }

    /// The `Address::rate` of a cell's random streams.
    pub fn stream_rate(&self, cell: &Cell) -> u32 {
        let negative = cell.rho_negative.map_or(0, noise::flip_threshold).wrapping_mul(0x9e37_79b9);
        if self.independent { noise::flip_threshold(cell.rho).wrapping_add(1).wrapping_add(negative) } else { 0 }
    }
}
