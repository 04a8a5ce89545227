//! Whole sweeps against values computed elsewhere.

use flipfit::solver::Method;
use flipfit::{BackendChoice, Estimator, Hardware, Spec, Sweep, SweepRow};

use crate::support::{lee_barber, number};
use crate::{Test, hardware, rates, tests};

pub const ALL: &[Test] = tests![
    figure_one_by_lbfgs,
    figure_one_by_gradient_descent,
    results_ignore_batch_size_and_threads,
    separable_trials_follow_covers_formula,
    one_class_with_an_intercept_is_separable_despite_a_penalty,
    tiny_hinge_problems_all_end_at_their_optimum,
    the_corrected_loss_is_mostly_unbounded_on_small_samples,
    a_saddle_is_not_taken_for_a_minimum,
    a_plateau_is_not_taken_for_a_minimum,
    few_rows_for_the_width_hide_no_lower_point,
    runaway_weights_are_not_converged,
    lopsided_class_weights_turn_the_corrected_square_over,
];

pub const GPU: &[Test] = tests![a_profile_times_every_pass];

fn sweep(spec: &Spec, hardware: &Hardware) -> Vec<SweepRow> {
    Sweep::new(spec, hardware).unwrap().run(&mut drop).unwrap().rows()
}

fn figure_one(backend: BackendChoice, method: Method) {
    let trials = if backend == BackendChoice::Cpu { 1000 } else { 60 };
    let spec = Spec { trials, method, ..Spec::default() };
    let result = Sweep::new(&spec, &hardware(backend)).unwrap().run(&mut drop).unwrap();
    let (rows, (fits, rounds), expected) = (result.rows(), result.fits_and_rounds(), lee_barber());
    // A wrong direction still converges, only later. The same method in NumPy takes 9.6 rounds, and 10.5 with plain
    // pairs.
    assert!(method == Method::Gd || rounds < 10 * fits, "{rounds} rounds for {fits} fits");
    assert_eq!(rows.len(), 42);
    let agrees = |found: Option<f64>, found_se: Option<f64>, mean, se| {
        let spread = found_se.unwrap() * (trials as f64 / 1000.0).sqrt() / number(se);
        assert!((0.6..1.5).contains(&spread), "the standard error is off by {spread}");
        assert!(
            (found.unwrap() - number(mean)).abs() < 4.0 * found_se.unwrap().hypot(number(se)),
            "{found:?} is not {mean}"
        );
    };
    for (rows, figure) in rows.chunks(21).zip(expected["figure1"].as_array().unwrap()) {
        for (index, row) in rows.iter().enumerate() {
            assert_eq!((row.converged, row.conditional), (trials as u64, false));
            agrees(row.risk, row.risk_se, &figure["mean_logistic_risk"][index], &figure["se"][index]);
            approx::assert_abs_diff_eq!(
                row.population_risk.unwrap(),
                number(&expected["population"][index]["logistic_risk"]),
                epsilon = 1e-6
            );
        }
        let paired = &figure["paired_diff_rho01_minus_rho0"];
        agrees(rows[1].risk_diff, rows[1].risk_diff_se, &paired[0], &paired[1]);
    }
}

fn figure_one_by_lbfgs(backend: BackendChoice) {
    figure_one(backend, Method::Lbfgs);
}

fn figure_one_by_gradient_descent(backend: BackendChoice) {
    figure_one(backend, Method::Gd);
}

fn results_ignore_batch_size_and_threads(backend: BackendChoice) {
    // The second shape is large enough for threads to share one matrix.
    for (n, d, count, trials, memory) in [(150, 5, 35, 70, 1 << 18), (13_000, 81, 2, 2, 10 << 20)] {
        let spec = Spec { n: vec![n], d: vec![d], rho: rates(count), trials, ..Spec::default() };
        let cramped = Hardware { threads: Some(1), memory: Some(memory), ..hardware(backend) };
        assert_eq!(sweep(&spec, &cramped), sweep(&spec, &Hardware { threads: Some(5), ..hardware(backend) }));
    }
}

fn separable_trials_follow_covers_formula(backend: BackendChoice) {
    let spec = Spec { n: vec![100], rho: vec![0.0, 0.5], trials: 200, ..Spec::default() };
    let [clean, random] = &sweep(&spec, &hardware(backend))[..] else { panic!("two rates give two rows") };
    assert_eq!((clean.separable, clean.risk, clean.error, clean.norm), (200, None, None, None));
    // With n = 2d, half of all random labellings are separable.
    assert!(random.separable.abs_diff(100) <= 28, "{}", random.separable);
    assert_eq!((random.converged + random.separable, random.conditional), (200, true));
    assert_eq!((random.pairs, random.risk_diff), (0, None));
}

fn one_class_with_an_intercept_is_separable_despite_a_penalty(backend: BackendChoice) {
    let spec =
        Spec { n: vec![3], d: vec![2], rho: vec![0.5], l2: vec![0.1], intercept: true, trials: 400, ..Spec::default() };
    let row = sweep(&spec, &hardware(backend)).remove(0);
    // Three coin flips agree one time in four.
    assert!(row.separable.abs_diff(100) <= 35, "{}", row.separable);
    assert_eq!(row.converged + row.separable, 400);
}

