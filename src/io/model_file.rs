//! A saved model: the scorer, and how to make its columns from a file's. docs/formats.md describes it.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::data::Encoding;
use crate::estimate::Scorer;
use crate::solver::Status;
use crate::study::{FitSpec, FittedModel};
use crate::{Error, Result};

const FORMAT: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelFile {
    flipfit_model: u64,
    pub spec: FitSpec,
    pub status: Status,
    pub encoding: Encoding,
    /// The score above which a row is called positive. `None` stands for zero.
    pub threshold: Option<f64>,
    pub scorer: Scorer,
}

impl ModelFile {
    pub fn new(spec: FitSpec, encoding: Encoding, fitted: &FittedModel) -> Self {
        Self {
            flipfit_model: FORMAT,
            spec,
            status: fitted.status,
            encoding,
            threshold: fitted.threshold,
            scorer: fitted.scorer.clone(),
        }
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        super::write_whole(path, super::to_json(self))
    }

    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> std::result::Result<Self, Box<dyn std::error::Error>> {
            let value: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)
                .map_err(|error| format!("it is not a flipfit model: {error}"))?;
            match value["flipfit_model"].as_u64().ok_or("it is not a flipfit model")? {
                FORMAT => Some(serde_json::from_value::<Self>(value)?)
                    .filter(|model| {
                        model.scorer.width() == Some(model.encoding.names().len())
                            && !model.encoding.features.is_empty()
                    })
                    .ok_or("its scorer and its columns do not match".into()),
                other => Err(format!("it has format {other}, which needs a newer flipfit").into()),
            }
        };
        read().map_err(|reason| Error::file(path.display(), reason))
    }
}
