//! Losses, gradients and solutions against the plain formulas, on awkward shapes.

use fearless_simd::Level;
use flipfit::cpu::Cpu;
use flipfit::model::Labels;
use flipfit::solver::{self, Backend, Method, Order, Settings, Status};
use flipfit::study::{Design, Engine};
use flipfit::{BackendChoice, Spec, Sweep, gpu};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::oracle::{Data, dot};
use crate::{Test, hardware, open, rates, tests};

pub const ALL: &[Test] = tests![
    loss_and_gradient_match_the_formulas,
    figure_one_weights_match_newton,
    hard_fits_match_newton,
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
        l2: [0.0, 0.3][stream.random_range(0..2)],
        intercept: stream.random(),
        trials: 1,
        ..Spec::default()
    };
    fixed.into_iter().chain(drawn).map(spec).collect()
}

fn check_evaluations(backend: &mut dyn Backend, design: &Design, tolerance: f64) {
    let (problem, mut stream) = (&design.problems[0], ChaCha8Rng::seed_from_u64(2));
    let width = problem.width();
    for group in design.groups(problem, 0..1) {
        backend.load(&[group]).unwrap();
        let data: Vec<_> = Data::of(backend, problem, 0, &group).collect();
        for size in [0.0, 1.0, 10.0, 100.0, 1_048_576.0] {
            let mut weight = |column: usize| match size {
                // Exact scores: at this size float32 could not tell on which side a dense score near zero falls.
                1e3.. => [size, -size].get(column).copied().unwrap_or(0.0),
                _ => size * stream.random_range(-1f32..1.0) / (width as f32).sqrt(),
            };
            let points: Vec<_> = (0..group.fits.len() * width).map(|index| f64::from(weight(index % width))).collect();
            backend.set_points(&points).unwrap();
            // Some fits have retired.
            let (mut orders, mut reports) = (Order::stay_all(problem, &[group]), Vec::new());
            orders.retain(|order| order.slot == 0 || size == 1.0 || stream.random());
            backend.round(&orders, &mut reports).unwrap();
            let gradients = backend.gradients().unwrap();
            for (order, report) in orders.iter().zip(reports) {
                let (slot, context) = (order.slot as usize, format!("{:?}, size {size}", design.spec));
                let (data, w) = (&data[slot], &points[slot * width..][..width]);
                let (objective, gradient) = (data.objective(w), data.gradient(w));
                let least_margin = data.margins(w).into_iter().fold(f64::INFINITY, f64::min);
                let scale = gradient.iter().fold(0.5, |scale: f64, entry| scale.max(entry.abs()));
                assert!((report.objective - objective).abs() <= tolerance * objective.max(1.0), "{context}");
                assert!((report.least_margin - least_margin).abs() <= tolerance * f64::from(size), "{context}");
                for (found, expected) in gradients[slot * width..].iter().zip(gradient) {
                    assert!((found - expected).abs() <= tolerance * scale, "{found} is not {expected}: {context}");
                }
            }
        }
    }
}

fn loss_and_gradient_match_the_formulas(backend: BackendChoice) {
    for spec in awkward_shapes(if backend == BackendChoice::Gpu { 4 } else { 40 }) {
        let (design, engine) = open(backend, &spec);
        let tolerance = if backend == BackendChoice::Reference { 1e-11 } else { 1e-5 };
        check_evaluations(&mut *engine.workspaces(&design.problems[0], 1).unwrap()[0], &design, tolerance);
    }
}

fn the_plainest_instruction_set_matches_the_formulas(_: BackendChoice) {
    for design in awkward_shapes(10).iter().map(|spec| Design::new(spec).unwrap()) {
        check_evaluations(&mut Cpu::<f32>::with_level(&design.problems[0], Level::baseline()), &design, 1e-5);
        check_evaluations(&mut Cpu::<f64>::with_level(&design.problems[0], Level::baseline()), &design, 1e-11);
    }
}

