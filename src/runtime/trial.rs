//! A short race between the CPU and a GPU that is not a card, and so may well be the slower.

use std::time::Instant;

use super::Engine;
use crate::Result;
use crate::data::features::Parameters;
use crate::data::{FeatureKind, Labels, Source, noise};
use crate::objective::{FitObjective, Loss};
use crate::solver::{self, Group, GroupData, Matrices, Problem};

/// Multiplications per pass in the race: about a tenth of a second for two cores.
const WORK: usize = 500_000_000;
/// The GPU must win by this factor, since its start-up and the host's work for it are not in the race.
const LEAD: f64 = 1.2;

/// Whether `gpu` beats `cpu` on logistic fits to Gaussian rows, in the shape of the largest of `problems`.
pub(super) fn is_faster(gpu: &Engine, cpu: &Engine, problems: &[Problem]) -> Result<bool> {
    let largest = problems.iter().max_by_key(|problem| problem.rows * problem.width).expect("there is a problem");
    let (d, size) = (largest.width, largest.group_size);
    let source = Source {
        n: largest.rows.min(WORK / (d * size)),
        d,
        features: FeatureKind::Gaussian.with(&Parameters { d, gamma: 0.0, masses: [0.0; 3] })?,
        signal: "x1".parse().expect("it is a formula"),
        labels: Labels::Logistic,
        seed: 0,
        clean_rows: 0,
        boundary_width: None,
    };
    let fit = FitObjective { flips: [noise::flip_threshold(0.1); 2], ..FitObjective::plain(Loss::Logistic, 0.01) };
    let group = |trial: usize| Group {
        data: GroupData::Drawn(source.address(trial as u32, 0)),
        fits: vec![fit; size],
        row_weights: None,
        starts: None,
    };
    let groups: Vec<_> = (0..(WORK / (source.n * d * size)).clamp(1, 4096)).map(group).collect();
    let problem = Problem {
        rows: source.n,
        matrices: Matrices::Drawn(source.clone()),
        intercept: false,
        has_row_weights: false,
        exact: false,
        ..largest.clone()
    };
    let seconds = |engine: &Engine| -> Result<f64> {
        let (plan, groups) = (engine.plan(&problem, groups.len()), Vec::from_iter(&groups));
        let race = |pieces: std::slice::Chunks<&Group>| {
            let solve = |worker: &mut super::Worker, piece: &[&Group]| {
                solver::solve(worker.backend(0, &problem, plan.capacity)?, &problem, piece, |_| Ok(()))
            };
            let started = Instant::now();
            engine.run(plan.workers, pieces, solve, |_| Ok(())).map(|()| started.elapsed().as_secs_f64())
        };
        // The first compiles the kernels.
        race(groups[..1].chunks(1))?;
        race(groups.chunks(plan.capacity * plan.fills))
    };
    Ok(LEAD * seconds(gpu)? < seconds(cpu)?)
}
