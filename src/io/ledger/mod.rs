//! The books of a run: what is done and what is missing, saved as it goes if it has a folder.
//! docs/formats.md describes the folder.

mod commits;
mod fits;
mod folder;
mod manifest;
mod merge;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use commits::{Contents, Fits};
use folder::Folder;
use serde_json::{Value, json};

use super::{plot, to_csv};
use crate::error::require;
use crate::numeric::Interrupt;
use crate::objective::{Estimator, Loss};
use crate::runtime::BackendChoice;
use crate::study::sweep::{Keep, PairedDifference, PartialResult, Sums, SweepResult, SweepRow};
use crate::study::threshold::ThresholdRow;
use crate::study::{Design, Kernel, Shard, Study, Sweep, TrialRange};
use crate::{Error, Result};

pub use manifest::Manifest;
pub use merge::merge;

/// Of `spec.json` and of the commits.
const FORMAT: u64 = 2;

/// Each field but the last is the command line's option of the same name.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub out: Option<PathBuf>,
    pub keep: Option<Keep>,
    pub shard: Option<Shard>,
    /// See `Manifest::inputs`.
    pub inputs: Value,
}

pub struct Ledger {
    pub tallies: SweepResult,
    /// What was not done yet when it was opened.
    pub missing: Vec<TrialRange>,
    keep: Option<Keep>,
    folder: Option<Folder>,
}

impl Ledger {
    /// Picks up what the folder already holds. `device` is only for the record.
    pub fn open(design: &Arc<Design>, backend: BackendChoice, device: String, storage: Storage) -> Result<Self> {
        let Storage { ref out, keep, .. } = storage;
        keep.map_or(Ok(()), |keep| require(out.is_some(), "keep", keep, "it needs --out"))?;
        require(
            keep != Some(Keep::Weights) || design.spec.kernel == Kernel::Linear,
            "keep",
            "weights",
            "a kernel scorer has none",
        )?;
        let manifest = Manifest::new(&design.spec, backend, device, &storage);
        let (mut tallies, wanted, mut counted) = (SweepResult::new(design), design.shares(manifest.shard), Vec::new());
        // Sums cannot be taken apart, so a commit counts only if all its trials are asked for.
        let count = |share: &TrialRange, tally: &Sums| {
            if share.is_within(&wanted) {
                tallies.add(share.stage, tally);
                counted.push(share.clone());
            }
        };
        let folder = out.as_ref().map(|path| Folder::claim(path, design, manifest, count)).transpose()?;
        counted.sort_by_key(TrialRange::order);
        // Trials that are stored and trials that are not go into separate shares, since only the latter are saved.
        let unstored = TrialRange::missing(&wanted, folder.as_ref().map_or(&[], |folder| &folder.contents.done));
        let mut missing = [TrialRange::missing(&TrialRange::missing(&wanted, &counted), &unstored), unstored].concat();
        missing.sort_by_key(TrialRange::order);
        Ok(Self { tallies, missing, keep, folder })
    }

    /// Runs what is missing. Whatever ends it early, the finished trials are saved first.
    pub fn complete(&mut self, sweep: &Sweep, progress: &mut dyn FnMut(f64)) -> Result<()> {
        let outcome =
            sweep.run_shares(&std::mem::take(&mut self.missing), self.keep, progress, &mut |part| self.add(part));
        self.save().and(outcome).map_err(|cause| self.stopped(cause))
    }

    /// Of the trials so far.
    pub fn results(&mut self, interrupt: &Interrupt) -> Result<Results> {
        self.tallies.interrupt = interrupt.clone();
        let results = Results::new(&self.tallies);
        interrupt.check().map(|()| results).map_err(|cause| self.stopped(cause))
    }

    /// Adds to an error what is saved, and how to go on.
    fn stopped(&self, cause: Error) -> Error {
        let Some(folder) = self.folder.as_ref().filter(|_| !cause.is_bad_input()) else { return cause };
        let command = self.tallies.design.spec.study.into();
        Error::Stopped { cause: Box::new(cause), folder: folder.path.clone(), fits: folder.saved_fits, command }
    }

    pub fn add(&mut self, part: PartialResult) -> Result<()> {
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
    pub fn notes(&self) -> Vec<String> {
        let Some(Folder { contents, lock, path, .. }) = &self.folder else { return Vec::new() };
        let mut notes = provenance(&self.tallies.design, contents);
        let damaged = |number| {
            format!(
                "commit {number:08} is damaged or incomplete: it was moved to damaged/, and its trials are run again"
            )
        };
        notes.extend(contents.damaged.iter().map(damaged));
        let wanted = self.tallies.design.shares(Shard::WHOLE);
        notes.extend((!TrialRange::missing(&contents.done, &wanted).is_empty()).then(|| {
            format!(
                "the folder holds more trials than are asked for. They stay, and `flipfit summary {}` shows them all",
                path.display()
            )
        }));
        notes.extend(
            lock.is_none().then(|| "this file system has no locks, so start no other run in the folder".into()),
        );
        notes
    }
}

/// Format 1 was written by a solver whose results hold only for the plain logistic loss on drawn data.
fn provenance(design: &Design, contents: &Contents) -> Vec<String> {
    let spec = &design.spec;
    let may_be_wrong = spec.is_held_out() || spec.loss != [Loss::Logistic] || spec.estimator != [Estimator::Plain];
    let note = "the folder holds fits by flipfit 0.1.0, some of which were wrong: CHANGELOG.md lists the runs to repeat in a new folder";
    Vec::from_iter((contents.has_format_1 && may_be_wrong).then(|| note.into()))
}

pub struct Results {
    pub design: Arc<Design>,
    /// For a sweep.
    pub rows: Vec<SweepRow>,
    pub pairs: Vec<PairedDifference>,
    /// For a threshold study.
    pub threshold_rows: Vec<ThresholdRow>,
}

impl Results {
    pub fn new(tallies: &SweepResult) -> Self {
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

/// The results of all that a folder holds, finished or not, and what the user should know of them. It changes nothing.
pub fn summarise(path: &Path) -> Result<(Results, Vec<String>)> {
    let manifest = Manifest::read(path)?;
    let design = Arc::new(Design::new(&manifest.spec)?);
    let (mut tallies, wanted) = (SweepResult::new(&design), design.shares(manifest.shard));
    let contents = commits::read(path, &design, Fits::Ignored, |share, tally| tallies.add(share.stage, tally))?;
    let missing = design.work_of(&TrialRange::missing(&wanted, &contents.done)) / design.work_of(&wanted).max(1.0);
    let mut notes = provenance(&design, &contents);
    notes.extend(contents.damaged.iter().map(|number| format!("commit {number:08} is damaged, and is left out")));
    notes.extend(
        (missing > 0.0).then(|| format!("{:.1}% of the run is still to do, and this is the rest", 100.0 * missing)),
    );
    Ok((Results::new(&tallies), notes))
}
