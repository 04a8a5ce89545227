//! A fitted scorer, applied to raw columns.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::kernel_sums::{self, LabelVector};
use crate::data::{LARGEST_VALUE, Scaling};
use crate::error::require;
use crate::objective::{FitObjective, Weighting};
use crate::options::named;
use crate::runtime::{Engine, Hardware};
use crate::{Error, Result};

/// The number of misclassification costs that `Probability::Probing` tries.
const PROBES: usize = 100;

/// A fitted function from rows to scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Scorer {
    /// The score is weights . x + intercept.
    Linear {
        /// One for each column.
        weights: Vec<f64>,
        /// Zero if none was fitted.
        intercept: f64,
    },
    /// A sum of Gaussian kernels.
    Kernel(KernelScorer),
}

/// The score is the intercept plus, for each class, its coefficient times the sum of mass times kernel over its points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelScorer {
    pub(crate) bandwidth: f64,
    pub(crate) scaling: Scaling,
    /// The training rows, scaled.
    pub(crate) points: Vec<Vec<f64>>,
    pub(crate) labels: Vec<bool>,
    /// The rows' weights, which add up to one.
    pub(crate) masses: Vec<f64>,
    pub(crate) class_coefficients: [f64; 2],
    pub(crate) intercept: f64,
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
    /// The score of each row. `columns` are those of the training data, in the same order.
    pub fn scores(&self, columns: &[Vec<f64>], hardware: &Hardware) -> Result<Vec<f64>> {
        let width = self.width().ok_or_else(|| Error::input("scorer", "", "its parts differ in size"))?;
        require(
            width == columns.len() && width > 0,
            "data",
            format!("{} columns", columns.len()),
            format!("the scorer reads {width}"),
        )?;
        require(
            columns.iter().all(|column| column.len() == columns[0].len()),
            "data",
            "",
            "its columns differ in length",
        )?;
        let is_in_range = |value: &f64| value.abs() <= LARGEST_VALUE;
        require(columns.iter().flatten().all(is_in_range), "data", "", "a value is missing, or beyond 1e100 in size")?;
        if columns[0].is_empty() {
            return Ok(Vec::new());
        }
        self.scores_on(&self.engine(columns[0].len(), hardware)?, columns)
    }

    /// The backend that suits scoring this many rows.
    pub(crate) fn engine(&self, rows: usize, hardware: &Hardware) -> Result<Engine> {
        let entries =
            if let Self::Kernel(scorer) = self { scorer.points.len() * scorer.scaling.offsets.len() } else { 0 };
        Engine::open(hardware, &[], (entries * rows) as f64 / 10.0)
    }

    pub(crate) fn scores_on(&self, engine: &Engine, columns: &[Vec<f64>]) -> Result<Vec<f64>> {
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
    pub(crate) fn width(&self) -> Option<usize> {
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
    pub(crate) fn densities(&self, engine: &Engine, columns: &[Vec<f64>]) -> Result<Vec<[f64; 2]>> {
        let points = Mat::from_fn(self.points.len(), columns.len(), |row, column| self.points[row][column]);
        let label_vectors =
            [[1.0, 0.0], [0.0, 1.0]].map(|by_class| LabelVector { labels: self.labels.clone(), by_class });
        let queries = self.scaling.apply(columns, &Vec::from_iter(0..columns[0].len()));
        let sums = engine.recovering(|| {
            kernel_sums::sums(engine, points.as_ref(), &self.masses, &label_vectors, queries.as_ref(), self.bandwidth)
        })?;
        Ok(sums.row_iter().map(|row| [row[0], row[1]]).collect())
    }

    pub(crate) fn score(&self, densities: [f64; 2]) -> f64 {
        self.intercept + self.class_coefficients[0] * densities[0] + self.class_coefficients[1] * densities[1]
    }

    fn class_masses(&self) -> [f64; 2] {
        [false, true].map(|class| {
            self.masses.iter().zip(&self.labels).filter(|(_, label)| **label == class).map(|(mass, _)| mass).sum()
        })
    }

    /// The difference of the classes' kernel means, which is also the centroid classifier's score (appendices E.2 and
    /// E.4).
    pub(crate) fn witness(&self) -> impl Fn([f64; 2]) -> f64 + use<> {
        let masses = self.class_masses();
        move |densities| densities[1] / masses[1] - densities[0] / masses[0]
    }

    /// The minimum of `fit`, which this scorer was fitted under, and the maximum mean discrepancy between the classes.
    /// `columns` are the training rows.
    pub(crate) fn objective_and_mmd(
        &self,
        fit: &FitObjective,
        engine: &Engine,
        columns: &[Vec<f64>],
    ) -> Result<(f64, Option<f64>)> {
        let (masses, witness, mut norms) = (self.class_masses(), self.witness(), (0.0, 0.0));
        for ((densities, mass), &label) in
            self.densities(engine, columns)?.into_iter().zip(&self.masses).zip(&self.labels)
        {
            let class = usize::from(label);
            norms.0 += mass * self.class_coefficients[class] * self.score(densities);
            norms.1 += mass * [-1.0, 1.0][class] / masses[class] * witness(densities);
        }
        let Weighting { own, mirrored } = fit.weighting;
        let weight = |(mass, &label): (&f64, &bool)| mass * (own[usize::from(label)] + mirrored[usize::from(label)]);
        let at_zero = fit.loss.value(0.0) * self.masses.iter().zip(&self.labels).map(weight).sum::<f64>();
        let objective = if fit.l2 > 0.0 { at_zero - fit.l2 * norms.0 / 2.0 } else { f64::NEG_INFINITY };
        Ok((objective, norms.1.is_finite().then(|| norms.1.max(0.0).sqrt())))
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
