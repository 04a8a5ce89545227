//! E[Y X] and E[Y] for a signal in many Gaussian features.
//!
//! Near separation the logistic minimiser hangs on the sixth digit of |E[Y X]|, which no sample of points gives.
//! So the mean is taken exactly along lines in the direction of E[Y X], and only the lines are sampled, by a
//! randomly shifted Kronecker sequence. A logistic label is the sign of the signal plus logistic noise.

use rand::RngExt;

use super::minimum::REPLICATES;
use crate::data::features::normals_from_words;
use crate::data::stream::{Address, Purpose};
use crate::data::{Labels, Polynomial};
use crate::numeric::products::dot;
use crate::numeric::{normal, parallel, roots};

/// The multiplications that one replicate may take, and the least and most pairs of lines in it.
const WORK: usize = 1 << 26;
const PAIRS: (usize, usize) = (1 << 9, 1 << 15);
/// Trial runs, each of which finds the direction for the next.
const PILOTS: u32 = 3;

pub struct Lines<'a> {
    /// The signal, over `dimensions` features.
    pub signal: &'a Polynomial,
    pub dimensions: usize,
    pub labels: Labels,
    pub seed: u64,
}

impl Lines<'_> {
    /// Independent estimates of E[Y X], each followed by E[Y].
    pub fn replicates(&self) -> Vec<Vec<f64>> {
        let per_line = 20 * self.dimensions + (self.signal.terms().len() + 100) * self.signal.degree().pow(2);
        let (pairs, mut heading) =
            ((WORK / per_line).clamp(PAIRS.0, PAIRS.1), vec![(self.dimensions as f64).sqrt().recip(); self.dimensions]);
        for pilot in 0..PILOTS {
            let found = self.estimate(REPLICATES as u32 + pilot, &heading, pairs / 4);
            let length = dot(&found[..self.dimensions], &found[..self.dimensions]).sqrt();
            heading.iter_mut().zip(found).filter(|_| length > 0.0).for_each(|(entry, moment)| *entry = moment / length);
        }
        parallel::map(0..REPLICATES as u32, |replicate| self.estimate(replicate, &heading, pairs))
    }

    fn estimate(&self, replicate: u32, heading: &[f64], pairs: usize) -> Vec<f64> {
        // The last word of each point is the label's noise.
        let (mut words, mut sums) = (vec![0u32; self.dimensions + 1], vec![0.0; self.dimensions + 1]);
        Address { seed: self.seed, rate: 1, trial: replicate, ..Address::default() }
            .open(Purpose::PopulationSample, 0)
            .fill(&mut words[..]);
        let primes = (2u32..).filter(|number| (2..=number.isqrt()).all(|divisor| number % divisor != 0));
        let strides: Vec<_> =
            primes.take(words.len()).map(|prime| (f64::from(prime).sqrt().fract() * 2f64.powi(32)) as u32).collect();
        for _ in 0..pairs {
            words.iter_mut().zip(&strides).for_each(|(word, stride)| *word = word.wrapping_add(*stride));
            let (mut normals, chance) =
                (words[..self.dimensions].to_vec(), (f64::from(words[self.dimensions]) + 0.5) / 2f64.powi(32));
            normals_from_words(&mut normals);
            let point: Vec<_> = normals.into_iter().map(|bits| f64::from(f32::from_bits(bits))).collect();
            let (along, noise) =
                (dot(&point, heading), if self.labels == Labels::Sign { 0.0 } else { (chance / (1.0 - chance)).ln() });
            // Mirror images cancel whatever does not depend on the line.
            for side in [-1.0, 1.0] {
                let origin: Vec<_> = point.iter().zip(heading).map(|(x, entry)| side * (x - along * entry)).collect();
                let mut signal = self.signal.along(&origin, heading);
                signal[0] += side * noise;
                let (mean, moment) =
                    roots::signs(&signal).iter().fold((0.0, 0.0), |(mean, moment), &([from, to], sign)| {
                        (
                            mean + sign * (normal::tail(from) - normal::tail(to)),
                            moment + sign * (normal::density(from) - normal::density(to)),
                        )
                    });
                let moments = origin.iter().zip(heading).map(|(x, entry)| mean * x + moment * entry).chain([mean]);
                sums.iter_mut().zip(moments).for_each(|(sum, moment)| *sum += moment);
            }
        }
        sums.into_iter().map(|sum| sum / (2 * pairs) as f64).collect()
    }
}
