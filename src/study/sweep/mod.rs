//! The Monte Carlo sweep: fit every (n, d, rho) in every trial, and score each fit on clean labels.

mod summary;

pub use summary::{Row, Summary};

use super::{Design, Engine, Hardware, Spec};
use crate::Result;
use crate::solver::{self, Backend, Group, Outcome, Problem, Status};
use crate::theory::{Risks, Score};
use summary::Cells;

pub struct Sweep {
    pub design: Design,
    pub engine: Engine,
    risks: Risks,
}

/// One fit's result. Only a converged fit has a score.
#[derive(Clone, Copy, Debug)]
pub struct Record {
    pub outcome: Outcome,
    pub score: Option<Score>,
}

impl Sweep {
    /// Checks the request and opens the backend. All bad input is refused here.
    pub fn new(spec: &Spec, hardware: &Hardware) -> Result<Self> {
        let design = Design::new(spec)?;
        let engine = Engine::open(hardware, &design.problems, design.work())?;
        Ok(Self::on(design, engine))
    }

    pub fn on(design: Design, engine: Engine) -> Self {
        let risks = Risks::new(&design.problems[0].source);
        Self { design, engine, risks }
    }

    /// `progress` hears the share of the work that is done.
    pub fn run(&self, progress: &mut dyn FnMut(f64)) -> Result<Summary> {
        let (design, mut done, total) = (&self.design, 0.0, self.design.work());
        let population: Vec<_> =
            design.fits.iter().map(|fit| self.risks.population(fit.rho, fit.l2, design.spec.intercept)).collect();
        let mut summary = Summary { sample_sizes: self.risks.sample_sizes(), ..Summary::default() };
        for problem in &design.problems {
            let mut cells = Cells::new(&design.fits);
            let solve = |backend: &mut dyn Backend, groups: &[Group], records: &mut Vec<Record>| {
                self.solve(backend, problem, groups, records)
            };
            self.engine.for_each_batch(design, problem, solve, |trials, records| {
                records.chunks(design.fits.len()).for_each(|trial| cells.add(trial));
                done += design.trial_work(problem) * trials.len() as f64;
                progress(done / total);
                Ok(())
            })?;
            summary.append(problem, &cells, &population);
        }
        Ok(summary)
    }

    fn solve(
        &self,
        backend: &mut dyn Backend,
        problem: &Problem,
        groups: &[Group],
        records: &mut Vec<Record>,
    ) -> Result<()> {
        let solution = solver::solve(backend, problem, groups)?;
        for (index, group) in groups.iter().enumerate() {
            let scorer = self.risks.scorer(group.address);
            records.extend((0..group.fits.len()).map(|member| {
                let (outcome, weights) = solution.fit(index, member);
                Record { outcome, score: (outcome.status == Status::Converged).then(|| scorer(weights)) }
            }));
        }
        Ok(())
    }
}