fn the_corrected_loss_is_mostly_unbounded_on_small_samples(backend: BackendChoice) {
    let estimator = vec![Estimator::Smoothed, Estimator::Corrected];
    let spec = Spec { n: vec![60, 400], rho: vec![0.2], estimator, trials: 40, ..Spec::default() };
    let rows = sweep(&spec, &hardware(backend));
    // Smoothing gives even separable data a minimiser.
    assert_eq!((rows[0].converged, rows[2].converged), (40, 40));
    assert!(rows[3].unbounded >= 34 && rows[3].unbounded + rows[3].converged == 40, "{:?}", rows[3]);
}

/// At 0.45 a negative row weighs 5.5 * 0.2 - 4.5 * 3 and a positive one 5.5 * 3 - 4.5 * 0.2, and at 0.02 both are above
/// zero.
fn lopsided_class_weights_turn_the_corrected_square_over(backend: BackendChoice) {
    let options =
        "--loss square --estimator corrected --class-weights 0.2,3 --n 400 --d 40 --rho 0.02,0.45 --trials 20";
    let rows = crate::support::flipfit(&format!("sweep --backend {backend} {options} --format json")).rows();
    assert_eq!((&rows[0]["converged"], &rows[1]["unbounded"]), (&20.into(), &20.into()));
}

/// On so few rows the corrected tangent loss often has its infimum at infinity.
fn runaway_weights_are_not_converged(backend: BackendChoice) {
    let options = "--loss tangent --estimator corrected --class-weights 3,0.5 --intercept --n 5 --d 2 --rho 0.3,0.45";
    for row in
        crate::support::flipfit(&format!("sweep --backend {backend} {options} --trials 30 --seed 23 --format json"))
            .rows()
    {
        assert!(number(&row["unfinished"]) > 0.0 && number(&row["norm"]) < 1e4, "{row}");
    }
}

/// They are often separable or of one class, where the objective goes to zero.
fn tiny_hinge_problems_all_end_at_their_optimum(backend: BackendChoice) {
    let options = "--loss hinge --n 3,10 --d 2 --intercept --rho 0,0.4 --l2 0,0.01 --trials 12 --format json";
    assert!(
        crate::support::flipfit(&format!("verify --backend {backend} {options}"))
            .rows()
            .iter()
            .all(|row| row["passed"] == true)
    );
}

/// On the way to their minima these two pass points where the gradient is within the tolerance.
fn a_saddle_is_not_taken_for_a_minimum(backend: BackendChoice) {
    for trial in [0, 281] {
        let options = format!("--n 400 --loss t-logistic --rho 0.1 --trials 1 --first-trial {trial}");
        let run = crate::support::flipfit(&format!("verify --backend {backend} {options}"));
        assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    }
}

fn a_plateau_is_not_taken_for_a_minimum(backend: BackendChoice) {
    let model = "--n 443 --d 90 --features uniform --signal '6*x1-3' --intercept --seed 162";
    let options = "--loss tangent --estimator corrected --l2 0.1 --rho 0,0.02,0.1,0.3,0.45 --trials 30";
    let run = crate::support::flipfit(&format!("verify --backend {backend} {model} {options}"));
    assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
}

/// Barely separable rows under the hinge, and an intercept that only a small penalty keeps apart from the weights.
fn few_rows_for_the_width_hide_no_lower_point(backend: BackendChoice) {
    for options in [
        "--n 8 --d 3 --loss hinge --rho 0.01,0.4 --seed 421 --signal '5*x1+x2-2'",
        "--n 8 --d 40 --loss square --estimator corrected --rho 0,0.1 --l2 1e-6 --seed 47 --signal x1 --labels sign",
    ] {
        let run = crate::support::flipfit(&format!("verify --backend {backend} {options} --intercept --trials 8"));
        assert_eq!(run.code, 0, "{}{}", run.stdout, run.stderr);
    }
}

fn a_profile_times_every_pass(backend: BackendChoice) {
    // A linear loss takes one round, and one trial is one batch. The checks before and after it take a round each,
    // and the first has the trial drawn again.
    let options = "sweep --loss unhinged --n 500 --d 90 --trials 1 --profile --backend";
    let run = crate::support::flipfit(&format!("{options} {backend}"));
    let passes =
        |kernel| run.stderr.lines().find_map(|line| line.trim().strip_prefix(kernel)?.split_whitespace().next());
    for (kernels, count) in
        [(&["arrive", "features", "labels"][..], "2"), (&["step", "scores", "gradients", "report"], "3")]
    {
        assert!(kernels.iter().all(|&kernel| passes(kernel) == Some(count)), "{}", run.stderr);
    }
    assert!(run.stderr.contains("the device was busy for"));
    let refused = crate::support::flipfit(&format!("{options} cpu"));
    assert!(refused.code == 2 && refused.stderr.contains("--backend gpu"), "{}", refused.stderr);
}
