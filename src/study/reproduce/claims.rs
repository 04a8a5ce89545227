//! flipfit's values beside the printed ones, and beside values recomputed apart from flipfit with NumPy and SciPy.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::Reproduction;

pub const RULES: &str = "\
An exact value agrees within 1e-6 plus the printed rounding. A Monte Carlo mean agrees with the paper within 0.005
plus three standard errors: flipfit's, the paper's, and that of the one split that the paper used. It agrees with
the recomputed value within 0.005 plus four standard errors, and a paired change within four standard errors.";

const EXACT: f64 = 1e-6;
/// Half the last digit of the printed tables.
const PRINTED: f64 = 0.005;
/// The share of Monte Carlo cells that must match their recomputed values.
const LEAST_SHARE: f64 = 0.95;

/// A row of `targets.csv`. An error is a standard error, or the rounding of an exact value.
#[derive(Deserialize)]
struct Target {
    item: String,
    case: String,
    quantity: String,
    paper: Option<f64>,
    paper_error: Option<f64>,
    recomputed: Option<f64>,
    recomputed_error: Option<f64>,
}

static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    csv::Reader::from_reader(&include_bytes!("targets.csv")[..])
        .deserialize()
        .collect::<Result<_, _>>()
        .expect("the built-in table parses")
});

#[derive(Clone, Debug, Serialize)]
pub struct Claim {
    pub item: String,
    pub case: String,
    pub quantity: String,
    pub flipfit: Option<f64>,
    /// `None` for an exact value.
    pub standard_error: Option<f64>,
    pub paper: Option<f64>,
    pub agrees_with_paper: Option<bool>,
    pub recomputed: Option<f64>,
    /// `None` also where the value depends on when a solver stops.
    pub agrees_with_recomputed: Option<bool>,
    pub remark: Option<&'static str>,
}

/// A Monte Carlo mean.
pub(super) struct Measured {
    pub mean: Option<f64>,
    pub standard_error: Option<f64>,
    /// The number of splits behind the mean, if the paper used a single one.
    pub splits: usize,
    /// Why the value cannot be compared with its target, if it cannot.
    pub remark: Option<&'static str>,
}

impl Reproduction {
    pub(super) fn exact(&mut self, item: &str, case: &str, quantity: &str, value: f64) {
        self.claim(item, case, quantity, Some(value), None, |target| {
            [EXACT + target.paper_error.unwrap_or(0.0), EXACT]
        });
    }

    pub(super) fn measured(&mut self, item: &str, case: &str, quantity: &str, found: Measured) {
        let error = found.standard_error.unwrap_or(0.0);
        let with = |other: Option<f64>, own_times: usize| {
            (own_times as f64 * error * error + other.unwrap_or(0.0).powi(2)).sqrt()
        };
        let tolerances = |target: &Target| {
            [
                PRINTED + 3.0 * with(target.paper_error, 1 + found.splits),
                PRINTED + 4.0 * with(target.recomputed_error, 1),
            ]
        };
        let claim = self.claim(item, case, quantity, found.mean, Some(error), tolerances);
        if found.remark.is_some() {
            (claim.remark, claim.agrees_with_recomputed) = (found.remark, None);
        }
    }

    /// A difference that the paper does not print. It is far below the tables' rounding, so none is allowed for.
    pub(super) fn difference(&mut self, item: &str, case: &str, quantity: &str, mean: Option<f64>, error: Option<f64>) {
        let tolerances =
            |target: &Target| [0.0, 4.0 * error.unwrap_or(0.0).hypot(target.recomputed_error.unwrap_or(0.0))];
        self.claim(item, case, quantity, mean, error, tolerances);
    }

    fn claim(
        &mut self,
        item: &str,
        case: &str,
        quantity: &str,
        flipfit: Option<f64>,
        standard_error: Option<f64>,
        tolerances: impl Fn(&Target) -> [f64; 2],
    ) -> &mut Claim {
        let target = TARGETS
            .iter()
            .find(|target| (&target.item[..], &target.case[..], &target.quantity[..]) == (item, case, quantity));
        let target = target.unwrap_or_else(|| panic!("{item}, {case}, {quantity} is not in targets.csv"));
        let agrees = |other: Option<f64>, which: usize| {
            other.map(|other| flipfit.is_some_and(|value| (value - other).abs() <= tolerances(target)[which]))
        };
        self.claims.push_mut(Claim {
            item: item.into(),
            case: case.into(),
            quantity: quantity.into(),
            flipfit,
            standard_error,
            paper: target.paper,
            agrees_with_paper: agrees(target.paper, 0),
            recomputed: target.recomputed,
            agrees_with_recomputed: agrees(target.recomputed, 1),
            remark: None,
        })
    }

    /// Whether flipfit matches the recomputed values: every exact one, and 95% of the means.
    /// A printed value that differs is a finding about the paper, not a failure.
    pub fn holds(&self) -> bool {
        let verdicts = |exact: bool| {
            self.claims
                .iter()
                .filter(move |claim| claim.standard_error.is_none() == exact)
                .filter_map(|claim| claim.agrees_with_recomputed)
        };
        verdicts(true).all(|agrees| agrees)
            && verdicts(false).filter(|&agrees| agrees).count() as f64 >= LEAST_SHARE * verdicts(false).count() as f64
    }
}
