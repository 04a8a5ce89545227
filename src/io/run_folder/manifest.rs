//! `spec.json`: which run a folder holds.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::FORMAT;
use crate::runtime::BackendChoice;
use crate::study::sweep::Keep;
use crate::study::{Shard, Spec};
use crate::{Error, Result};

pub const NAME: &str = "spec.json";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    flipfit_run: u64,
    pub backend: BackendChoice,
    pub shard: Shard,
    pub keep: Option<Keep>,
    pub spec: Spec,
    /// Where the data was and how it was read, so that the run can be resumed without saying so again.
    #[serde(default)]
    pub inputs: Value,
    /// The `--device` that it was last given, which a resumed run takes too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen_device: Option<String>,
    /// flipfit's version and the devices' names, only for the record.
    version: String,
    device: String,
}

impl Manifest {
    pub fn new(
        spec: &Spec,
        backend: BackendChoice,
        device: String,
        shard: Shard,
        keep: Option<Keep>,
        inputs: Value,
    ) -> Self {
        Self {
            flipfit_run: FORMAT,
            backend,
            shard,
            keep,
            spec: spec.clone(),
            inputs,
            chosen_device: None,
            version: env!("CARGO_PKG_VERSION").into(),
            device,
        }
    }

    /// `None` if `folder` holds no run.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        folder.join(NAME).exists().then(|| Self::read(folder)).transpose()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(NAME);
        let text = fs::read_to_string(&path).map_err(|error| error.to_string());
        text.and_then(|text| text.parse()).map_err(|reason| Error::file(path.display(), reason))
    }

    /// The manifest as this version writes it.
    pub(super) fn upgraded(self) -> Self {
        Self { flipfit_run: FORMAT, ..self }
    }

    /// The manifest of a run that has gone on with `device`. `None` if that is no change.
    pub(super) fn followed_by(self, device: &str) -> Option<Self> {
        let is_new = self.device.rsplit(", then ").next() != Some(device);
        is_new.then(|| Self { device: format!("{}, then {device}", self.device), ..self })
    }

    /// The first setting in which they differ, with both values.
    pub(super) fn difference(&self, other: &Self) -> Option<String> {
        let settings = |manifest: &Self| {
            let mut settings = json!(manifest.spec);
            (settings["backend"], settings["keep"], settings["shard"]) =
                (json!(manifest.backend), json!(manifest.keep), json!(manifest.shard.to_string()));
            settings
        };
        let (ours, theirs) = (settings(self), settings(other));
        let (name, value) = ours.as_object()?.iter().find(|(name, value)| theirs[name] != **value)?;
        Some(format!("its {} is {value}, not {}", name.replace('_', "-"), theirs[name]))
    }
}

impl std::str::FromStr for Manifest {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let value: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let format = value["flipfit_run"].as_u64().ok_or("it is not the spec of a flipfit run")?;
        if !(1..=FORMAT).contains(&format) {
            return Err(format!("it has format {format}, which needs a newer flipfit"));
        }
        let mut manifest: Self = serde_json::from_value(value).map_err(|error| error.to_string())?;
        // A run without splits fits the default of its day, which means nothing.
        if !manifest.spec.is_held_out() {
            manifest.spec.splits = Spec::default().splits;
        }
        Ok(manifest)
    }
}
