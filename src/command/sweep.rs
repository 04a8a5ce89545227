//! The requests of `sweep` and `threshold`, and how they and a folder's earlier run make a spec.

use super::inputs::Inputs;
use super::run::RunOptions;
use super::{Frames, Job};
use crate::data::FeatureKind;
use crate::io::run_folder::Manifest;
use crate::options::{named, options};
use crate::study::spec::{DesignOptions, ModelOptions, Overrides, SolverOptions, TrialOptions};
use crate::study::{Design, Noise, Spec, Study, SweepData};
use crate::{Error, Result};

named!(
    "kebab-case",
    /// A distribution from the papers.
    pub enum Preset {
        LongServedio,
        Mease,
    }
);

options! {
    /// Everything that says which sweep is meant.
    #[derive(Clone, PartialEq)]
    pub struct SweepOptions {
        including {
            trials: TrialOptions;
            design: DesignOptions;
            model: ModelOptions;
            solver: SolverOptions;
            inputs: Inputs;
        }
        "Data" {
            /// A distribution from the papers, which sets the defaults of --n, --d, --signal and --labels.
            /// `long-servedio` is three points, all positive. `mease` is twenty Gaussian features, positive where five
            /// add up to more than 2.5
            source: Option<Preset>;
        }
    }
}

options! {
    pub struct SweepRequest {
        including {
            sweep: SweepOptions;
            run: RunOptions;
        }
    }
}

options! {
    pub struct ThresholdRequest {
        including {
            trials: TrialOptions;
            solver: SolverOptions;
            run: RunOptions;
        }
    }
}

/// A checked study with its data.
pub(super) struct Loaded {
    pub design: Design,
    pub data: Option<SweepData>,
    /// Where the data came from, for a worker that must read it again.
    pub inputs: Inputs,
    /// The same for a folder. `None` for synthetic data.
    pub remembered: Option<Inputs>,
    /// What the user should know of how the data was read.
    pub notes: Vec<String>,
}

impl SweepRequest {
    /// Reads the data and checks the request. Options that are not given come from the run in the folder, if it has
    /// one.
    pub fn load(self, frames: Frames) -> Result<Job> {
        let earlier = self.run.earlier()?;
        let loaded = self.sweep.load(Spec::default().trials, frames, earlier.as_ref())?;
        Ok(Job::new(loaded, self.run, earlier))
    }
}

impl ThresholdRequest {
    /// Checks the request. Options that are not given come from the run in the folder, if it has one.
    pub fn load(self) -> Result<Job> {
        let earlier = self.run.earlier()?;
        let same_study = earlier.as_ref().filter(|earlier| earlier.spec.study == Study::Threshold);
        let mut spec = same_study.map_or_else(Spec::threshold, |earlier| earlier.spec.clone());
        self.trials.apply(&mut spec);
        self.solver.apply(&mut spec);
        let loaded = Loaded {
            design: Design::new(&spec)?,
            data: None,
            inputs: Inputs::default(),
            remembered: None,
            notes: Vec::new(),
        };
        Ok(Job::new(loaded, self.run, earlier))
    }
}

impl SweepOptions {
    pub(super) fn load(&self, default_trials: usize, frames: Frames, earlier: Option<&Manifest>) -> Result<Loaded> {
        let is_given_data = frames.data.is_some() || self.inputs.data.is_some();
        let earlier = earlier
            .filter(|earlier| earlier.spec.study == Study::Sweep && (earlier.spec.data.is_some() || !is_given_data));
        let remembered = earlier.and_then(|earlier| serde_json::from_value(earlier.inputs.clone()).ok());
        let inputs = self.inputs.clone().or(remembered.unwrap_or_default());
        let has_data = is_given_data || inputs.data.is_some();
        if !has_data && earlier.is_some_and(|earlier| earlier.spec.data.is_some()) {
            return Err(Error::file("the run's folder", "it does not record where its data is, so give --data again"));
        }
        let defaults = Spec { trials: default_trials, ..self.defaults(has_data) };
        let mut spec = match earlier.map(|earlier| earlier.spec.clone()) {
            Some(earlier) if self.source.is_some() => {
                Spec { features: defaults.features, signal: defaults.signal, labels: defaults.labels, ..earlier }
            }
            earlier => earlier.unwrap_or(defaults),
        };
        self.trials.apply(&mut spec);
        self.design.apply(&mut spec);
        self.model.apply(&mut spec);
        self.solver.apply(&mut spec);
        self.refuse_for_other_data(has_data, frames.test.is_some() || self.inputs.test.is_some())?;

        let (mut notes, remembered) = (Vec::new(), has_data.then(|| inputs.to_remember(&frames)));
        let data = inputs.load(frames, spec.intercept, &mut notes)?;
        spec.data = data.as_ref().map(SweepData::summary);
        let design = Design::new(&spec)?;
        self.refuse_for_other_design(&design)?;
        Ok(Loaded { design, data, inputs, remembered, notes })
    }

    /// The defaults that the choice of data, noise and kernel imply.
    pub(super) fn defaults(&self, has_data: bool) -> Spec {
        let mut spec = match (self.source, self.design.features) {
            _ if has_data => Spec::for_data(),
            (Some(Preset::Mease), _) => Spec::mease(),
            (Some(Preset::LongServedio), _) | (_, Some(FeatureKind::LongServedio)) => Spec::long_servedio(),
            _ => Spec::default(),
        };
        if self.inputs.rate_column.is_some() {
            (spec.noise, spec.rho) = (Noise::Column, vec![0.0, 1.0]);
        } else if self.design.rho_negative.is_some() {
            spec.noise = Noise::Class;
        }
        if let Some((loss, intercept)) = self.model.implied_defaults() {
            (spec.loss, spec.intercept) = (vec![loss], intercept);
        }
        spec
    }
}
