//! The books of a run: what is done and what is missing, saved as it goes if it has a folder.
//! docs/formats.md describes the folder.

mod fits;
mod folder;
mod merge;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use folder::{Folder, Manifest};
pub use merge::merge;
use serde_json::{Value, json};

use super::{plot, to_csv};
use crate::error::require;
use crate::study::sweep::{self, Keep, Part, Tallies};
use crate::study::{Design, Kernel, Shard, Share, Study, threshold};
use crate::{BackendChoice, Error, Result, Sweep};

/// Each field is the command line's option of the same name.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub out: Option<PathBuf>,
    pub keep: Option<Keep>,
    pub shard: Option<Shard>,
}

impl Storage {
    /// The backend of the run that the folder holds, which a resumed run keeps to.
    pub fn recorded_backend(&self) -> Option<BackendChoice> {
        Manifest::read(self.out.as_deref()?).ok().map(|manifest| manifest.backend)
    }
}

pub struct Ledger {
    pub tallies: Tallies,
    /// What was not done yet when it was opened.
    pub missing: Vec<Share>,
    keep: Option<Keep>,
    folder: Option<Folder>,
}

impl Ledger {
    /// Picks up what the folder already holds. `device` is only for the record.
    pub fn open(
        design: &Arc<Design>,
        backend: BackendChoice,
        device: String,
        Storage { out, keep, shard }: Storage,
    ) -> Result<Self> {
        keep.map_or(Ok(()), |keep| require(out.is_some(), "keep", keep, "it needs --out"))?;
        require(
            keep != Some(Keep::Weights) || design.spec.kernel == Kernel::Linear,
            "keep",
            "weights",
            "a kernel scorer has none",
        )?;
        let shard = shard.unwrap_or(Shard::WHOLE);
        let (mut tallies, mut missing) = (Tallies::new(design), design.shares(shard));
        let mut folder = out
            .map(|path| Folder::claim(&path, Manifest::new(&design.spec, backend, device, shard, keep)))
            .transpose()?;
        if let Some(folder) = &mut folder {
            missing = Share::missing(&missing, &folder.recover(&mut tallies)?);
        }
        Ok(Self { tallies, missing, keep, folder })
    }

    /// Runs what is missing. Whatever ends it early, the finished trials are saved first.
    pub fn complete(&mut self, sweep: &Sweep, progress: &mut dyn FnMut(f64)) -> Result<()> {
        let outcome =
            sweep.run_shares(&std::mem::take(&mut self.missing), self.keep, progress, &mut |part| self.add(part));
        match (outcome.and(self.save()), &self.folder) {
            (Err(cause @ (Error::Device(_) | Error::Write { .. })), Some(folder)) => {
                Err(Error::Stopped { cause: Box::new(cause), folder: folder.path.clone() })
            }
            (outcome, _) => outcome,
        }
    }

    pub fn add(&mut self, part: Part) -> Result<()> {
        self.tallies.add(part.share.stage, &part.tally);
        self.folder.as_mut().map_or(Ok(()), |folder| folder.add(&self.tallies.design, part))
    }

    pub fn save(&mut self) -> Result<()> {
        self.folder.as_mut().map_or(Ok(()), |folder| folder.commit(&self.tallies.design))
    }

    pub fn write(&self, results: &Results) -> Result<()> {
        self.folder.as_ref().map_or(Ok(()), |folder| results.write(&folder.path))
    }

    /// What the user should know of the folder's state.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        let damaged = self.folder.iter().flat_map(|folder| &folder.damaged);
        damaged.map(|name| format!("part {name} of the folder is damaged, so its trials are run again"))
    }
}

pub struct Results {
    pub design: Arc<Design>,
    /// For a sweep.
    pub rows: Vec<sweep::Row>,
    pub pairs: Vec<sweep::Pair>,
    /// For a threshold study.
    pub threshold_rows: Vec<threshold::Row>,
}

impl Results {
    pub fn new(tallies: &Tallies) -> Self {
        let (rows, pairs, threshold_rows) = match tallies.design.spec.study {
            Study::Sweep => (tallies.rows(), tallies.pairs(), Vec::new()),
            Study::Threshold => (Vec::new(), Vec::new(), tallies.threshold_rows()),
        };
        Self { design: tallies.design.clone(), rows, pairs, threshold_rows }
    }

    /// The study's rows, whichever it is.
    pub fn summary(&self) -> Vec<Value> {
        self.rows.iter().map(|row| json!(row)).chain(self.threshold_rows.iter().map(|row| json!(row))).collect()
    }

    /// File names and their SVG.
    pub fn figures(&self) -> Vec<(String, String)> {
        [plot::sweep(&self.rows), plot::threshold(&self.design, &self.threshold_rows)].concat()
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let pairs = (!self.pairs.is_empty()).then(|| ("pairs.csv".into(), to_csv(&self.pairs)));
        let mut files =
            [("summary.csv".into(), to_csv(&self.summary()))].into_iter().chain(pairs).chain(self.figures());
        files.try_for_each(|(name, text): (String, String)| super::write_whole(&folder.join(name), text))
    }
}

/// Draws a folder's plots again from what it holds. Also returns the share of its trials that is still to run.
pub fn redraw(path: &Path) -> Result<(Results, f64)> {
    let manifest = Manifest::read(path)?;
    let design = Arc::new(Design::new(&manifest.spec)?);
    let (mut tallies, wanted) = (Tallies::new(&design), design.shares(manifest.shard));
    let done = folder::read_commits(path, &mut tallies)?.done;
    let results = Results::new(&tallies);
    results.figures().iter().try_for_each(|(name, svg)| super::write_whole(&path.join(name), svg))?;
    Ok((results, design.work_of(&Share::missing(&wanted, &done)) / design.work_of(&wanted).max(1.0)))
}
