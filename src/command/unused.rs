//! Refuses options that were given but would have no effect. `Design` cannot tell, since a spec holds every default.

use super::spelling::{as_word, changed};
use super::sweep::SweepOptions;
use crate::error::require;
use crate::io::data::Selection;
use crate::study::{Design, Noise, Spec};
use crate::{Error, Result};

fn first_given(options: &[(&'static str, bool)]) -> Option<&'static str> {
    options.iter().find(|(_, is_given)| *is_given).map(|(name, _)| *name)
}

impl SweepOptions {
    /// Those that are only for synthetic data, or only for files. This needs no data to be read.
    pub(super) fn refuse_for_other_data(&self, has_data: bool, has_test: bool) -> Result<()> {
        let Self { trials, design, inputs, source, .. } = self;
        let synthetic = [
            ("d", trials.d.is_some()),
            ("signal", trials.signal.is_some()),
            ("labels", trials.labels.is_some()),
            ("features", design.features.is_some()),
            ("source", source.is_some()),
            ("gamma", design.gamma.is_some()),
            ("masses", design.masses.is_some()),
        ];
        if let Some(name) = first_given(&synthetic).filter(|_| has_data) {
            return Err(Error::Conflict(format!("--{name} is for synthetic data, and cannot be used with --data")));
        }
        let of_files = [
            ("test", has_test),
            ("test-fraction", design.test_fraction.is_some()),
            ("rate-column", inputs.rate_column.is_some()),
        ];
        if let Some(name) = first_given(&of_files).filter(|_| !has_data) {
            return Err(Error::Conflict(format!("--{name} needs a file: give --data")));
        }
        if let Some((name, value)) = changed(&inputs.columns, &Selection::default()).next().filter(|_| !has_data) {
            let (name, value) = (name.replace('_', "-"), as_word(&value));
            return Err(Error::Conflict(format!("--{name} is given as '{value}', but needs a file: give --data")));
        }
        if has_test && design.test_fraction.is_some() {
            return Err(Error::Conflict("--test cannot be used with --test-fraction".into()));
        }
        Ok(())
    }

    /// Those that shape features or noise of another kind than `design` has.
    pub(super) fn refuse_for_other_design(&self, design: &Design) -> Result<()> {
        let (Spec { features, noise, .. }, given) = (design.spec(), &self.design);
        let has_atoms = design.sampling.generator().is_some_and(|generator| !generator.features.atoms().is_empty());
        let shapes_atoms = given.gamma.is_some() || given.masses.is_some();
        require(
            has_atoms || !shapes_atoms,
            "features",
            features,
            "--gamma and --masses are for --source long-servedio",
        )?;
        let is_used = given.boundary_width.is_none() || *noise == Noise::Boundary;
        require(is_used, "noise", noise, "--boundary-width is for --noise boundary")
    }
}
