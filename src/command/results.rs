//! The rows of a sweep or a threshold study, with their plots and caveats.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::Figures;
use crate::study::sweep::{PairedDifference, SweepResult, SweepRow};
use crate::study::threshold::{ThresholdRow, phase_boundary};
use crate::study::{Design, Study};
use crate::{Result, io};

pub struct Results {
    design: Arc<Design>,
    /// For a sweep.
    pub rows: Vec<SweepRow>,
    pub pairs: Vec<PairedDifference>,
    /// For a threshold study.
    pub threshold_rows: Vec<ThresholdRow>,
}

impl Results {
    pub(super) fn new(result: &SweepResult) -> Self {
        let (rows, pairs) =
            if result.design.study == Study::Sweep { (result.rows(), result.pairs()) } else { Default::default() };
        Self { design: result.design.clone(), rows, pairs, threshold_rows: result.threshold_rows() }
    }

    /// The study's rows, whichever it is.
    pub fn summary(&self) -> Vec<serde_json::Value> {
        self.rows.iter().map(|row| json!(row)).chain(self.threshold_rows.iter().map(|row| json!(row))).collect()
    }

    pub fn figures(&self) -> Figures {
        let boundary = |rho: f64| phase_boundary(&self.design.shapes[0], self.design.fitting.intercept).ratio(rho);
        [io::plot::sweep(&self.rows), io::plot::threshold(&boundary, &self.threshold_rows)].concat()
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        let pairs = (!self.pairs.is_empty()).then(|| ("pairs.csv".into(), io::to_csv(&self.pairs)));
        let mut files =
            [("summary.csv".into(), io::to_csv(&self.summary()))].into_iter().chain(pairs).chain(self.figures());
        files.try_for_each(|(name, text): (String, String)| io::write_whole(&folder.join(name), text))
    }

    /// What a reader of the numbers must know.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if let Some(points) = self.rows.first().and_then(|row| row.test_points) {
            caveats.push(format!(
            "risks are estimated on a fresh test sample of {points} points per trial, which the standard errors include. \
             Population values are sampled too, and are left out where the sample cannot tell"
        ));
        }
        if self.rows.iter().any(|row| row.splits == Some(1) && row.trials > 1) {
            caveats.push("there is one split, so standard errors are conditional on it: they cover the flips, not the choice of rows".into());
        }
        if self.rows.iter().any(|row| row.costless > Some(0.0)) {
            caveats.push(
                "costless fits have many minimisers, so they count as separable ones do; a small --l2 leaves only one"
                    .into(),
            );
        }
        let unfinished: u64 = self.rows.iter().map(|row| row.unfinished).sum();
        caveats.extend((unfinished > 0).then(|| {
        format!(
            "{unfinished} fits are unfinished and left out of the means; a small --l2 or a larger --max-rounds helps"
        )
    }));
        if self.threshold_rows.iter().any(|row| row.exists > 0 && row.excess_risk.is_none()) {
            caveats.push(
            "the classes are so near separable that a sample cannot tell the least risk, so there are no excess risks"
                .into(),
        );
        }
        for rows in self
            .threshold_rows
            .chunk_by(|a, b| (a.n, a.d) == (b.n, b.d))
            .filter(|rows| rows[0].boundary.predicted_rho.is_none())
        {
            let (n, d, prediction) = (rows[0].n, rows[0].d, &rows[0].boundary.prediction);
            caveats.push(format!("at n = {n}, d = {d} the predicted boundary lies outside (0, 1/2): {prediction}"));
        }
        caveats
    }
}
