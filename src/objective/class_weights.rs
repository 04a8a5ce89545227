//! Weights of the two classes' losses.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::require;
use crate::options::{OptionValue, Parsed, Value, axis};

/// How much each class's losses count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ClassWeights {
    /// The weights of negatives and of positives.
    Fixed([f64; 2]),
    /// Each class of the labels that the fit sees gets half of the weight.
    Balanced,
}

impl ClassWeights {
    /// A weight of one for both.
    pub const EQUAL: Self = Self::Fixed([1.0; 2]);

    /// The two weights, for labels of which this weighted share is positive.
    pub(crate) fn given(self, positive_share: impl FnOnce() -> f64) -> [f64; 2] {
        match self {
            Self::Fixed(weights) => weights,
            Self::Balanced => {
                let share = positive_share();
                [1.0 - share, share].map(|share| if share > 1e-12 { 0.5 / share } else { 1.0 })
            }
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        let in_range = self.given(|| 0.5).iter().all(|weight| (1e-6..=1e6).contains(weight));
        require(in_range, "class-weights", String::from(self), "a weight must be from 1e-6 to 1e6")
    }
}

impl FromStr for ClassWeights {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match (text.trim(), axis::reals(text).as_deref()) {
            ("balanced", _) => Ok(Self::Balanced),
            (_, Ok(&[negative, positive])) => Ok(Self::Fixed([negative, positive])),
            _ => Err("write NEGATIVE,POSITIVE or balanced".into()),
        }
    }
}

impl OptionValue for ClassWeights {
    fn read(value: &Value) -> Parsed<Self> {
        String::read(value).map_or_else(|_| OptionValue::read(value).map(Self::Fixed), |text| text.parse())
    }
}

impl TryFrom<String> for ClassWeights {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        text.parse()
    }
}

impl From<ClassWeights> for String {
    fn from(weights: ClassWeights) -> Self {
        if let ClassWeights::Fixed([negative, positive]) = weights {
            format!("{negative},{positive}")
        } else {
            "balanced".into()
        }
    }
}
