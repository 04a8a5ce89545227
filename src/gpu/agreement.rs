//! The check that the matrix-unit kernels pass before a job is trusted to them.

use std::sync::Arc;

use super::{Gpu, Workspace};
use crate::model::Loss;
use crate::solver::{Backend, Data, Fit, Group, Matrices, Order, Problem};
use crate::{Error, Result};

/// Several spans, the last of them ragged.
const ROWS: usize = 2101;
const TOLERANCE: f64 = 1e-5;

/// Whether the two devices evaluate alike, with the very kernels that `problem` and `loss` would use.
pub fn agree(devices: [&Arc<Gpu>; 2], problem: &Problem, loss: Loss) -> bool {
    let [Ok(found), Ok(expected)] = devices.map(|gpu| evaluations(gpu, problem, loss)) else { return false };
    found.iter().zip(&expected).all(|(found, expected)| {
        let scale = expected.iter().fold(1.0, |scale: f64, value| scale.max(value.abs()));
        found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= TOLERANCE * scale)
    })
}

/// For each fit of two trials, first all live and then with some retired: its objective, least margin and gradient.
fn evaluations(gpu: &Arc<Gpu>, problem: &Problem, loss: Loss) -> Result<Vec<Vec<f64>>> {
    let mut source = problem.source().expect("matrix units take only drawn data").clone();
    source.n = ROWS;
    let fits: Arc<[_]> = vec![Fit { flips: [u32::MAX / 8; 2], ..Fit::plain(loss, 0.0) }; problem.group_size].into();
    let groups =
        [0, 1].map(|trial| Group { data: Data::Drawn(source.address(trial, 0)), fits: fits.clone(), starts: None });
    let problem = Problem { rows: ROWS, matrices: Matrices::Drawn(source), ..problem.clone() };
    let (layout, width) = (gpu.layout(&problem), problem.width);
    let room = layout.capacity(u64::MAX).clamp(1, groups.len());
    let mut workspace = Workspace::new(gpu, &problem, &layout, room).ok_or(Error::device("it has no room"))?;

    let (mut values, mut reports) = ([Vec::new(), Vec::new()], Vec::new());
    for groups in groups.chunks(workspace.capacity()) {
        workspace.load(groups)?;
        let point = (0..problem.group_size * width).map(|index| (index as f64).sin() / (width as f64).sqrt());
        workspace.set_points(&point.collect::<Vec<_>>().repeat(groups.len()))?;
        for (values, stride) in values.iter_mut().zip([1, 3]) {
            // A knob of one keeps a corner's slope gentle, and only a proof reads it as a tilt.
            let mut orders = Order::stay_all(&problem, groups, 1.0);
            orders.retain(|order| (order.slot as usize % problem.group_size).is_multiple_of(stride));
            workspace.round(&orders, &mut reports)?;
            let gradients = workspace.gradients()?;
            for (order, report) in orders.iter().zip(&reports) {
                let gradient = &gradients[order.slot as usize * width..][..width];
                values.extend([vec![report.objective], vec![report.least_margin], gradient.to_vec()]);
            }
        }
    }
    Ok(values.concat())
}
