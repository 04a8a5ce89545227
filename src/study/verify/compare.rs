//! Compares groups with the reference: their data, their evaluations and their solutions.

use std::ops::Range;

use super::probes::{Probe, Reading};
use super::{Check, Findings, Place};
use crate::Result;
use crate::backend::cpu::Cpu;
use crate::estimate::{Estimates, fit_linear};
use crate::numeric::products::dot;
use crate::solver::exact::HostData;
use crate::solver::{self, Backend, FitResult, Group, GroupData, Problem, Status};
use crate::study::{GroupPlan, Scenario, Spec};

const EVALUATION_TOLERANCE: f64 = 1e-5;
const KINK_TOLERANCE: f64 = 1e-3;
/// What float32 may add to a converged fit's gradient.
const GRADIENT_ROUNDING: f64 = 5e-7;

/// A fit's result, and its weights in the solver's coordinates.
type Solved = (FitResult, Vec<f64>);

/// Loads and fits `groups`. A closed form has no weights to compare: the probes check the gradient that it is made of.
fn solve(backend: &mut dyn Backend, problem: &Problem, groups: &[Group]) -> Result<Vec<Vec<Solved>>> {
    if groups[0].fits[0].loss.is_linear() {
        backend.load(groups)?;
        let without_weights =
            |estimates: Estimates| estimates.results.into_iter().map(|result| (result, Vec::new())).collect();
        return Ok(fit_linear(backend, problem, groups)?.into_iter().map(without_weights).collect());
    }
    let solution = solver::solve(backend, problem, groups)?;
    let of_group = |(index, group): (usize, &Group)| {
        let fits = (0..group.fits.len()).map(|member| solution.fit(index, member));
        fits.map(|(result, weights)| (result, weights.to_vec())).collect()
    };
    Ok(groups.iter().enumerate().map(of_group).collect())
}

pub struct Comparison<'a> {
    pub scenario: &'a Scenario<'a>,
    pub unaided: bool,
}

/// One group, as the backend under test holds it.
struct Subject<'a> {
    comparison: &'a Comparison<'a>,
    plan: &'a GroupPlan,
    group: &'a Group,
    index: usize,
    features: Vec<f32>,
    loaded: HostData,
    findings: &'a mut Findings,
}

impl Comparison<'_> {
    pub fn run(&self, backend: &mut dyn Backend, trials: Range<usize>) -> Result<Findings> {
        let (scenario, problem, capacity) = (self.scenario, &self.scenario.problem, backend.capacity());
        let (mut findings, mut reference) = (Findings::default(), Cpu::<f64>::new(problem));
        let plans = scenario.plans(trials);
        for plans in
            plans.chunk_by(|a, b| scenario.loss(a) == scenario.loss(b)).flat_map(|alike| alike.chunks(capacity))
        {
            let groups: Vec<_> = plans.iter().filter_map(|plan| scenario.task(plan).as_group().cloned()).collect();
            let solutions = solve(backend, problem, &groups)?;
            let readings =
                Probe::ALL.iter().map(|probe| probe.read(backend, problem, &groups)).collect::<Result<Vec<_>>>()?;
            let flips = backend.flips()?;
            for (index, plan) in plans.iter().enumerate() {
                let (features, loaded, group) =
                    (backend.features(index)?, HostData::new(backend, index, &groups[index])?, &groups[index..=index]);
                let mut subject = Subject {
                    comparison: self,
                    plan,
                    group: &group[0],
                    index,
                    features,
                    loaded,
                    findings: &mut findings,
                };
                reference.impose_labels(None);
                reference.load(group)?;
                subject.compare_data(&mut reference, &flips[index * problem.group_size..])?;
                reference.impose_labels(Some(subject.loaded.labels.clone()));
                subject.compare_solutions(&solutions[index], &solve(&mut reference, problem, group)?[0])?;
                for (probe, reading) in Probe::ALL.iter().zip(&readings) {
                    subject.compare_readings(reading, &probe.read(&mut reference, problem, group)?);
                }
            }
        }
        Ok(findings)
    }

    /// The relative error allowed in weights and risks. Figure 1 is well conditioned, and is held to a tighter one.
    fn solution_tolerance(&self) -> f64 {
        let (shape, figure) = (self.scenario.shape, Spec::default());
        let Spec { n, d, rho, method, tol, max_rounds, trials, first_trial, seed, .. } =
            self.scenario.design.spec().clone();
        let in_range = figure.n.contains(&shape.n) && figure.d.contains(&shape.d) && rho.iter().all(|&rho| rho <= 0.2);
        if in_range
            && *self.scenario.design.spec()
                == (Spec { n, d, rho, method, tol, max_rounds, trials, first_trial, seed, ..figure })
        {
            1e-3
        } else {
            1e-2
        }
    }
}

