//! Compares groups with the reference: their data, their evaluations and their solutions.

use std::ops::Range;

use super::{Check, Findings, Place};
use crate::Result;
use crate::backend::cpu::Cpu;
use crate::estimate::fit_linear;
use crate::numeric::products::dot;
use crate::runtime::check::{EvaluationErrors, LabelErrors, Probe, Reading, largest};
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
    let references = Vec::from_iter(groups);
    if groups[0].fits[0].loss.is_linear() {
        backend.load(groups)?;
        let without_weights = |result| (result, Vec::new());
        return fit_linear(backend, problem, &references, |_, found| {
            Ok(found.results.into_iter().map(without_weights).collect())
        });
    }
    let mut all = vec![Vec::new(); groups.len()];
    solver::solve(backend, problem, &references, |solutions| {
        for solution in solutions {
            all[solution.number] = solution.fits().map(|(result, weights)| (result, weights.to_vec())).collect();
        }
        Ok(())
    })?;
    Ok(all)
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
                Probe::ALL.iter().map(|probe| probe.read(backend, problem, 0, &groups)).collect::<Result<Vec<_>>>()?;
            let flips = backend.flips(0..groups.len())?;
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
                    subject.compare_readings(reading, &probe.read(&mut reference, problem, 0, group)?);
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
        let LabelErrors { flips, clean_labels, borderline } =
            LabelErrors::new(problem, group, &self.loaded.labels, flip_counts, reference)?;
        self.findings.borderline_labels += u64::from(borderline);
        for (check, count) in
            [(Check::Features, changed_features), (Check::Flips, flips), (Check::CleanLabels, clean_labels)]
        {
            self.note(check, 0, count as f64, 0.0);
        }
        Ok(())
    }

    fn compare_readings(&mut self, found: &Reading, expected: &Reading) {
        let problem = &self.comparison.scenario.problem;
        let width = problem.width;
        let mut column_sizes = vec![0.0; width];
        for row in self.features.chunks(width) {
            column_sizes.iter_mut().zip(row).for_each(|(size, x)| *size += f64::from(x.abs()));
        }
        let data_scale = largest(column_sizes) / problem.rows as f64;
        for (member, fit) in self.group.fits.iter().enumerate() {
            let slot = self.index * problem.group_size + member;
            let EvaluationErrors { loss, gradient, least_margin } =
                EvaluationErrors::new(problem, fit, data_scale, found.at(slot), expected.at(member));
            let errors = [(Check::Loss, loss), (Check::Gradient, gradient), (Check::LeastMargin, least_margin)];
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

/// The distance between the vectors, over the norm of `exact`.
fn distance(found: &[f64], exact: &[f64]) -> f64 {
    let squares = found.iter().zip(exact).map(|(found, exact)| (found - exact).powi(2));
    squares.sum::<f64>().sqrt() / dot(exact, exact).sqrt().max(1e-12)
}
