//! The Monte Carlo results: Lee and Barber's figure, and van Rooyen et al.'s tables.

use super::claims::Measured;
use super::{Protocol, Reproduction};
use crate::Result;
use crate::data::{FeatureKind, Scale};
use crate::objective::Loss;
use crate::statistics::Threshold;
use crate::study::sweep::SweepRow;
use crate::study::{Spec, Sweep, SweepData};

/// The file name of each public data set, without its ending, and its table.
pub const DATA_SETS: [(&str, u32); 7] = [
    ("iris", 6),
    ("ionosphere", 7),
    ("housing", 8),
    ("car_onehot", 9),
    ("usps_0_vs_7", 10),
    ("splice_onehot", 11),
    ("spambase", 12),
];

type Progress<'a> = &'a mut dyn FnMut(f64);

impl Protocol<'_> {
    pub(super) fn figure_one(&self, found: &mut Reproduction, progress: Progress) -> Result<()> {
        let spec = Spec { independent: true, trials: self.trials.unwrap_or(100), seed: self.seed, ..Spec::default() };
        let rows = Sweep::new(&spec, self.hardware)?.run(progress)?.rows();
        for rows in rows.chunk_by(|a, b| a.n == b.n) {
            let shows = |row: &SweepRow| {
                row.risk_diff.zip(row.risk_diff_se).is_some_and(|(change, error)| change < -3.0 * error)
            };
            let quantity = "independent trials show a fall in risk by 3 standard errors at some rho up to 0.06";
            found.exact("Figure 1", &format!("n {}", rows[0].n), quantity, rows[1..=6].iter().any(shows).into());
            for row in rows {
                let risk = Measured { mean: row.risk, standard_error: row.risk_se, splits: 0, remark: None };
                found.measured("Figure 1", &format!("n {} rho {}", row.n, row.rho), "risk", risk);
            }
        }
        let population: Vec<_> =
            rows[..spec.rho.len()].iter().map(|row| row.population_risk.unwrap_or(f64::NAN)).collect();
        found.exact("Figure 1", "all rates", "population risk never falls as rho rises", population.is_sorted().into());
        spec.rho
            .iter()
            .zip(population)
            .for_each(|(rho, risk)| found.exact("Figure 1", &format!("rho {rho}"), "population risk", risk));
        // Nested flips pair the trials, which shows a fall far too small for the paper's protocol.
        let paired = Spec { rho: vec![0.0, 0.01], seed: self.seed, ..Spec::default() };
        for row in Sweep::new(&paired, self.hardware)?.run(progress)?.rows().into_iter().filter(|row| row.rho > 0.0) {
            found.difference(
                "Figure 1",
                &format!("n {} rho 0.01", row.n),
                "paired change in risk from rho 0",
                row.risk_diff,
                row.risk_diff_se,
            );
        }
        found.sweeps.push(("figure1".into(), rows));
        Ok(())
    }

    /// What all the tables have in common.
    fn protocol(&self, base: Spec) -> Spec {
        Spec {
            loss: vec![Loss::Hinge, Loss::Logistic, Loss::Square, Loss::TLogistic, Loss::Tangent, Loss::Unhinged],
            rho: vec![0.0, 0.1, 0.2, 0.3, 0.4, 0.49],
            trials: self.trials.unwrap_or(125),
            splits: 20,
            threshold: Threshold::Tuned,
            seed: self.seed,
            ..base
        }
    }

    pub(super) fn table_four(&self, found: &mut Reproduction, progress: Progress) -> Result<()> {
        let mut inferred =
            Spec { test_size: Some(1000), threshold: Threshold::Zero, ..self.protocol(Spec::long_servedio()) };
        // Every trial draws its own points. A score near zero decides a quarter of the error, so fits are exact.
        (inferred.splits, inferred.tol) = (inferred.trials.min(10_000), 1e-9);
        let printed = Spec { gamma: 0.5, masses: [0.25, 0.25, 0.5], ..inferred.clone() };
        for (item, spec) in [("Table 4", inferred), ("Table 4 as printed", printed)] {
            found.table(item, Sweep::new(&spec, self.hardware)?.run(progress)?.rows(), 0);
        }
        Ok(())
    }

    pub(super) fn table_five(&self, found: &mut Reproduction, progress: Progress) -> Result<()> {
        let inferred = Spec { test_size: Some(200), ..self.protocol(Spec::mease()) };
        let printed = Spec { features: FeatureKind::Uniform, ..inferred.clone() };
        for (item, spec) in [("Table 5", inferred), ("Table 5 as printed", printed)] {
            found.table(item, Sweep::new(&spec, self.hardware)?.run(progress)?.rows(), spec.splits);
        }
        Ok(())
    }

    pub(super) fn uci_tables(&self, found: &mut Reproduction, progress: Progress) -> Result<()> {
        for (name, table) in DATA_SETS {
            let Some((_, rows)) = self.data.iter().find(|(given, _)| *given == name) else { continue };
            let spec = Spec {
                scale: if name == "spambase" { Scale::Minmax } else { Scale::None },
                ..self.protocol(Spec::for_data())
            };
            let data = SweepData { rows: rows.clone(), test: None };
            found.table(
                &format!("Table {table}"),
                Sweep::with_data(&spec, data, self.hardware)?.run(progress)?.rows(),
                spec.splits,
            );
        }
        Ok(())
    }
}

impl Reproduction {
    fn table(&mut self, item: &str, rows: Vec<SweepRow>, splits: usize) {
        for row in &rows {
            let remark = if 2 * row.separable > row.trials {
                Some("separable: depends on the rule for scoring")
            } else {
                (row.loss.vanishes() && !row.loss.is_convex() && row.unfinished > 0)
                    .then_some("runaway: depends on when the solver stops")
            };
            let case = format!("{} rho {}", row.loss, row.rho);
            self.measured(
                item,
                &case,
                "error",
                Measured { mean: row.error, standard_error: row.error_se, splits, remark },
            );
            if !item.starts_with("Table 4") {
                self.measured(
                    item,
                    &case,
                    "1 - AUC",
                    Measured { mean: row.auc.map(|auc| 1.0 - auc), standard_error: row.auc_se, splits, remark },
                );
            }
        }
        self.sweeps.push((item.to_lowercase().replace(' ', "-"), rows));
    }
}
