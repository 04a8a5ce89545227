//! The check that the matrix-unit kernels pass before a job is trusted to them.

use std::sync::Arc;

use super::{Gpu, Workspace};
use crate::objective::{FitObjective, Loss};
use crate::solver::{Action, Backend, Group, GroupData, Matrices, Problem, StepRequest};
use crate::{Error, Result};

/// The rows of the check: enough for several spans, the last of them partly filled.
const ROWS: usize = 2101;
const TOLERANCE: f64 = 1e-5;

/// Fails unless the two devices evaluate alike, with the very kernels that `problem` and `loss` would use.
pub fn check_agreement([tested, trusted]: [&Arc<Gpu>; 2], problem: &Problem, loss: Loss) -> Result<()> {
    let (found, expected) = (evaluations(tested, problem, loss)?, evaluations(trusted, problem, loss)?);
    let agree = found.iter().zip(&expected).all(|(found, expected)| {
        let scale = expected.iter().fold(1.0, |scale: f64, value| scale.max(value.abs()));
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= TOLERANCE * scale)
    });
    let complaint = || format!("its {loss} kernels for {} weights disagree with the portable ones", problem.width);
    agree.then_some(()).ok_or_else(|| Error::device(complaint()))
}

/// For each fit of two trials, first all live and then with some retired: its sums, least margin and gradient.
/// Neighbours differ in labels, smoothing and scale, so that mixing them up shows.
fn evaluations(gpu: &Arc<Gpu>, problem: &Problem, loss: Loss) -> Result<Vec<Vec<f64>>> {
    let mut source = problem.source().expect("matrix units take only drawn data").clone();
    source.n = ROWS;
    let fit = |member: u32| FitObjective { flips: [u32::MAX / 64 * member; 2], ..FitObjective::plain(loss, 0.0) };
    let fits: Vec<_> = (0..problem.group_size as u32).map(fit).collect();
    let groups = [0, 1].map(|trial| Group {
        data: GroupData::Drawn(source.address(trial, 0)),
        fits: fits.clone(),
        row_weights: None,
        starts: None,
    });
    let problem = Problem { rows: ROWS, matrices: Matrices::Drawn(source), ..problem.clone() };
    let (layout, width) = (gpu.layout(&problem), problem.width);
    let room = layout.capacity(u64::MAX).clamp(1, groups.len());
    let mut workspace = Workspace::new(gpu, &problem, &layout, room).ok_or(Error::device("it has no room"))?;

    let (mut values, mut reports) = ([Vec::new(), Vec::new()], Vec::new());
    let (capacity, size) = (workspace.capacity(), problem.group_size);
    for (first, groups) in (0..).step_by(capacity * size).zip(groups.chunks(capacity)) {
        workspace.load(groups)?;
        let weight = |index: usize| (index as f64).sin() / (width as f64).sqrt() / (1 + index / width % 5) as f64;
        workspace
            .set_points(&(first * width..(first + groups.len() * size) * width).map(weight).collect::<Vec<_>>())?;
        for (values, stride) in values.iter_mut().zip([1, 3]) {
            // A smoothing of one or more keeps the slope at a kink gentle.
            let mut requests = StepRequest::evaluate_all(&problem, groups, 1.0);
            requests.iter_mut().for_each(|request| {
                request.action = Action::Evaluate { smoothing: (1 + (first + request.slot as usize) % 7) as f32 }
            });
            requests.retain(|request| (request.slot as usize % size).is_multiple_of(stride));
            workspace.round(&requests, &mut reports)?;
            let gradients = workspace.gradients()?;
            for (request, report) in requests.iter().zip(&reports) {
                let gradient = &gradients[request.slot as usize * width..][..width];
                values.extend([vec![report.objective, report.gap], vec![report.least_margin], gradient.to_vec()]);
            }
        }
    }
    Ok(values.concat())
}
