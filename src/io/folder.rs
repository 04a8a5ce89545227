//! The folder of `--out`.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{sweep_plot, to_csv, to_json};
use crate::study::sweep::Row;
use crate::{Error, Result, Spec, Sweep};

const FORMAT: u32 = 1;

/// `spec.json`.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    flipfit: String,
    backend: String,
    spec: Spec,
}

pub struct Folder(PathBuf);

impl Folder {
    /// Makes sure, before the work, that `path` can be written and that no other run's results would be lost.
    pub fn claim(path: &Path, sweep: &Sweep) -> Result<Self> {
        let refuse = |reason: &dyn std::fmt::Display| Error::input("out", path.display(), reason);
        let manifest = Manifest {
            format: FORMAT,
            flipfit: env!("CARGO_PKG_VERSION").into(),
            backend: sweep.engine.describe(),
            spec: sweep.design.spec.clone(),
        };
        std::fs::create_dir_all(path).map_err(|error| refuse(&error))?;
        let earlier = std::fs::read(path.join("spec.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Manifest>(&bytes).ok());
        let repeats =
            earlier.is_some_and(|earlier| (&earlier.spec, &earlier.backend) == (&manifest.spec, &manifest.backend));
        let taken =
            ["spec.json", "summary.csv", "risk.svg", "error.svg"].into_iter().find(|name| path.join(name).exists());
        if let (false, Some(name)) = (repeats, taken) {
            return Err(refuse(&format!("its {name} belongs to another run: choose another folder")));
        }
        let folder = Self(path.to_owned());
        folder.write("spec.json", &to_json(&manifest)).map_err(|error| refuse(&error))?;
        Ok(folder)
    }

    pub fn save(&self, rows: &[Row]) -> Result<()> {
        self.write("summary.csv", &to_csv(rows))?;
        sweep_plot::figures(rows).iter().try_for_each(|(name, svg)| self.write(name, svg))
    }

    /// The file appears whole or not at all.
    fn write(&self, name: &str, text: &str) -> Result<()> {
        let (path, partial) = (self.0.join(name), self.0.join(format!(".{name}.partial")));
        let write = || {
            let mut file = std::fs::File::create(&partial)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            std::fs::rename(&partial, &path)
        };
        write().map_err(|source| Error::Write { path: path.clone(), source })
    }
}
