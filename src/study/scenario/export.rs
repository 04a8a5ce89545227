//! One trial's training rows, as another program needs them to repeat its fits.

use std::collections::HashSet;

use super::{GroupPlan, Scenario};
use crate::Result;
use crate::data::stream::Address;
use crate::data::unused_name;
use crate::error::require;
use crate::study::SweepData;
use crate::study::design::PlannedFit;

pub struct Export {
    pub names: Vec<String>,
    pub columns: Vec<Vec<f64>>,
    /// What the user should know of the names.
    pub notes: Vec<String>,
}

impl Export {
    fn add(&mut self, wanted: String, column: Vec<f64>) {
        let name = unused_name(&wanted, &self.names);
        self.notes.extend(
            (name != wanted).then(|| format!("the data has a column {wanted}, so the export's own is called {name}")),
        );
        self.names.push(name);
        self.columns.push(column);
    }
}

impl Scenario<'_> {
    /// The features, `y` for the clean labels, the labels at each rate, and any weights.
    pub fn export(&self, data: Option<&SweepData>, trial: usize) -> Result<Export> {
        let (noise, cells, is_held_out) = (&self.design.noise, &self.shape.cells, self.split.is_some());
        let one_data_set =
            is_held_out || cells.iter().all(|cell| noise.stream_rate(cell) == noise.stream_rate(&cells[0]));
        require(
            one_data_set,
            "independent",
            "true",
            "each rate has its own data, so give one --rho and at most one --rho-negative",
        )?;
        let address = self.address(if is_held_out { 0 } else { trial }, &PlannedFit { trial: 0, cell: 0, start: 0 });
        let rows = match (data, &self.shape.source) {
            (Some(data), _) => data.rows.select(&self.split.as_ref().expect("data is split").rows),
            (None, source) => {
                let source = source.as_ref().expect("without data there is a source");
                source.dataset(if is_held_out { Address { rate: 0, ..address } } else { address }, self.shape.n)
            }
        };
        let mut export = Export { names: rows.names, columns: rows.columns, notes: Vec::new() };
        let numbers = |labels: &[bool]| labels.iter().map(|&label| f64::from(label)).collect();
        export.add("y".into(), numbers(&rows.labels));

        let (mut seen, rates) = (HashSet::from([[0; 2]]), |cell: usize| cells[cell].flip_rates().map(f64::to_bits));
        let exposures = self.split.as_ref().map_or(rows.exposures.as_deref(), |split| split.exposures.as_deref());
        for cell in (0..cells.len()).filter(|&cell| seen.insert(rates(cell))) {
            let negative = cells[cell].rho_negative.map_or(String::new(), |rho| format!("_{rho}"));
            let plan = GroupPlan { first_trial: trial, members: [PlannedFit { trial: 0, cell, start: 0 }].into() };
            self.corrupt(&rows.labels, exposures, &plan, |_, labels| {
                export.add(format!("y_at_{}{negative}", cells[cell].rho), numbers(labels))
            });
        }
        if self.row_weights.is_some() {
            let own = |row: usize| rows.weights.as_ref().map_or(1.0, |weights| weights[row]);
            export.add(
                "weight".into(),
                noise.row_weights(self.shape.n).enumerate().map(|(row, weight)| weight * own(row)).collect(),
            );
        }
        Ok(export)
    }
}
