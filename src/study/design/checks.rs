//! Everything that can be wrong with a spec.

use crate::data::{Labels, Polynomial, Scale};
use crate::error::require;
use crate::objective::{self, ClassWeights, Estimator, Loss};
use crate::solver::SolverSettings;
use crate::study::{FeatureKind, Kernel, Noise, Spec, Study, Threshold};
use crate::{Error, Result};

const MAX_ROWS: usize = 100_000_000;
const MAX_FEATURES: usize = 16_384;
/// The features' stream has 2^32 blocks of 16.
const MAX_ENTRIES: usize = 60_000_000_000;
const MAX_CELLS: usize = 1_000_000;

pub fn whole(option: &'static str, value: usize, most: usize) -> Result<()> {
    require((1..=most).contains(&value), option, value, format!("it must be from 1 to {most}"))
}

fn within(option: &'static str, value: f64, low: f64, high: f64) -> Result<()> {
    require((low..=high).contains(&value), option, format!("{value:?}"), format!("it must be from {low:?} to {high:?}"))
}

pub fn solver(settings: &SolverSettings) -> Result<()> {
    within("tol", settings.tol, 1e-12, 0.01)?;
    whole("max-rounds", settings.max_rounds as usize, 1_000_000_000)
}

pub fn kernel(kernel: Kernel, bandwidth: Option<f64>, loss: Loss) -> Result<()> {
    require(
        kernel == Kernel::Linear || loss == Loss::Unhinged,
        "loss",
        loss,
        "--kernel rbf is for the unhinged loss only",
    )?;
    bandwidth.map_or(Ok(()), |bandwidth| {
        require(kernel == Kernel::Rbf, "bandwidth", bandwidth, "it needs --kernel rbf")?;
        within("bandwidth", bandwidth, 1e-100, 1e100)
    })
}

pub fn all(spec: &Spec) -> Result<()> {
    sizes(spec)?;
    noise(spec)?;
    scoring(spec)?;
    spec.l2.iter().try_for_each(|&l2| objective::check_l2(l2))?;
    spec.loss.iter().try_for_each(|&loss| kernel(spec.kernel, spec.bandwidth, loss))?;
    spec.class_weights.check()?;
    solver(&spec.solver)?;
    whole("starts", spec.starts, 1000)?;
    whole("trials", spec.trials, u32::MAX as usize)?;
    require(
        spec.first_trial <= u32::MAX as usize - spec.trials,
        "first-trial",
        spec.first_trial,
        "trials are numbered below 2^32",
    )?;
    if spec.study == Study::Threshold {
        let Spec { n, d, signal, labels, rho, independent, intercept, solver, trials, first_trial, seed, .. } =
            spec.clone();
        let plain = Spec {
            n,
            d,
            signal,
            labels,
            rho,
            independent,
            intercept,
            solver,
            trials,
            first_trial,
            seed,
            ..Spec::threshold()
        };
        require(
            *spec == plain,
            "study",
            spec.study,
            "it is for the plain logistic loss on Gaussian features under symmetric noise",
        )?;
    }
    Ok(())
}