impl Subject<'_> {
    fn note(&mut self, check: Check, member: usize, error: f64, tolerance: f64) {
        self.findings.note(check, error, tolerance, || {
            Place::new(self.comparison.scenario, self.plan.first_trial, &self.plan.members[member])
        });
    }

    fn compare_data(&mut self, reference: &mut Cpu<f64>, flip_counts: &[u32]) -> Result<()> {
        let (group, problem) = (self.group, &self.comparison.scenario.problem);
        let changed_features =
            self.features.iter().zip(reference.features(0)?).filter(|(found, expected)| **found != *expected).count();
        let is_borderline = |row| match (&group.data, problem.source()) {
            (GroupData::Drawn(address), Some(source)) => {
                source.is_borderline(*address, row, group.flip_thresholds().as_flattened())
            }
            _ => false,
        };
        // Another clean label turns the bits that no fit uses, or all of a full group's. Another flip turns only some.
        let (mut flips, mut clean_labels, mut borderline) = (0, 0, 0);
        for (row, (found, expected)) in self.loaded.labels.iter().zip(reference.labels(0..1)?).enumerate() {
            match found ^ expected {
                0 => {}
                _ if is_borderline(row) => borderline += 1,
                u32::MAX => clean_labels += 1,
                _ => flips += 1,
            }
        }
        let miscounted = flip_counts
            .iter()
            .zip(reference.flips()?)
            .filter(|(found, expected)| found.abs_diff(*expected) > borderline)
            .count();
        self.findings.borderline_labels += u64::from(borderline);
        for (check, count) in [
            (Check::Features, changed_features),
            (Check::Flips, flips + miscounted),
            (Check::CleanLabels, clean_labels),
        ] {
            self.note(check, 0, count as f64, 0.0);
        }
        Ok(())
    }

    fn compare_readings(&mut self, found: &Reading, expected: &Reading) {
        let problem = &self.comparison.scenario.problem;
        let width = problem.width;
        // With slopes of at most 1, the data's part of a gradient entry is at most its column's mean size.
        let mut column_sizes = vec![0.0; width];
        for row in self.features.chunks(width) {
            column_sizes.iter_mut().zip(row).for_each(|(size, x)| *size += f64::from(x.abs()));
        }
        let data_scale = largest(column_sizes) / problem.rows as f64;
        for (member, fit) in self.group.fits.iter().enumerate() {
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
            // A negative weight makes terms cancel, so the scale is that of the terms.
            let weight = largest(fit.weighting.own) + largest(fit.weighting.mirrored);
            let terms = if fit.can_be_unbounded() || fit.loss.is_linear() { truth.weight_norm.max(1.0) } else { 1.0 };
            let terms = if fit.loss.grows_quadratically() { terms * terms } else { terms };
            let extras = if fit.weighting.is_two_sided() { report.growth - truth.growth } else { 0.0 };
            let errors = [
                (
                    Check::Loss,
                    largest([report.objective - truth.objective, report.gap - truth.gap])
                        / truth.objective.abs().max(weight * terms),
                ),
                (
                    Check::Loss,
                    if fit.loss.is_convex() { extras.abs() / truth.growth.abs().max(weight * terms) } else { 0.0 },
                ),
                (Check::Gradient, gradient_gap / (weight * data_scale).max(truth.gradient_max)),
                (Check::LeastMargin, margin_gap / truth.weight_norm.max(truth.least_margin.abs()).max(1.0)),
            ];
            errors.into_iter().for_each(|(check, error)| self.note(check, member, error, EVALUATION_TOLERANCE));
        }
    }

    fn compare_solutions(&mut self, found: &[Solved], reference: &[Solved]) -> Result<()> {
        for member in 0..self.plan.members.len() {
            let (result, _) = found[member];
            let mut errors = self.solution_errors(member, &found[member], &reference[member])?;
            // Newton's method confirms every fit that is not convex, so there only a stall shows a broken step.
            let aided = result.stalled || (result.finished_in_float64 && self.group.fits[member].is_convex());
            let is_expected = self.comparison.unaided && self.group.fits[member].loss.properties().convex.is_some();
            errors.extend(is_expected.then_some((Check::HandOvers, aided.into(), 0.0)));
            self.findings.fits += 1;
            self.findings.finished_in_float64 += u64::from(result.finished_in_float64);
            errors.into_iter().for_each(|(check, error, tolerance)| self.note(check, member, error, tolerance));
        }
        Ok(())
    }

    fn solution_errors(
        &self,
        member: usize,
        (result, weights): &Solved,
        reference: &Solved,
    ) -> Result<Vec<(Check, f64, f64)>> {
        let (scenario, group) = (self.comparison.scenario, self.group);
        let (fit, tolerance) = (&group.fits[member], self.comparison.solution_tolerance());
        let has_kink = fit.loss.has_kink();
        // A loss that is not convex has many minima. Each backend's is checked as the local one it is.
        let convex = fit.is_convex();
        let objective = self.loaded.objective(&scenario.problem, group, member);
        let (mut status, mut exact) =
            if convex { (reference.0.status, reference.1.to_vec()) } else { (result.status, weights.to_vec()) };
        // A kink, or directions that no row reaches, hide from Newton's method here whether a point is a local minimum.
        let has_free_directions = fit.l2 == 0.0 && scenario.problem.may_lack_rank(group);
        let is_checkable = convex || !(has_kink || has_free_directions);
        let polished = !fit.loss.is_linear() && is_checkable;
        if polished && (status == Status::Converged || (convex && status == Status::QuasiSeparable)) {
            status = objective.minimise(&mut exact, 0.0, if has_kink { 1e-7 } else { 1e-12 })?.status;
        }
        // If the objective is unbounded below and not convex, a shallow dip can stop one path and not another.
        let mut errors =
            vec![(Check::Status, f64::from(status != result.status && (convex || status != Status::Unbounded)), 0.0)];
        if group.table().is_some() && (result.tie_broken || has_kink) && result.status != Status::Unbounded {
            errors.push((Check::Weights, distance(weights, &reference.1), tolerance));
        }
        if (result.status, status) != (Status::Converged, Status::Converged) || !polished {
            return Ok(errors);
        }
        let ((value, gradient), least) = (objective.value_and_gradient(weights), objective.value(&exact));
        if has_kink {
            errors.push((Check::Objective, (value - least).abs() / least.abs().max(1e-3), KINK_TOLERANCE));
            return Ok(errors);
        }
        let gradient_tolerance = scenario.problem.settings.tol
            + GRADIENT_ROUNDING * largest(fit.weighting.own) * fit.loss.properties().typical_curvature.max(1.0);
        errors.push((
            Check::Objective,
            largest([value - least, result.objective - value]) / least.abs().max(1.0),
            EVALUATION_TOLERANCE,
        ));
        errors.push((Check::FinalGradient, largest(gradient), gradient_tolerance));
        if result.tie_broken || result.costless {
            return Ok(errors);
        }
        // Drawn rows that leave directions free give Newton's method here no one minimiser to find.
        let exact = if convex && has_free_directions { reference.1.to_vec() } else { exact };
        errors.push((Check::Weights, distance(weights, &exact), tolerance));
        if let (GroupData::Drawn(address), Some(risks)) = (&group.data, scenario.shape.risks()) {
            let risks_of = risks.of_fits(*address);
            let (score, truth) = (risks_of(fit.loss, weights), risks_of(fit.loss, &exact));
            let risk_error = (score.risk - truth.risk).abs() / truth.risk.max(1.0);
            errors.extend((!truth.risk.is_nan()).then_some((Check::Risk, risk_error, tolerance)));
            errors.extend(
                scenario
                    .problem
                    .source()
                    .filter(|source| source.features.is_continuous())
                    .map(|_| (Check::Error, (score.error - truth.error).abs(), tolerance)),
            );
        }
        Ok(errors)
    }
}

/// The largest size among `values`. Unlike `f64::max` it does not pass over a NaN.
pub(super) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// The distance between the vectors, over the norm of `exact`.
fn distance(found: &[f64], exact: &[f64]) -> f64 {
    let squares = found.iter().zip(exact).map(|(found, exact)| (found - exact).powi(2));
    squares.sum::<f64>().sqrt() / dot(exact, exact).sqrt().max(1e-12)
}
