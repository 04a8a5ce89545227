//! The CPU backend: `Cpu<f32>` is the fast one and `Cpu<f64>` the reference.
//!
//! It holds one group at a time, so that the matrix stays in cache from round to round.

mod evaluate;
mod iterate;
mod matrix;
mod products;
pub mod similarity;
mod subsets;

use std::ops::Range;

use evaluate::Evaluator;
use fearless_simd::{Level, dispatch};
use iterate::Iterate;
use matrix::Matrix;

use crate::Result;
use crate::numeric::lanes::Real;
use crate::solver::{Backend, Group, Problem, Report, StepRequest, Vectors};

pub struct Cpu<T: Real> {
    problem: Problem,
    level: Level,
    matrix: Matrix<T>,
    evaluator: Evaluator<T>,
    iterates: Vec<Iterate<T>>,
}

impl<T: Real> Cpu<T> {
    pub fn new(problem: &Problem) -> Self {
        Self::with_level(problem, Level::new())
    }

    pub fn boxed(problem: &Problem) -> Box<dyn Backend> {
        Box::new(Self::new(problem))
    }

    /// Uses the instruction set `level` instead of the best one here.
    pub fn with_level(problem: &Problem, level: Level) -> Self {
        let matrix = Matrix::new(problem, level);
        Self {
            problem: problem.clone(),
            level,
            evaluator: Evaluator::new(&matrix, problem),
            iterates: (0..problem.group_size).map(|_| Iterate::new(problem)).collect(),
            matrix,
        }
    }

    /// About the memory that a backend for `problem` takes.
    pub fn bytes(problem: &Problem) -> u64 {
        let (rows, columns) = (problem.rows as u64 + 64, problem.width as u64 + 8);
        let vectors = problem.group_size as u64 * (rows / matrix::SPAN_ROWS as u64 + 24);
        size_of::<T>() as u64 * (rows + vectors) * columns
    }

    /// From now on `load` takes these labels instead of those it draws, to solve exactly what another device drew.
    pub fn impose_labels(&mut self, labels: Option<Vec<u32>>) {
        self.matrix.imposed_labels = labels;
    }
}

impl<T: Real> Backend for Cpu<T> {
    fn capacity(&self) -> usize {
        1
    }

    fn epsilon(&self) -> f64 {
        T::EPSILON
    }

    fn place(&mut self, groups: &[(usize, &Group)]) -> Result<()> {
        let [(0, group)] = groups else { panic!("the CPU backend holds one group") };
        self.matrix.load(self.level, &self.problem, group);
        let penalties = self.problem.penalties(group);
        self.iterates.iter_mut().zip(&group.fits).for_each(|(iterate, fit)| iterate.reset(fit, &penalties));
        group.starts.as_ref().map_or(Ok(()), |starts| self.set_points(0, starts))
    }

    fn round(&mut self, requests: &[StepRequest], reports: &mut Vec<Report>) -> Result<()> {
        for request in requests {
            dispatch!(self.level, simd => self.iterates[request.slot as usize].advance(simd, request));
        }
        let members = requests.iter().map(|request| request.slot as usize);
        let live: Vec<_> = members.clone().map(|member| (member, &self.iterates[member])).collect();
        self.evaluator.run(self.level, &self.matrix, &live);
        reports.clear();
        for (position, member) in members.enumerate() {
            let iterate = &mut self.iterates[member];
            let totals = self.evaluator.totals(position, &mut iterate.gradient);
            reports.push(dispatch!(self.level, simd => iterate.report(simd, totals, self.problem.rows)));
        }
        Ok(())
    }

    fn read(&mut self, vectors: Vectors, _: Range<usize>, values: &mut Vec<f64>) -> Result<()> {
        values.clear();
        for iterate in &self.iterates {
            let vector = match vectors {
                Vectors::Points => &iterate.point,
                Vectors::Saved => &iterate.saved,
                Vectors::Gradients => &iterate.gradient,
            };
            values.extend(vector[..self.problem.width].iter().map(|&value| value.into()));
        }
        Ok(())
    }

    fn set_points(&mut self, _: usize, points: &[f64]) -> Result<()> {
        for (iterate, point) in self.iterates.iter_mut().zip(points.chunks(self.problem.width)) {
            iterate.point.fill(T::default());
            iterate.point.iter_mut().zip(point).for_each(|(entry, &value)| *entry = T::of(value));
        }
        Ok(())
    }

    fn features(&mut self, _: usize) -> Result<Vec<f32>> {
        Ok(self.matrix.by_rows())
    }

    fn labels(&mut self, _: Range<usize>) -> Result<Vec<u32>> {
        Ok(self.matrix.labels())
    }

    fn flips(&mut self, _: Range<usize>) -> Result<Vec<u32>> {
        Ok(self.matrix.flips[..self.problem.group_size].to_vec())
    }
}
