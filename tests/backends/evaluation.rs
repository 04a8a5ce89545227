//! Losses, gradients and solutions against the plain formulas, on awkward shapes.

use fearless_simd::Level;
use flipfit::internals::{
    Backend, Cpu, Design, Engine, FitObjective, GroupPlan, Scenario, StepRequest, Vectors, axis, gpu, solve,
};
use flipfit::solver::{Method, Status};
use flipfit::{BackendChoice, ClassWeights, Estimator, Labels, Loss, Spec, Sweep};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use strum::VariantArray;

use crate::oracle::{Data, WIDTH, dot};
use crate::{Test, for_each_group, for_each_group_of, hardware, rates, tests};

pub const ALL: &[Test] = tests![
    loss_and_gradient_match_the_formulas,
    every_loss_and_estimator_matches_the_formulas,
    the_mean_corrupted_risk_is_the_penalised_risk,
    figure_one_weights_match_newton,
    hard_fits_match_newton,
    weights_near_the_threshold_match_newton,
    the_float64_finish_settles_what_descent_leaves,
];
pub const CPU: &[Test] = tests![the_plainest_instruction_set_matches_the_formulas];
pub const GPU: &[Test] = tests![a_matrix_cut_into_bindings_gives_the_same_results];

fn awkward_shapes(random: usize) -> Vec<Spec> {
    let mut stream = ChaCha8Rng::seed_from_u64(1);
    let fixed = [(1, 1, 1), (1, 90, 2), (7, 4096, 1), (300, 5, 33), (100_003, 2, 3), (1025, 77, 17)];
    let drawn: Vec<_> = (0..random)
        .map(|_| (stream.random_range(1..700), stream.random_range(1..150), stream.random_range(1..40)))
        .collect();
    let spec = |(n, d, count)| Spec {
        n: vec![n],
        d: vec![d],
        signal: "x1".into(),
        rho: rates(count),
        l2: vec![[0.0, 0.3][stream.random_range(0..2)]],
        intercept: stream.random(),
        trials: 1,
        ..Spec::default()
    };
    fixed.into_iter().chain(drawn).map(spec).collect()
}

pub fn check_evaluations(backend: &mut dyn Backend, scenario: &Scenario, plan: &GroupPlan, tolerance: f64) {
    let (problem, groups, mut stream) = (&scenario.problem, &[scenario.group(plan)], ChaCha8Rng::seed_from_u64(2));
    let (width, loss) = (problem.width, groups[0].fits[0].loss);
    backend.load(groups).unwrap();
    let data = Data::of(backend, problem, &scenario.group(plan));
    for size in [0.0, 1.0, 10.0, 100.0, 1_048_576.0] {
        let mut weight = |column: usize| match size {
            // Exact scores: at this size float32 could not tell on which side a dense score near zero falls.
            1e3.. => {
                [size, -size].get(column).copied().filter(|_| column == 0 || groups[0].table().is_none()).unwrap_or(0.0)
            }
            _ => size * stream.random_range(-1f32..1.0) / (width as f32).sqrt(),
        };
        let points: Vec<_> = (0..data.len() * width).map(|index| f64::from(weight(index % width))).collect();
        backend.set_points(0, &points).unwrap();
        // Some fits have retired.
        let (mut requests, mut reports) = (
            StepRequest::evaluate_all(problem, groups, if loss == Loss::Hinge { WIDTH as f32 } else { 0.0 }),
            Vec::new(),
        );
        requests.retain(|request| request.slot == 0 || size == 1.0 || stream.random());
        backend.round(&requests, &mut reports).unwrap();
        let gradients = backend.vectors(Vectors::Gradients, 0..1).unwrap();
        for (request, report) in requests.iter().zip(reports) {
            let (slot, context) = (request.slot as usize, format!("{loss}, size {size}, {:?}", scenario.design.spec()));
            let (data, w) = (&data[slot], &points[slot * width..][..width]);
            let (objective, gradient) = (data.objective(w), data.gradient(w));
            let least_margin = data.margins(w).into_iter().fold(f64::INFINITY, f64::min);
            let scale = gradient
                .iter()
                .fold(2.0 * FitObjective::plain(loss, 0.0).curvature(), |scale: f64, entry| scale.max(entry.abs()));
            // Where terms of both signs cancel, their own size is the scale.
            let cancels = loss == Loss::Unhinged || groups[0].fits[slot].can_be_unbounded();
            let terms =
                if cancels { f64::from(size).powi(if loss == Loss::SquaredHinge { 2 } else { 1 }) } else { 1.0 };
            assert!(
                (report.objective - objective).abs() <= tolerance * objective.max(1.0).max(terms),
                "{report:?} is not {objective}: {context}"
            );
            assert!((report.least_margin - least_margin).abs() <= tolerance * f64::from(size), "{context}");
            for (found, expected) in gradients[slot * width..].iter().zip(gradient) {
                assert!((found - expected).abs() <= tolerance * scale, "{found} is not {expected}: {context}");
            }
        }
    }
}