fn sizes(spec: &Spec) -> Result<()> {
    let rates = if spec.study == Study::Threshold && spec.rho.is_empty() { 32 } else { spec.rho.len() };
    let axes =
        [("n", spec.n.len()), ("d", spec.d.len()), ("rho", rates), ("rho-negative", spec.rho_negative.len().max(1))];
    let mut cells = if spec.is_held_out() { spec.splits.max(1) } else { 1 };
    whole("splits", spec.splits, 10_000)?;
    for (option, count) in
        axes.into_iter().chain([("loss", spec.loss.len()), ("estimator", spec.estimator.len()), ("l2", spec.l2.len())])
    {
        require(count > 0, option, "", "it needs at least one value")?;
        cells = cells.saturating_mul(count);
        require(
            cells <= MAX_CELLS,
            option,
            format!("{count} values"),
            format!("a run has at most {MAX_CELLS} cells, splits included"),
        )?;
    }
    spec.n.iter().try_for_each(|&n| whole("n", n, MAX_ROWS))?;
    if let Some(data) = &spec.data {
        require(
            data.columns <= MAX_FEATURES,
            "data",
            format!("{} columns", data.columns),
            format!("the limit is {MAX_FEATURES}"),
        )?;
    }
    spec.d.iter().try_for_each(|&d| whole("d", d, MAX_FEATURES))?;
    let (&n, &d) = (spec.n.iter().max().unwrap_or(&1), spec.d.iter().max().unwrap_or(&1));
    require(
        n * d <= MAX_ENTRIES,
        "n",
        n,
        format!("with --d {d} one trial is beyond memory: n times d may be at most 6e10"),
    )?;
    if spec.features == FeatureKind::LongServedio {
        require(spec.d == [2], "d", d, "Long and Servedio's points have two features")?;
        require(
            spec.noise != Noise::Boundary,
            "noise",
            spec.noise,
            "Long and Servedio's points are all positive, so they have no boundary",
        )?;
        within("gamma", spec.gamma, 1e-6, 1.0)?;
        let is_distribution =
            spec.masses.iter().all(|&mass| mass > 0.0) && (spec.masses.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        require(is_distribution, "masses", format!("{:?}", spec.masses), "they must be positive and add up to 1")?;
    }
    Ok(())
}

fn noise(spec: &Spec) -> Result<()> {
    for &rho in &spec.rho {
        if spec.noise == Noise::Column {
            require(
                (0.0..=1.0).contains(&rho),
                "rho",
                rho,
                "it multiplies the column of rates, so it must be from 0 to 1",
            )?;
        } else {
            spec.estimator.iter().try_for_each(|estimator| estimator.check(rho))?;
        }
    }
    spec.rho_negative.iter().try_for_each(|&rho| within("rho-negative", rho, 0.0, 0.5))?;
    let by_class = spec.noise == Noise::Class;
    require(
        by_class != spec.rho_negative.is_empty(),
        "noise",
        spec.noise,
        "--noise class and --rho-negative go together",
    )?;
    let has_rates = spec.data.as_ref().is_some_and(|data| data.has_rates);
    require(
        (spec.noise == Noise::Column) == has_rates,
        "noise",
        spec.noise,
        "--noise column and --rate-column go together",
    )?;
    within("boundary-width", spec.boundary_width, 1e-3, 1e3)?;
    within("clean-fraction", spec.clean_fraction, 0.0, 1.0)?;
    within("noisy-weight", spec.noisy_weight, 0.0, 1e3)?;
    require(
        spec.noisy_weight == 1.0 || spec.clean_fraction > 0.0,
        "noisy-weight",
        spec.noisy_weight,
        "it needs --clean-fraction",
    )?;
    let symmetric = spec.noise == Noise::Symmetric && spec.clean_fraction == 0.0;
    let defined = |&estimator: &Estimator| {
        require(
            symmetric || estimator == Estimator::Plain,
            "estimator",
            estimator,
            "it is defined for symmetric noise on all rows only",
        )
    };
    spec.estimator.iter().try_for_each(defined)
}

fn scoring(spec: &Spec) -> Result<()> {
    require(
        spec.test_fraction > 0.0 && spec.test_fraction < 1.0,
        "test-fraction",
        spec.test_fraction,
        "it must be between 0 and 1",
    )?;
    if let Some(size) = spec.test_size {
        whole("test-size", size, MAX_ROWS)?;
        require(spec.data.is_none(), "test-size", size, "it is for synthetic data: use --test-fraction or --test")?;
    }
    let needs_rows = "it needs held-out rows: give --data or --test-size";
    let held_out = spec.is_held_out();
    require(held_out || spec.threshold == Threshold::Zero, "threshold", spec.threshold, needs_rows)?;
    require(held_out || spec.scale == Scale::None, "scale", spec.scale, needs_rows)?;
    require(held_out || spec.splits == Spec::default().splits, "splits", spec.splits, needs_rows)?;
    require(held_out || spec.class_weights != ClassWeights::Balanced, "class-weights", "balanced", needs_rows)
}

pub fn signal(spec: &Spec) -> Result<Polynomial> {
    let refuse = |reason: String| Error::input("signal", &spec.signal, reason);
    let signal: Polynomial = spec.signal.parse().map_err(refuse)?;
    if let Some(column) = signal.columns().max().filter(|&column| column >= spec.d[0]) {
        return Err(refuse(format!("it names x{}, but --d is {}", column + 1, spec.d[0])));
    }
    if signal.terms().is_empty() && (spec.labels == Labels::Sign || spec.noise == Noise::Boundary) {
        return Err(refuse("it is zero everywhere, so it has no sign and no boundary".into()));
    }
    let sign_only =
        spec.labels == Labels::Sign && spec.noise != Noise::Boundary && spec.features != FeatureKind::LongServedio;
    Ok(Polynomial::with_sign_of(&spec.signal).ok().filter(|_| sign_only).unwrap_or(signal))
}
