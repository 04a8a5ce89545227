//! Where a study's rows come from, and what its fits are scored on.

use crate::data::features::Parameters;
use crate::data::{Features, Labels, Polynomial, Scale};
use crate::error::{require, require_count};
use crate::estimate::Kernel;
use crate::objective::ClassWeights;
use crate::statistics::Threshold;
use crate::study::{DataSummary, Noise, Spec};
use crate::{Error, Result};

const MAX_ROWS: usize = 100_000_000;
pub const MAX_FEATURES: usize = 16_384;
/// The features' stream has 2^32 blocks of 16.
const MAX_ENTRIES: usize = 60_000_000_000;
/// The test rows of kernel scorers on synthetic data, which have no exact risks.
const KERNEL_TEST_SIZE: usize = 2000;

#[derive(Clone)]
pub enum Sampling {
    /// Each trial draws its own rows, and its fits are scored under the distribution itself.
    Population(Generator),
    /// The trials of a split share their rows and differ in their flips. Their fits are scored on held-out rows.
    HeldOut(HeldOut),
}

/// The distribution of synthetic rows and their clean labels.
#[derive(Clone)]
pub struct Generator {
    pub features: Features,
    pub signal: Polynomial,
    pub labels: Labels,
}

#[derive(Clone)]
pub struct HeldOut {
    pub origin: Origin,
    pub splits: usize,
    pub scale: Scale,
    pub threshold: Threshold,
}

#[derive(Clone)]
pub enum Origin {
    /// Each split draws its training rows, and this many test rows.
    Drawn { generator: Generator, test_rows: usize },
    /// Each split holds out this many negatives and positives of a user's data: none if that has its own test rows.
    Given { summary: DataSummary, test_rows: [usize; 2] },
}

/// Gives `spec` the values that follow from its data and its kernel.
pub(super) fn fill_in(spec: &mut Spec) -> Result<()> {
    let Some(summary) = &spec.data else {
        spec.test_size = spec.test_size.or((spec.kernel == Kernel::Rbf).then_some(KERNEL_TEST_SIZE));
        return Ok(());
    };
    let (rows, held_out): (usize, usize) =
        (summary.classes.iter().sum(), test_rows(summary, spec.test_fraction).iter().sum());
    require(
        held_out + summary.test_rows.unwrap_or(0) > 0,
        "data",
        format!("{rows} rows"),
        "there are too few to hold any out",
    )?;
    require(
        summary.columns <= MAX_FEATURES,
        "data",
        format!("{} columns", summary.columns),
        format!("the limit is {MAX_FEATURES}"),
    )?;
    let training = rows - held_out;
    spec.d = vec![summary.columns];
    if spec.n.is_empty() {
        spec.n = vec![training];
    }
    spec.n
        .iter()
        .try_for_each(|&n| require(n <= training, "n", n, format!("the data has {training} training rows")))?;
    // With a test set and all rows in use, splits would differ only in which rows are known to be clean.
    if summary.test_rows.is_some() && spec.n == [rows] && spec.clean_fraction == 0.0 {
        spec.splits = 1;
    }
    Ok(())
}

/// How many negatives and positives a split holds out. A class with two rows or more is on both sides.
fn test_rows(summary: &DataSummary, test_fraction: f64) -> [usize; 2] {
    let of_class =
        |rows: usize| if rows < 2 { 0 } else { ((test_fraction * rows as f64).round() as usize).clamp(1, rows - 1) };
    if summary.test_rows.is_some() { [0; 2] } else { summary.classes.map(of_class) }
}

impl Sampling {
    /// `spec` has been filled in, and its lists are sorted and not empty.
    pub(super) fn new(spec: &Spec) -> Result<Self> {
        let Spec { splits, scale, threshold, test_fraction, .. } = *spec;
        spec.n.iter().try_for_each(|&n| require_count("n", n, MAX_ROWS))?;
        spec.d.iter().try_for_each(|&d| require_count("d", d, MAX_FEATURES))?;
        let (n, d) = (spec.n[spec.n.len() - 1], spec.d[spec.d.len() - 1]);
        require(
            n * d <= MAX_ENTRIES,
            "n",
            n,
            format!("with --d {d} one trial is beyond memory: n times d may be at most 6e10"),
        )?;
        require(
            test_fraction > 0.0 && test_fraction < 1.0,
            "test-fraction",
            test_fraction,
            "it must be between 0 and 1",
        )?;

        let origin = match (&spec.data, spec.test_size) {
            (Some(_), Some(size)) => {
                return Err(Error::input("test-size", size, "it is for synthetic data: use --test-fraction or --test"));
            }
            (Some(summary), None) => {
                Origin::Given { summary: summary.clone(), test_rows: test_rows(summary, test_fraction) }
            }
            (None, Some(test_rows)) => {
                require_count("test-size", test_rows, MAX_ROWS)?;
                Origin::Drawn { generator: Generator::new(spec)?, test_rows }
            }
            (None, None) => {
                let needs_rows = "it needs held-out rows: give --data or --test-size";
                require(threshold == Threshold::Zero, "threshold", threshold, needs_rows)?;
                require(scale == Scale::None, "scale", scale, needs_rows)?;
                require(splits == Spec::default().splits, "splits", splits, needs_rows)?;
                require(spec.class_weights != ClassWeights::Balanced, "class-weights", "balanced", needs_rows)?;
                return Generator::new(spec).map(Self::Population);
            }
        };
        Ok(Self::HeldOut(HeldOut { origin, splits, scale, threshold }))
    }

    pub fn held_out(&self) -> Option<&HeldOut> {
        if let Self::HeldOut(held_out) = self { Some(held_out) } else { None }
    }

    /// `None` for a user's data.
    pub fn generator(&self) -> Option<&Generator> {
        match self {
            Self::Population(generator) | Self::HeldOut(HeldOut { origin: Origin::Drawn { generator, .. }, .. }) => {
                Some(generator)
            }
            Self::HeldOut(_) => None,
        }
    }

    /// `None` for synthetic data.
    pub fn summary(&self) -> Option<&DataSummary> {
        if let Origin::Given { summary, .. } = &self.held_out()?.origin { Some(summary) } else { None }
    }
}

impl Generator {
    fn new(spec: &Spec) -> Result<Self> {
        let Spec { gamma, masses, labels, noise, .. } = *spec;
        let mut for_each_d =
            spec.d.iter().map(|&d| spec.features.with(&Parameters { d, gamma, masses })).collect::<Result<Vec<_>>>()?;
        let features = for_each_d.swap_remove(0);
        let no_boundary = "these features are only a few points, with no boundary to be near";
        require(features.atoms().is_empty() || noise != Noise::Boundary, "noise", noise, no_boundary)?;

        let refuse = |reason: String| Error::input("signal", &spec.signal, reason);
        let signal: Polynomial = spec.signal.parse().map_err(refuse)?;
        if let Some(column) = signal.columns().max().filter(|&column| column >= spec.d[0]) {
            return Err(refuse(format!("it names x{}, but --d is {}", column + 1, spec.d[0])));
        }
        let has_no_width = noise == Noise::Boundary && signal.root_mean_square(|power| features.moment(power)) == 0.0;
        if has_no_width || (labels == Labels::Sign && signal.terms().is_empty()) {
            return Err(refuse("it is zero everywhere, so it has no sign and no boundary".into()));
        }
        let sign_only = labels == Labels::Sign && noise != Noise::Boundary && features.is_continuous();
        let signal = Polynomial::with_sign_of(&spec.signal).ok().filter(|_| sign_only).unwrap_or(signal);
        Ok(Self { features, signal, labels })
    }
}