/// Holds every verdict to its evidence, and returns how many fits converged, were separable, and were handed over.
fn check_solutions(backend: BackendChoice, spec: &Spec, tolerance: f64) -> [usize; 3] {
    let ((design, engine), mut counts) = (open(backend, spec), [0; 3]);
    for problem in &design.problems {
        let mut workspace = engine.workspaces(problem, 1).unwrap().remove(0);
        for group in design.groups(problem, design.trials()) {
            workspace.load(&[group]).unwrap();
            let solution = solver::solve(&mut *workspace, problem, &[group]).unwrap();
            for (member, data) in Data::of(&mut *workspace, problem, 0, &group).enumerate() {
                let (outcome, w) = solution.fit(0, member);
                counts[2] += usize::from(outcome.handed_over);
                if outcome.status == Status::Separable {
                    assert!(data.margins(w).iter().all(|&margin| margin > 0.0), "{spec:?}");
                    counts[1] += 1;
                    continue;
                }
                assert_eq!(outcome.status, Status::Converged, "{spec:?}");
                let exact = data.minimiser(w);
                let gap: Vec<_> = w.iter().zip(&exact).map(|(a, b)| a - b).collect();
                let error = (dot(&gap, &gap) / dot(&exact, &exact)).sqrt();
                assert!(error <= tolerance, "{error} in {group:?} of {spec:?}");
                counts[0] += 1;
            }
        }
    }
    counts
}

fn figure_one_weights_match_newton(backend: BackendChoice) {
    for method in [Method::Lbfgs, Method::Gd] {
        let spec = Spec { trials: 4, solver: Settings { method, ..Settings::default() }, ..Spec::default() };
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
    assert_eq!(check_solutions(backend, &Spec { l2: 1e-6, ..shape(15, 30) }, 1e-2)[0], 20);
    assert_eq!(check_solutions(backend, &Spec { l2: 1e4, intercept: true, ..shape(50, 30) }, 1e-2)[0], 20);
    assert_eq!(check_solutions(backend, &Spec { rho: vec![0.5], trials: 30, ..shape(20_000, 1) }, 1e-2)[0], 30);
    // One row lies closer to the boundary than float32 can vouch for.
    let thin = Spec { labels: Labels::Sign, rho: vec![0.0], first_trial: 7, trials: 1, ..shape(100_003, 1) };
    assert_eq!(check_solutions(backend, &thin, 1e-2)[1], 1);
}

fn the_float64_finish_settles_what_descent_leaves(backend: BackendChoice) {
    let solver = Settings { max_rounds: 1, ..Settings::default() };
    let spec = Spec { n: vec![5, 100], d: vec![8], rho: vec![0.1, 0.3], trials: 5, solver, ..Spec::default() };
    assert_eq!(check_solutions(backend, &spec, 1e-9), [10, 10, 20]);
}

fn a_matrix_cut_into_bindings_gives_the_same_results(backend: BackendChoice) {
    for (d, binding_bytes) in [(3, 40_000), (77, 400_000)] {
        let spec = Spec { n: vec![5000], d: vec![d], rho: rates(3), trials: 2, ..Spec::default() };
        let (design, mut adapter) = (Design::new(&spec).unwrap(), gpu::choose(None).unwrap());
        adapter.binding_bytes = binding_bytes;
        assert!(gpu::Layout::new(&design.problems[0], binding_bytes).slabs().count() > 2);
        let engine = Engine::on_gpu(&hardware(backend), adapter).unwrap();
        check_evaluations(&mut *engine.workspaces(&design.problems[0], 1).unwrap()[0], &design, 1e-5);
        let whole = Sweep::new(&spec, &hardware(backend)).unwrap().run(&mut drop).unwrap().rows;
        assert_eq!(Sweep::on(design, engine).run(&mut drop).unwrap().rows, whole);
    }
}
