//! A fitted scorer, applied to raw columns.

use faer::Mat;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::data::Scaling;
use crate::estimate::kernel_sums::{self, LabelVector};
use crate::options::named;
use crate::runtime::Engine;

/// The costs that probing tries.
const PROBES: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Scorer {
    Linear { weights: Vec<f64>, intercept: f64 },
    Kernel(KernelScorer),
}

/// The score is the intercept plus, for each class, its coefficient times the sum of mass times kernel over its points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelScorer {
    pub bandwidth: f64,
    pub scaling: Scaling,
    /// Scaled.
    pub points: Vec<Vec<f64>>,
    pub labels: Vec<bool>,
    /// They add up to one.
    pub masses: Vec<f64>,
    pub class_coefficients: [f64; 2],
    pub intercept: f64,
}

named!(
    "kebab-case",
    /// Two estimates of P(Y = 1 | x) from a kernel scorer (van Rooyen et al., appendix E.3).
    pub enum Probability {
        /// The positives' share of the kernel density.
        DensityRatio,
        /// The share of a hundred costs at which the whinge loss's minimiser says positive.
        Probing,
    }
);

impl Scorer {
    pub fn scores(&self, engine: &Engine, columns: &[Vec<f64>]) -> Result<Vec<f64>> {
        match self {
            Self::Linear { weights, intercept } => {
                let mut scores = vec![*intercept; columns[0].len()];
                columns.iter().zip(weights).for_each(|(column, weight)| {
                    scores.iter_mut().zip(column).for_each(|(score, x)| *score += weight * x)
                });
                Ok(scores)
            }
            Self::Kernel(scorer) => {
                Ok(scorer.densities(engine, columns)?.iter().map(|&densities| scorer.score(densities)).collect())
            }
        }
    }

    /// The number of columns that it reads, unless its parts disagree on that.
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Linear { weights, .. } => Some(weights.len()),
            Self::Kernel(KernelScorer { scaling, points, labels, masses, bandwidth, .. }) => {
                let width = scaling.offsets.len();
                let rows_agree = !points.is_empty() && [labels.len(), masses.len()] == [points.len(); 2];
                (rows_agree
                    && *bandwidth > 0.0
                    && points.iter().chain([&scaling.divisors]).all(|point| point.len() == width))
                .then_some(width)
            }
        }
    }
}

impl KernelScorer {
    /// For each row, the sum of mass times kernel over the negatives and over the positives.
    pub fn densities(&self, engine: &Engine, columns: &[Vec<f64>]) -> Result<Vec<[f64; 2]>> {
        let points = Mat::from_fn(self.points.len(), columns.len(), |row, column| self.points[row][column]);
        let votes = [[1.0, 0.0], [0.0, 1.0]].map(|by_class| LabelVector { labels: self.labels.clone(), by_class });
        let queries = self.scaling.apply(columns, &Vec::from_iter(0..columns[0].len()));
        let sums = kernel_sums::sums(engine, points.as_ref(), &self.masses, &votes, queries.as_ref(), self.bandwidth)?;
        Ok(sums.row_iter().map(|row| [row[0], row[1]]).collect())
    }

    pub fn score(&self, densities: [f64; 2]) -> f64 {
        self.intercept + self.class_coefficients[0] * densities[0] + self.class_coefficients[1] * densities[1]
    }

    fn class_masses(&self) -> [f64; 2] {
        [false, true].map(|class| {
            self.masses.iter().zip(&self.labels).filter(|(_, label)| **label == class).map(|(mass, _)| mass).sum()
        })
    }

    /// The difference of the classes' kernel means, which is also the centroid classifier's score (appendices E.2 and E.4).
    pub fn witness(&self) -> impl Fn([f64; 2]) -> f64 + use<> {
        let masses = self.class_masses();
        move |densities| densities[1] / masses[1] - densities[0] / masses[0]
    }

    /// The scorer's squared norm, and the witness's norm, from the training rows.
    pub(super) fn norms(&self, engine: &Engine, columns: &[Vec<f64>]) -> Result<(f64, Option<f64>)> {
        let (masses, witness, mut norms) = (self.class_masses(), self.witness(), (0.0, 0.0));
        for ((densities, mass), &label) in
            self.densities(engine, columns)?.into_iter().zip(&self.masses).zip(&self.labels)
        {
            let class = usize::from(label);
            norms.0 += mass * self.class_coefficients[class] * self.score(densities);
            norms.1 += mass * [-1.0, 1.0][class] / masses[class] * witness(densities);
        }
        Ok((norms.0, norms.1.is_finite().then(|| norms.1.max(0.0).sqrt())))
    }
}

impl Probability {
    pub fn of(self, [negative, positive]: [f64; 2]) -> f64 {
        let says_positive = |probe: &usize| {
            let cost = (*probe as f64 + 0.5) / PROBES as f64;
            (1.0 - cost) * positive > cost * negative
        };
        match self {
            Self::DensityRatio => positive / (negative + positive),
            Self::Probing => (0..PROBES).filter(says_positive).count() as f64 / PROBES as f64,
        }
    }
}
