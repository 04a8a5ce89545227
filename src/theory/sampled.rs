//! Test samples, for features that are not Gaussian and for signals that need more than two coordinates.
//!
//! Each trial has a sample of its own, so the sampling error shows in the standard errors and averages out.

use fearless_simd::{Level, dispatch};
use rand::rngs::ChaCha8Rng;

use super::Points;
use super::lines::Lines;
use crate::data::stream::{Address, Purpose};
use crate::data::{Polynomial, Source, Term};
use crate::objective::loss::{Perturbation, Rows};
use crate::objective::{Loss, Weighting};

const RUN: usize = 256;
/// The runs behind a population minimiser that has no closed form.
const POPULATION_RUNS: usize = 256;

pub struct Sampler {
    source: Source,
    /// The features in the signal.
    columns: Vec<usize>,
    /// The signal, with its features numbered by their place in `columns`.
    signal: Polynomial,
    /// The other features. One normal stands for all of them if they are Gaussian.
    others: Vec<usize>,
    pub test_points: usize,
}

/// A run of points.
struct Run {
    /// The signal's features, then the others.
    features: Vec<[f32; RUN]>,
    signals: [f64; RUN],
    /// P(Y = -1) and P(Y = 1).
    chances: [[f32; RUN]; 2],
}

pub struct Sample<'a> {
    sampler: &'a Sampler,
    runs: Vec<Run>,
}

impl Sampler {
    pub fn new(source: &Source) -> Self {
        let mut columns: Vec<_> = source.signal.columns().collect();
        columns.sort_unstable();
        columns.dedup();
        let renumber = |term: &Term| Term {
            coefficient: term.coefficient,
            columns: term.columns.iter().map(|column| columns.partition_point(|other| other < column)).collect(),
        };
        let signal = Polynomial::new(source.signal.terms().iter().map(renumber));
        let others = (0..source.d).filter(|column| columns.binary_search(column).is_err()).collect();
        let mut sampler = Self { source: source.clone(), columns, signal, others, test_points: 0 };
        sampler.test_points = RUN * (65_536 / sampler.drawn_columns()).clamp(4, 64);
        sampler
    }

    fn is_gaussian(&self) -> bool {
        self.source.features.is_standard_normal()
    }

    fn drawn_columns(&self) -> usize {
        self.columns.len() + if self.is_gaussian() { 1 } else { self.others.len() }
    }

    fn run(&self, stream: &mut ChaCha8Rng) -> Run {
        let mut features = vec![[0.0; RUN]; self.drawn_columns()];
        self.source.features.fill(stream, features.as_flattened_mut(), RUN);
        let (mut signals, sizes) = self.signal.evaluate(&features);
        // Continuous features are tied only by rounding, and risks refer to the unrounded ones.
        if !self.source.features.is_continuous() {
            signals =
                std::array::from_fn(|row| self.source.labels.break_tie(signals[row], sizes[row], features[0][row]));
        }
        let positive = signals.map(|signal| (1.0 + self.source.labels.mean(signal) as f32) / 2.0);
        Run { features, signals, chances: [positive.map(|chance| 1.0 - chance), positive] }
    }

    fn population_run(&self, index: usize) -> Run {
        self.run(
            &mut Address { seed: self.source.seed, trial: index as u32, ..Address::default() }
                .open(Purpose::PopulationSample, 0),
        )
    }

    pub fn draw(&self, address: Address) -> Sample<'_> {
        let mut stream = address.open(Purpose::TestSample, 0);
        Sample { sampler: self, runs: (0..self.test_points / RUN).map(|_| self.run(&mut stream)).collect() }
    }

    /// For Gaussian features: independent estimates of E[Y X] over the signal's, each followed by E[Y].
    pub fn moments(&self) -> Vec<Vec<f64>> {
        Lines {
            signal: &self.signal,
            dimensions: self.columns.len(),
            labels: self.source.labels,
            seed: self.source.seed,
        }
        .replicates()
    }

    /// Gaussian features outside the signal get no weight. Any others all get the same, so their sum will do.
    pub fn points(&self) -> Points {
        let (count, summed) = (self.columns.len(), !self.is_gaussian() && !self.others.is_empty());
        let penalties = std::iter::repeat_n(1.0, count).chain(summed.then_some(self.others.len() as f64)).collect();
        let mut points = Points { penalties, ..Points::default() };
        for run in (0..POPULATION_RUNS).map(|index| self.population_run(index)) {
            for row in 0..RUN {
                let mut coordinates: Vec<_> = run.features.iter().map(|column| f64::from(column[row])).collect();
                let rest = coordinates.drain(count..).sum::<f64>();
                coordinates.extend(summed.then_some(rest));
                points.push(&coordinates, 1.0 / (POPULATION_RUNS * RUN) as f64, run.signals[row]);
            }
        }
        points
    }
}

impl Sample<'_> {
    /// The risk under `loss`, and the 0-1 risk.
    pub fn risks(&self, loss: Loss, weights: &[f64], intercept: f64) -> (f64, f64) {
        let Sampler { columns, others, test_points, .. } = self.sampler;
        let mut ordered: Vec<_> = columns.iter().map(|&column| weights[column] as f32).collect();
        if self.sampler.is_gaussian() {
            let outside = weights.iter().map(|weight| weight * weight).sum::<f64>()
                - columns.iter().map(|&column| weights[column].powi(2)).sum::<f64>();
            ordered.push(outside.max(0.0).sqrt() as f32);
        } else {
            ordered.extend(others.iter().map(|&column| weights[column] as f32));
        }
        let (mut risk, mut error) = (0.0, 0.0);
        for run in &self.runs {
            let mut scores = [intercept as f32; RUN];
            for (column, weight) in run.features.iter().zip(&ordered) {
                scores.iter_mut().zip(column).for_each(|(score, x)| *score += weight * x);
            }
            for (class, chances) in run.chances.iter().enumerate() {
                let rows = Rows { count: RUN, labels: &[2; RUN], member: class, weights: Some(&chances[..]) };
                risk += dispatch!(Level::new(), simd => loss.sum(simd, &mut scores.clone(), rows, Some(&Weighting::PLAIN), Perturbation::default())).loss;
                error +=
                    sum(std::array::from_fn(
                        |row| if [-1.0, 1.0][class] * scores[row] <= 0.0 { chances[row] } else { 0.0 },
                    ));
            }
        }
        (risk / *test_points as f64, error / *test_points as f64)
    }
}

/// The sum of `values`, taken in sixteen lanes so that it vectorises.
fn sum(values: [f32; RUN]) -> f64 {
    let add = |sums: [f32; 16], values: &[f32; 16]| std::array::from_fn(|lane| sums[lane] + values[lane]);
    values.as_chunks().0.iter().fold([0.0; 16], add).iter().sum::<f32>().into()
}
