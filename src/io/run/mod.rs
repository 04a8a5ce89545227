//! A run from start to results, saved as it goes if it has a folder. docs/formats.md describes the folder.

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
use crate::study::{Data, Design, Shard, Share, Study, threshold};
use crate::{BackendChoice, Error, Hardware, Result, Sweep};

/// Each field is the command line's option of the same name.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub out: Option<PathBuf>,
    pub keep: Option<Keep>,
    pub shard: Option<Shard>,
}

pub struct Run {
    pub sweep: Sweep,
    pub tallies: Tallies,
    /// What was not done yet when the run was opened.
    pub missing: Vec<Share>,
    keep: Option<Keep>,
    folder: Option<Folder>,
}

impl Run {
    /// Refuses whatever can be refused, and picks up what the folder already holds.
    pub fn open(
        design: Design,
        data: Option<Data>,
        hardware: &Hardware,
        Storage { out, keep, shard }: Storage,
    ) -> Result<Self> {
        keep.map_or(Ok(()), |keep| require(out.is_some(), "keep", keep, "it needs --out"))?;
        let recorded = out.as_deref().and_then(|path| Manifest::read(path).ok()).map(|manifest| manifest.backend);
        let backend = recorded.filter(|_| hardware.backend == BackendChoice::Auto).unwrap_or(hardware.backend);
        let (sweep, shard) =
            (Sweep::open(design, data, &Hardware { backend, ..hardware.clone() })?, shard.unwrap_or(Shard::WHOLE));
        let (mut tallies, mut missing) = (Tallies::new(&sweep.design), sweep.design.shares(shard));
        let mut folder = out.map(|path| Folder::claim(&path, Manifest::new(&sweep, shard, keep))).transpose()?;
        if let Some(folder) = &mut folder {
            missing = Share::missing(&missing, &folder.recover(&mut tallies)?);
        }
        Ok(Self { sweep, tallies, missing, keep, folder })
    }

    /// Runs what is missing. Whatever ends it early, the finished trials are saved first.
    pub fn complete(&mut self, progress: &mut dyn FnMut(f64)) -> Result<()> {
        let Self { sweep, tallies, missing, keep, folder } = self;
        let outcome = sweep.run_shares(missing, *keep, progress, &mut |part| add(tallies, folder, part));
        let outcome = outcome.and(self.save());
        match (outcome, &self.folder) {
            (Err(cause @ (Error::Device(_) | Error::Write { .. })), Some(folder)) => {
                Err(Error::Stopped { cause: Box::new(cause), folder: folder.path.clone() })
            }
            (outcome, _) => outcome,
        }
    }

    /// Takes in trials that were run elsewhere.
    pub fn add(&mut self, part: Part) -> Result<()> {
        add(&mut self.tallies, &mut self.folder, part)
    }

    pub fn save(&mut self) -> Result<()> {
        self.folder.as_mut().map_or(Ok(()), |folder| folder.commit(&self.sweep.design))
    }

    pub fn write(&self, results: &Results) -> Result<()> {
        self.folder.as_ref().map_or(Ok(()), |folder| results.write(&folder.path))
    }

    /// Files that were found damaged, and whose trials are redone.
    pub fn damaged(&self) -> &[String] {
        self.folder.as_ref().map_or(&[], |folder| &folder.damaged)
    }
}

fn add(tallies: &mut Tallies, folder: &mut Option<Folder>, part: Part) -> Result<()> {
    tallies.add(part.share.stage, &part.tally);
    folder.as_mut().map_or(Ok(()), |folder| folder.add(&tallies.design, part))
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