fn check_spec(backend: BackendChoice, spec: &Spec) {
    let tolerance = if backend == BackendChoice::Reference { 1e-11 } else { 1e-5 };
    for_each_group(backend, spec, |backend, scenario, plan| check_evaluations(backend, scenario, plan, tolerance));
}

fn loss_and_gradient_match_the_formulas(backend: BackendChoice) {
    awkward_shapes(if backend == BackendChoice::Gpu { 3 } else { 40 })
        .iter()
        .for_each(|spec| check_spec(backend, spec));
}

fn every_loss() -> [Spec; 3] {
    let plain = Spec {
        n: vec![301],
        d: vec![3],
        loss: Loss::VARIANTS.into(),
        rho: vec![0.1, 0.2],
        trials: 1,
        ..Spec::default()
    };
    let weighted = Spec {
        estimator: Estimator::VARIANTS.into(),
        l2: vec![0.02],
        class_weights: ClassWeights::Fixed([1.5, 0.5]),
        ..plain.clone()
    };
    let (loss, test_size) = (vec![Loss::Hinge], Some(5));
    let on_a_table =
        Spec { d: vec![80], loss, test_size, clean_fraction: 0.5, noisy_weight: 0.3, intercept: true, ..plain.clone() };
    [plain, weighted, on_a_table]
}

fn every_loss_and_estimator_matches_the_formulas(backend: BackendChoice) {
    every_loss().iter().for_each(|spec| check_spec(backend, spec));
}

fn the_plainest_instruction_set_matches_the_formulas(backend: BackendChoice) {
    for spec in awkward_shapes(10).iter().chain(&every_loss()) {
        for_each_group(backend, spec, |_, scenario, plan| {
            check_evaluations(&mut Cpu::<f32>::with_level(&scenario.problem, Level::baseline()), scenario, plan, 1e-5);
            check_evaluations(&mut Cpu::<f64>::with_level(&scenario.problem, Level::baseline()), scenario, plan, 1e-11);
        });
    }
}

/// Lee and Barber's identity: over the flips, the corrupted empirical risk has the mean (1 - 2 rho)(L + lambda R).
fn the_mean_corrupted_risk_is_the_penalised_risk(backend: BackendChoice) {
    let (rho, w) = (0.2, [1.5, -0.5, 1.0]);
    let spec = Spec {
        n: vec![200],
        d: vec![3],
        rho: vec![0.0, rho],
        test_size: Some(1),
        splits: 1,
        trials: 3200,
        ..Spec::default()
    };
    let (mut expected, mut risks) = (0.0, Vec::new());
    for_each_group(backend, &spec, |backend, scenario, plan| {
        let (groups, mut reports) = (&[scenario.group(plan)], Vec::new());
        backend.load(groups).unwrap();
        if plan.members[0].cell == 0 {
            let clean = Data::of(backend, &scenario.problem, &scenario.group(plan)).remove(0);
            let regulariser = clean.objective(&w).midpoint(clean.objective(&w.map(|weight| -weight)));
            expected = (1.0 - 2.0 * rho) * (clean.objective(&w) + 2.0 * rho / (1.0 - 2.0 * rho) * regulariser);
            return;
        }
        backend.set_points(0, &w.repeat(plan.members.len())).unwrap();
        backend.round(&StepRequest::evaluate_all(&scenario.problem, groups, 0.0), &mut reports).unwrap();
        risks.extend(reports.iter().map(|report| report.objective));
    });
    let mean = risks.iter().sum::<f64>() / 3200.0;
    let standard_error = risks.iter().map(|risk| (risk - mean).powi(2)).sum::<f64>().sqrt() / 3200.0;
    assert!(
        standard_error < 2e-3 && (mean - expected).abs() < 4.0 * standard_error,
        "{mean} ± {standard_error} is not {expected}"
    );
}

