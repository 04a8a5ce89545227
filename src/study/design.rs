//! A spec, checked once and turned into problems and groups of fits.

use std::ops::Range;

use super::Spec;
use crate::error::require;
use crate::model::{Labels, Polynomial, Source, noise};
use crate::solver::{Fit, GROUP_LIMIT, Group, Problem};
use crate::{Error, Result};

const MAX_ROWS: usize = 100_000_000;
const MAX_FEATURES: usize = 16_384;
/// The features' stream has 2^32 blocks of 16.
const MAX_ENTRIES: usize = 60_000_000_000;
const MAX_CELLS: usize = 1_000_000;

#[derive(Clone, Debug)]
pub struct Design {
    /// The spec, with each axis sorted and free of repeats.
    pub spec: Spec,
    /// One for each (n, d).
    pub problems: Vec<Problem>,
    /// What is fitted in each trial of each problem.
    pub fits: Vec<Fit>,
}

impl Design {
    pub fn new(spec: &Spec) -> Result<Self> {
        check_ranges(spec)?;
        let mut spec = spec.clone();
        for sizes in [&mut spec.n, &mut spec.d] {
            sizes.sort_unstable();
            sizes.dedup();
        }
        spec.rho.sort_by(f64::total_cmp);
        spec.rho.dedup();

        let signal = parse_signal(&spec)?;
        let fits: Vec<_> = spec.rho.iter().map(|&rho| Fit { rho, l2: spec.l2 }).collect();
        let group_size = if spec.independent { 1 } else { fits.len().div_ceil(fits.len().div_ceil(GROUP_LIMIT)) };
        let problem = |n, d| Problem {
            source: Source { n, d, signal: signal.clone(), labels: spec.labels, seed: spec.seed },
            intercept: spec.intercept,
            group_size,
            settings: spec.solver,
        };
        let problems = spec.d.iter().flat_map(|&d| spec.n.iter().map(move |&n| problem(n, d))).collect();
        Ok(Self { spec, problems, fits })
    }

    pub fn trials(&self) -> Range<usize> {
        self.spec.first_trial..self.spec.first_trial + self.spec.trials
    }

    pub fn groups_per_trial(&self, problem: &Problem) -> usize {
        self.fits.len().div_ceil(problem.group_size)
    }

    /// The groups of `trials`. Their fits are `self.fits` over and over.
    pub fn groups(&self, problem: &Problem, trials: Range<usize>) -> Vec<Group<'_>> {
        let rate = |fits: &[Fit]| if self.spec.independent { noise::flip_threshold(fits[0].rho) + 1 } else { 0 };
        let group = |trial: usize, fits| Group { address: problem.source.address(trial as u32, rate(fits)), fits };
        trials.flat_map(|trial| self.fits.chunks(problem.group_size).map(move |fits| group(trial, fits))).collect()
    }

    /// Multiplications in one pass of one trial's fits over their data.
    pub fn trial_work(&self, problem: &Problem) -> f64 {
        (problem.source.n * problem.width()) as f64 * self.fits.len() as f64
    }

    pub fn work(&self) -> f64 {
        self.problems.iter().map(|problem| self.trial_work(problem) * self.spec.trials as f64).sum()
    }
}

fn check_ranges(spec: &Spec) -> Result<()> {
    let counts = [("n", spec.n.len()), ("d", spec.d.len()), ("rho", spec.rho.len())];
    let mut cells = 1usize;
    for (option, count) in counts {
        require(count > 0, option, "", "it needs at least one value")?;
        cells = cells.saturating_mul(count);
        require(cells <= MAX_CELLS, option, format!("{count} values"), format!("a run has at most {MAX_CELLS} cells"))?;
    }
    let whole = |option, value: usize, most: usize| {
        require((1..=most).contains(&value), option, value, format!("it must be from 1 to {most}"))
    };
    spec.n.iter().try_for_each(|&n| whole("n", n, MAX_ROWS))?;
    spec.d.iter().try_for_each(|&d| whole("d", d, MAX_FEATURES))?;
    let (&n, &d) = (spec.n.iter().max().unwrap_or(&1), spec.d.iter().max().unwrap_or(&1));
    require(
        n * d <= MAX_ENTRIES,
        "n",
        n,
        format!("with --d {d} one trial is beyond memory: n times d may be at most 6e10"),
    )?;
    for &rho in &spec.rho {
        require((0.0..=0.5).contains(&rho), "rho", rho, "a flip rate must be from 0 to 0.5")?;
    }
    require(
        spec.l2 == 0.0 || (1e-12..=1e9).contains(&spec.l2),
        "l2",
        format!("{:?}", spec.l2),
        "it must be 0, or from 1e-12 to 1e9",
    )?;
    require(
        (1e-12..=0.01).contains(&spec.solver.tol),
        "tol",
        format!("{:?}", spec.solver.tol),
        "it must be from 1e-12 to 0.01",
    )?;
    whole("max-rounds", spec.solver.max_rounds as usize, 1_000_000_000)?;
    whole("trials", spec.trials, u32::MAX as usize)?;
    require(
        spec.first_trial <= u32::MAX as usize - spec.trials,
        "first-trial",
        spec.first_trial,
        "trials are numbered below 2^32",
    )
}

fn parse_signal(spec: &Spec) -> Result<Polynomial> {
    let refuse = |reason: String| Error::input("signal", &spec.signal, reason);
    let signal: Polynomial = spec.signal.parse().map_err(refuse)?;
    if let Some(column) = signal.columns().max().filter(|&column| column >= spec.d[0]) {
        return Err(refuse(format!("it names x{}, but --d is {}", column + 1, spec.d[0])));
    }
    if spec.labels == Labels::Sign && signal.terms().is_empty() {
        return Err(refuse("it is zero everywhere, so it has no sign: use --labels logistic for pure noise".into()));
    }
    Ok(signal)
}
