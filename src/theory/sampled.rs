//! Test samples, for signals that need more than two coordinates.
//!
//! Each trial has a sample of its own, so the sampling error shows in the standard errors and averages out.

use rayon::prelude::*;

use crate::model::stream::{Address, Purpose};
use crate::model::{Labels, Polynomial, Term, normal};

const RUN: usize = 256;
pub const TEST_POINTS: usize = 64 * RUN;

pub struct Sampler {
    /// The features in the signal.
    pub columns: Vec<usize>,
    /// Over `columns` alone.
    signal: Polynomial,
    labels: Labels,
    /// E[Y X] over `columns`, then E[Y].
    pub moments: Vec<f64>,
    pub population_points: usize,
}

/// A run of test points.
struct Run {
    /// The signal's features, then one normal that stands for all others.
    features: Vec<[f32; RUN]>,
    label_means: [f32; RUN],
}

pub struct Sample {
    runs: Vec<Run>,
    /// This sample's unbiased estimate of `Sampler::moments`.
    pub moments: Vec<f64>,
}

impl Sampler {
    pub fn new(signal: &Polynomial, labels: Labels, seed: u64) -> Self {
        let mut columns: Vec<_> = signal.columns().collect();
        columns.sort_unstable();
        columns.dedup();
        let renumber = |term: &Term| Term {
            coefficient: term.coefficient,
            columns: term.columns.iter().map(|column| columns.partition_point(|other| other < column)).collect(),
        };
        let signal = Polynomial::new(signal.terms().iter().map(renumber));
        let samples = (4096 / columns.len()).clamp(16, 256);
        let moments = vec![0.0; columns.len() + 1];
        let mut sampler = Self { columns, signal, labels, moments, population_points: samples * TEST_POINTS };
        let estimate = |sampler: &Self, trial: usize| {
            sampler.draw(Address { seed, trial: trial as u32, ..Address::default() }, Purpose::PopulationSample).moments
        };
        sampler.moments = estimate(&sampler, samples);
        let estimates: Vec<_> = (0..samples).into_par_iter().map(|trial| estimate(&sampler, trial)).collect();
        for (index, moment) in sampler.moments.iter_mut().enumerate() {
            *moment = estimates.iter().map(|estimate| estimate[index]).sum::<f64>() / samples as f64;
        }
        sampler
    }

    pub fn draw(&self, address: Address, purpose: Purpose) -> Sample {
        let (count, mut stream) = (self.columns.len(), address.open(purpose, 0));
        let mut moments = self.moments.clone();
        let run = |_| {
            let mut features = vec![[0.0; RUN]; count + 1];
            normal::fill(&mut stream, features.as_flattened_mut());
            let label_means = self.signal.evaluate(&features).0.map(|signal| self.labels.mean(signal) as f32);
            // Only what the known moments leave unexplained is estimated, which takes out much of the noise.
            let explained = scores(&features, &self.moments[..count], 0.0, self.moments[count]);
            let residuals: [f32; RUN] = std::array::from_fn(|row| label_means[row] - explained[row]);
            for (moment, column) in moments.iter_mut().zip(features[..count].iter().chain([&[1.0; RUN]])) {
                *moment += sum(std::array::from_fn(|row| residuals[row] * column[row])) / TEST_POINTS as f64;
            }
            Run { features, label_means }
        };
        let runs = (0..TEST_POINTS / RUN).map(run).collect();
        Sample { runs, moments }
    }
}

impl Sample {
    /// Estimates E[Y sign(score)], for a score with these weights on the signal's features and this norm on the rest.
    pub fn agreement(&self, within: &[f64], outside: f64, intercept: f64) -> f64 {
        let agreement = |run: &Run| {
            let scores = scores(&run.features, within, outside, intercept);
            sum(std::array::from_fn(|row| run.label_means[row] * 1f32.copysign(scores[row])))
        };
        self.runs.iter().map(agreement).sum::<f64>() / TEST_POINTS as f64
    }
}

fn scores(features: &[[f32; RUN]], within: &[f64], outside: f64, intercept: f64) -> [f32; RUN] {
    let mut scores = [intercept as f32; RUN];
    for (column, &weight) in features.iter().zip(within.iter().chain([&outside])) {
        scores.iter_mut().zip(column).for_each(|(score, x)| *score += weight as f32 * x);
    }
    scores
}

/// In sixteen lanes, so that it vectorises.
fn sum(values: [f32; RUN]) -> f64 {
    let add = |sums: [f32; 16], values: &[f32; 16]| std::array::from_fn(|lane| sums[lane] + values[lane]);
    values.as_chunks().0.iter().fold([0.0; 16], add).iter().sum::<f32>().into()
}