/// Holds every verdict to its evidence, and returns how many fits converged, were separable, and were finished in
/// float64.
fn check_solutions(backend: BackendChoice, spec: &Spec, tolerance: f64) -> [usize; 3] {
    let mut counts = [0; 3];
    for_each_group(backend, spec, |backend, scenario, plan| {
        let mut fits = Vec::new();
        solve(backend, &scenario.problem, &[&scenario.group(plan)], |solutions| {
            fits.extend(solutions[0].fits().map(|(result, weights)| (result, weights.to_vec())));
            Ok(())
        })
        .unwrap();
        for (member, data) in Data::of(backend, &scenario.problem, &scenario.group(plan)).iter().enumerate() {
            let (result, w) = &fits[member];
            counts[2] += usize::from(result.finished_in_float64);
            if result.status == Status::Separable {
                assert!(data.margins(w).iter().all(|&margin| margin > 0.0), "{spec:?}");
                counts[1] += 1;
                continue;
            }
            assert_eq!(result.status, Status::Converged, "{spec:?}");
            let exact = data.minimiser(w);
            let gap: Vec<_> = w.iter().zip(&exact).map(|(a, b)| a - b).collect();
            let error = (dot(&gap, &gap) / dot(&exact, &exact)).sqrt();
            assert!(error <= tolerance, "{error} in trial {} of {spec:?}", plan.first_trial);
            counts[0] += 1;
        }
    });
    counts
}

fn weights_near_the_threshold_match_newton(backend: BackendChoice) {
    let rho = axis::reals("log:0.004:0.03:12").unwrap();
    let spec = Spec {
        n: vec![1000],
        d: vec![100],
        rho,
        trials: if backend == BackendChoice::Gpu { 2 } else { 6 },
        ..Spec::threshold()
    };
    assert!(check_solutions(backend, &spec, 1e-2)[0] >= 5);
}

fn figure_one_weights_match_newton(backend: BackendChoice) {
    for method in [Method::Lbfgs, Method::Gd] {
        let spec = Spec { trials: 4, method, ..Spec::default() };
        assert_eq!(check_solutions(backend, &spec, 1e-3), [168, 0, 0]);
    }
}

fn hard_fits_match_newton(backend: BackendChoice) {
    let shape =
        |n, d| Spec { n: vec![n], d: vec![d], signal: "x1".into(), rho: rates(4), trials: 5, ..Spec::default() };
    let near_threshold = Spec { labels: Labels::Sign, rho: vec![0.0, 0.01, 0.02, 0.03, 0.05], ..shape(200, 30) };
    let [converged, separable, _] = check_solutions(backend, &near_threshold, 1e-2);
    assert!(converged >= 5 && separable >= 5);
    // Only a small penalty holds w; the penalty is huge; w is all but zero.
    assert_eq!(check_solutions(backend, &Spec { l2: vec![1e-6], ..shape(15, 30) }, 1e-2)[0], 20);
    assert_eq!(check_solutions(backend, &Spec { l2: vec![1e4], intercept: true, ..shape(50, 30) }, 1e-2)[0], 20);
    assert_eq!(check_solutions(backend, &Spec { rho: vec![0.5], trials: 30, ..shape(20_000, 1) }, 1e-2)[0], 30);
    // One row lies closer to the boundary than float32 can vouch for.
    let thin = Spec { labels: Labels::Sign, rho: vec![0.0], first_trial: 7, trials: 1, ..shape(100_003, 1) };
    assert_eq!(check_solutions(backend, &thin, 1e-2)[1], 1);
}

fn the_float64_finish_settles_what_descent_leaves(backend: BackendChoice) {
    let spec = Spec {
        n: vec![5, 100],
        d: vec![8],
        rho: vec![0.1, 0.3],
        trials: 5,
        max_rounds: 1,
        tol: 1e-10,
        ..Spec::default()
    };
    assert_eq!(check_solutions(backend, &spec, 1e-9), [10, 10, 20]);
}

fn a_matrix_cut_into_bindings_gives_the_same_results(backend: BackendChoice) {
    for (d, binding_bytes, test_size) in [(3, 40_000, None), (77, 400_000, None), (77, 400_000, Some(9))] {
        let spec = Spec { n: vec![5000], d: vec![d], rho: rates(3), trials: 2, test_size, ..Spec::default() };
        let (design, mut adapter) = (Design::new(&spec).unwrap(), gpu::adapters().remove(0));
        adapter.limits.binding_bytes = binding_bytes;
        let limits = adapter.limits;
        let cut = Sweep::from_parts(design, Engine::on_adapters(&hardware(backend), &[adapter], &[], 0.0).unwrap());
        for_each_group_of(&cut, |backend, scenario, plan| {
            assert!(gpu::Layout::new(&scenario.problem, limits, None).slabs().count() > 2);
            check_evaluations(backend, scenario, plan, 1e-5);
        });
        let whole = Sweep::new(&spec, &hardware(backend)).unwrap();
        assert_eq!(cut.run(&mut drop).unwrap().rows(), whole.run(&mut drop).unwrap().rows());
    }
}
