//! One pass over the matrix: the summed loss and gradient of every live fit.

use aligned_vec::AVec;
use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::iterate::Iterate;
use super::matrix::{Matrix, SPAN_ROWS};
use super::products::{self, PANEL_ROWS, Panel};
use crate::numeric::lanes::{Real, zeros};
use crate::numeric::parallel;
use crate::objective::loss::{Rows, Totals};
use crate::solver::Problem;

/// The sums over one span of rows, by position among the live fits.
struct Span<T> {
    totals: Vec<Totals>,
    gradients: Vec<T>,
}

pub struct Evaluator<T> {
    spans: Vec<Span<T>>,
    scores: AVec<T>,
    pitch: usize,
}

impl<T: Real> Evaluator<T> {
    pub fn new(matrix: &Matrix<T>, problem: &Problem) -> Self {
        let fits = problem.group_size;
        let span = || Span { totals: vec![Totals::NONE; fits], gradients: vec![T::default(); fits * matrix.pitch] };
        Self {
            spans: (0..matrix.spans()).map(|_| span()).collect(),
            scores: zeros(fits * PANEL_ROWS),
            pitch: matrix.pitch,
        }
    }

    /// Evaluates `live`: pairs of a fit's place in its group and its vectors.
    pub fn run(&mut self, level: Level, matrix: &Matrix<T>, live: &[(usize, &Iterate<T>)]) {
        let sum = |scores: &mut AVec<T>, (index, span): (usize, &mut Span<T>)| {
            dispatch!(level, simd => sum_span(simd, matrix, index * SPAN_ROWS, live, scores, span));
        };
        if matrix.is_worth_sharing() {
            parallel::share(|| {
                self.spans.par_iter_mut().enumerate().for_each_init(|| zeros(live.len() * PANEL_ROWS), sum)
            });
        } else {
            self.spans.iter_mut().enumerate().for_each(|span| sum(&mut self.scores, span));
        }
    }

    /// The totals of the live fit at `position`. Its summed gradient goes to `gradient`.
    pub fn totals(&self, position: usize, gradient: &mut [T]) -> Totals {
        gradient.fill(T::default());
        self.spans.iter().fold(Totals::NONE, |totals, span| {
            let part = &span.gradients[position * self.pitch..][..self.pitch];
            gradient.iter_mut().zip(part).for_each(|(sum, &part)| *sum += part);
            totals.merge(span.totals[position])
        })
    }
}

#[simd]
fn sum_span<T: Real, S: Simd>(
    simd: S,
    matrix: &Matrix<T>,
    first_row: usize,
    live: &[(usize, &Iterate<T>)],
    scores: &mut [T],
    span: &mut Span<T>,
) {
    let scores = &mut scores.as_chunks_mut::<PANEL_ROWS>().0[..live.len()];
    span.totals.fill(Totals::NONE);
    span.gradients[..live.len() * matrix.pitch].fill(T::default());
    // The first round of every fit is at zero, where the scores need no product.
    let at_zero = live.iter().all(|(_, iterate)| iterate.point.iter().all(|&weight| weight == T::default()));
    for row in (first_row..matrix.rows.min(first_row + SPAN_ROWS)).step_by(PANEL_ROWS) {
        let (values, labels) = matrix.strips(row, PANEL_ROWS);
        let panel = Panel { values, width: matrix.width, pitch: matrix.pitch };
        if at_zero {
            scores.as_flattened_mut().fill(T::default());
        } else {
            products::scores(simd, panel, live, scores);
        }
        let (count, weights) =
            (labels.len().min(matrix.rows - row), matrix.weights.as_ref().map(|weights| &weights[row..]));
        for ((scores, &(member, iterate)), totals) in scores.iter_mut().zip(live).zip(&mut span.totals) {
            let (rows, weighting) =
                (Rows { count, labels, member, weights }, matrix.weighted.then_some(&iterate.fit.weighting));
            *totals = totals.merge(iterate.fit.loss.sum(simd, scores, rows, weighting, iterate.perturbation));
        }
        products::gradients(simd, panel, scores, &mut span.gradients);
    }
}
