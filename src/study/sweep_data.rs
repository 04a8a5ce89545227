//! A user's data for a sweep, and what a spec records of it.

use serde::{Deserialize, Serialize};

use crate::data::Dataset;
use crate::{Error, Result};

/// A user's data for a sweep.
#[derive(Clone, Debug)]
pub struct SweepData {
    /// The rows that are fitted, and held out from.
    pub rows: Dataset,
    /// Rows to score the fits on. Without them, rows are held out at random.
    pub test: Option<Dataset>,
}

/// What a spec records of its data: enough to plan the run, and to know the data again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataSummary {
    pub(crate) columns: usize,
    /// The numbers of negative and of positive rows.
    pub(crate) classes: [usize; 2],
    pub(crate) test_rows: Option<usize>,
    pub(crate) has_rates: bool,
    pub(crate) has_weights: bool,
    pub(crate) fingerprint: String,
}

impl SweepData {
    /// Checks the data, and drops the rows of weight zero.
    pub(crate) fn checked(self) -> Result<Self> {
        let present = |rows: Dataset| {
            rows.check()?;
            let present = rows.present_rows();
            Ok(if present.len() < rows.rows() { rows.select(&present) } else { rows })
        };
        if let Some(test) = self.test.as_ref().filter(|test| test.columns.len() != self.rows.columns.len()) {
            return Err(Error::input("test", test.columns.len(), "it has another number of columns than the data"));
        }
        Ok(Self { rows: present(self.rows)?, test: self.test.map(present).transpose()? })
    }

    pub(crate) fn summary(&self) -> DataSummary {
        let positives = self.rows.labels.iter().filter(|&&label| label).count();
        DataSummary {
            columns: self.rows.columns.len(),
            classes: [self.rows.rows() - positives, positives],
            test_rows: self.test.as_ref().map(Dataset::rows),
            has_rates: self.rows.exposures.is_some(),
            has_weights: self.rows.weights.is_some(),
            fingerprint: [&self.rows]
                .into_iter()
                .chain(&self.test)
                .map(|rows| format!("{:08x}", rows.fingerprint()))
                .collect(),
        }
    }
}
