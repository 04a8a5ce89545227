//! Compares one batch with the reference: its data, its evaluations and its solutions.

use super::probes::{Probe, Reading};
use super::{Check, Findings, Place};
use crate::Result;
use crate::cpu::Cpu;
use crate::solver::{self, Backend, Group, Problem, Solution, Status, newton};
use crate::study::{Design, Spec};
use crate::theory::Risks;

const EVALUATION_TOLERANCE: f64 = 1e-5;
/// What float32 may add to a converged fit's gradient.
const GRADIENT_ROUNDING: f64 = 5e-7;

pub struct Comparison<'a> {
    pub design: &'a Design,
    pub problem: &'a Problem,
    pub risks: &'a Risks,
    pub unaided: bool,
}

/// One group, as the backend under test holds it.
struct Subject<'a> {
    comparison: &'a Comparison<'a>,
    group: &'a Group<'a>,
    index: usize,
    features: Vec<f32>,
    labels: Vec<u32>,
    findings: &'a mut Findings,
}

impl Comparison<'_> {
    pub fn run(&self, backend: &mut dyn Backend, groups: &[Group]) -> Result<Findings> {
        let problem = self.problem;
        let solution = solver::solve(backend, problem, groups)?;
        let readings =
            Probe::ALL.iter().map(|probe| probe.read(backend, problem, groups)).collect::<Result<Vec<_>>>()?;
        let (mut findings, mut reference) = (Findings::default(), Cpu::<f64>::new(problem));
        for (index, group) in groups.iter().enumerate() {
            let (features, labels) = (backend.features(index)?, backend.labels(index..index + 1)?);
            let mut subject = Subject { comparison: self, group, index, features, labels, findings: &mut findings };
            reference.load(&[*group])?;
            subject.compare_data(&reference.features(0)?, &reference.labels(0..1)?);
            reference.set_labels(&subject.labels);
            subject.compare_solutions(&solution, &solver::solve(&mut reference, problem, &[*group])?);
            for (probe, reading) in Probe::ALL.iter().zip(&readings) {
                subject.compare_readings(reading, &probe.read(&mut reference, problem, &[*group])?);
            }
        }
        Ok(findings)
    }

    /// Figure 1 is well conditioned, and is held to more.
    fn solution_tolerance(&self) -> f64 {
        let (spec, figure, source) = (&self.design.spec, Spec::default(), &self.problem.source);
        let same_model =
            (&spec.signal, spec.labels, spec.l2, spec.intercept) == (&figure.signal, figure.labels, 0.0, false);
        let in_range =
            figure.n.contains(&source.n) && figure.d.contains(&source.d) && spec.rho.iter().all(|&rho| rho <= 0.2);
        if same_model && in_range { 1e-3 } else { 1e-2 }
    }
}

impl Subject<'_> {
    fn note(&mut self, check: Check, member: usize, error: f64, tolerance: f64) {
        let (source, spec) = (&self.comparison.problem.source, &self.comparison.design.spec);
        self.findings.note(check, error, tolerance, || {
            let first_trial = self.group.address.trial as usize;
            let replay = Spec { n: vec![source.n], d: vec![source.d], first_trial, trials: 1, ..spec.clone() };
            Place { replay, rho: self.group.fits[member].rho }
        });
    }

    fn compare_data(&mut self, features: &[f32], labels: &[u32]) {
        let source = &self.comparison.problem.source;
        let changed_features = self.features.iter().zip(features).filter(|(found, expected)| found != expected).count();
        // Another clean label turns all of a row's bits, and another flip only some.
        let (mut flips, mut clean_labels) = (0, 0);
        for (row, (found, expected)) in self.labels.iter().zip(labels).enumerate() {
            match found ^ expected {
                0 => {}
                u32::MAX if source.is_borderline(self.group.address, row) => self.findings.borderline_labels += 1,
                u32::MAX => clean_labels += 1,
                _ => flips += 1,
            }
        }
        for (check, count) in
            [(Check::Features, changed_features), (Check::Flips, flips), (Check::CleanLabels, clean_labels)]
        {
            self.note(check, 0, count as f64, 0.0);
        }
    }

    fn compare_readings(&mut self, found: &Reading, expected: &Reading) {
        let (problem, width) = (self.comparison.problem, self.comparison.problem.width());
        // The loss's slope is at most 1, so the data's part of a gradient entry is at most its column's mean size.
        let column_size =
            |column: usize| self.features[column..].iter().step_by(width).map(|&x| f64::from(x.abs())).sum::<f64>();
        let data_scale = largest((0..width).map(column_size)) / problem.source.n as f64;
        for member in 0..self.group.fits.len() {
            let slot = self.index * problem.group_size + member;
            let (report, truth) = (found.reports[slot], expected.reports[member]);
            let gradients = found.gradients[slot * width..][..width].iter().zip(&expected.gradients[member * width..]);
            let summaries = [
                report.gradient_max - truth.gradient_max,
                (report.gradient_norm - truth.gradient_norm) / (width as f64).sqrt(),
            ];
            let gradient_gap = largest(gradients.map(|(found, expected)| found - expected).chain(summaries));
            let margin_gap =
                largest([report.least_margin - truth.least_margin, report.weight_norm - truth.weight_norm]);
            let errors = [
                (Check::Loss, (report.objective - truth.objective).abs() / truth.objective.abs().max(1.0)),
                (Check::Gradient, gradient_gap / data_scale.max(truth.gradient_max)),
                (Check::LeastMargin, margin_gap / truth.weight_norm.max(truth.least_margin.abs()).max(1.0)),
            ];
            errors.into_iter().for_each(|(check, error)| self.note(check, member, error, EVALUATION_TOLERANCE));
        }
    }

    fn compare_solutions(&mut self, found: &Solution, reference: &Solution) {
        let Comparison { problem, risks, unaided, .. } = *self.comparison;
        let (tolerance, scorer) = (self.comparison.solution_tolerance(), risks.scorer(self.group.address));
        for (member, fit) in self.group.fits.iter().enumerate() {
            let (outcome, weights) = found.fit(self.index, member);
            let objective = newton::Objective::new(problem, fit, &self.features, &self.labels, member);
            let mut exact = reference.fit(0, member).1.to_vec();
            let status = objective.minimise(&mut exact);
            let mut errors = vec![(Check::Status, f64::from(status != outcome.status), 0.0)];
            errors.extend(unaided.then_some((Check::HandOvers, outcome.handed_over.into(), 0.0)));
            if (outcome.status, status) == (Status::Converged, Status::Converged) {
                let gradient = objective.gradient(&objective.margins(weights), weights);
                let distance = norm(weights.iter().zip(&exact).map(|(found, exact)| found - exact));
                let (score, truth) = (scorer(weights), scorer(&exact));
                errors.extend([
                    (Check::FinalGradient, largest(gradient), problem.settings.tol + GRADIENT_ROUNDING),
                    (Check::Weights, distance / norm(exact.iter().copied()).max(1e-12), tolerance),
                    (Check::Risk, (score.risk - truth.risk).abs() / truth.risk.max(1.0), tolerance),
                    (Check::Error, (score.error - truth.error).abs(), tolerance),
                ]);
            }
            self.findings.fits += 1;
            self.findings.handed_over += u64::from(outcome.handed_over);
            errors.into_iter().for_each(|(check, error, tolerance)| self.note(check, member, error, tolerance));
        }
    }
}

/// The largest size among `values`. Unlike `f64::max` it does not pass over a NaN.
fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

fn norm(values: impl Iterator<Item = f64>) -> f64 {
    values.map(|value| value * value).sum::<f64>().sqrt()
}
