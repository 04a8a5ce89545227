//! A sweep or a threshold study from start to finish: what is done and what is missing, saved as it goes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

use super::Results;
use super::inputs::Inputs;
use super::sweep::Loaded;
use crate::error::require;
use crate::io::run_folder::{Manifest, RunFolder};
use crate::options::options;
use crate::runtime::{BackendChoice, Hardware, Notes};
use crate::study::sweep::{Keep, PartialResult, Sums, SweepResult};
use crate::study::{Design, Scenario, Shard, Sweep, TrialRange};
use crate::{Error, Result, io};

options! {
    /// Where a study runs, and what is saved of it.
    pub struct RunOptions {
        including {
            hardware: Hardware;
        }
        "Output" {
            /// Save the run here as it goes, with its summary and plots. A folder that holds a run is resumed, and
            /// supplies the options that are not given
            out: Option<PathBuf>, "DIR";
            /// Also save each fit, with or without its weights, as Parquet under DIR/fits
            keep: Option<Keep>;
            /// Run only part I, from 0, of K. `flipfit merge` joins the parts
            shard: Option<Shard>, "I/K";
            /// With --trials 1 and one shape: write the trial's training rows, with their clean and flipped labels, as
            /// CSV
            export: Option<PathBuf>, "FILE";
            /// Time each GPU kernel, and say how much of the time the device was busy
            profile: bool;
        }
    }
}

impl RunOptions {
    /// The run that the folder holds.
    pub(super) fn earlier(&self) -> Result<Option<Manifest>> {
        self.out.as_deref().map_or(Ok(None), Manifest::find)
    }
}

/// A study that has been checked and has its data, but has touched neither a device nor its folder.
pub struct Job {
    pub(super) loaded: Loaded,
    pub(super) options: RunOptions,
    /// The folder's backend, unless one was given.
    pub(super) recorded: Option<BackendChoice>,
}

impl Job {
    pub(super) fn new(loaded: Loaded, mut options: RunOptions, earlier: Option<Manifest>) -> Self {
        if let Some(Manifest { keep, shard, backend, chosen_device, .. }) = earlier {
            (options.keep, options.shard) = (options.keep.or(keep), options.shard.or(Some(shard)));
            if backend == BackendChoice::Gpu && [BackendChoice::Auto, backend].contains(&options.hardware.backend) {
                options.hardware.device = options.hardware.device.or(chosen_device);
            }
            if options.hardware.backend == BackendChoice::Auto {
                // A run on a GPU stays under `auto`, so that it has the CPU to go on with.
                if backend != BackendChoice::Gpu {
                    options.hardware.backend = backend;
                }
                return Self { loaded, options, recorded: Some(backend) };
            }
        }
        Self { loaded, options, recorded: None }
    }

    /// Opens the backend and the folder.
    pub fn start(self) -> Result<Run> {
        let Self { loaded: Loaded { design, data, remembered, mut notes, .. }, options, recorded } = self;
        let mut hardware = options.hardware.clone();
        if recorded == Some(BackendChoice::Gpu) {
            // With a device named, `auto` takes it for any job.
            hardware.device.get_or_insert_with(|| "0".into());
        }
        let sweep = Sweep::open(design, data, &hardware)?;
        if options.profile {
            let gpus = sweep.engine.gpus();
            require(!gpus.is_empty(), "profile", "true", "it times a GPU's kernels: give --backend gpu")?;
            gpus.iter().try_for_each(|gpu| gpu.start_profile())?;
        }
        notes.extend(options.export.as_deref().map(|path| export(&sweep, path)).transpose()?.into_iter().flatten());
        let backend = (recorded.unwrap_or(sweep.engine.backend()), sweep.engine.describe());
        let run = Run::open(&sweep.design, backend, &options, remembered, notes)?;
        Ok(Run { sweep: Some(sweep), ..run })
    }
}

/// Writes the one trial's training rows. Returns what the user should know of the file.
fn export(Sweep { design, data, engine }: &Sweep, path: &Path) -> Result<Vec<String>> {
    let is_one_trial = design.trials.len() == 1 && design.shapes.len() == 1;
    require(is_one_trial, "export", path.display(), "it needs --trials 1, and one --n and --d")?;
    let (trial, data) = (design.trials.start, data.as_deref());
    let export = Scenario::new(design, data, trial % design.splits(), &engine.interrupt)
        .export(data, trial / design.splits())?;
    let text = io::columns_to_csv(&export.names, &export.columns);
    io::check_writable("export", path, || fs::read(path).is_ok_and(|held| held == text.as_bytes()))?;
    io::write_whole(path, text).map(|()| export.notes)
}

/// A study under way.
pub struct Run {
    /// What the user should know before it goes on.
    pub notes: Vec<String>,
    /// `None` if other processes do the fitting.
    pub(crate) sweep: Option<Sweep>,
    /// Over the trials so far, those that the folder held included.
    pub(crate) result: SweepResult,
    /// The trials that were still to do when the run was opened.
    pub(super) missing: Vec<TrialRange>,
    pub(super) missing_work: f64,
    /// Where the notes of other processes' hardware go.
    pub(super) hardware_notes: Notes,
    keep: Option<Keep>,
    folder: Option<RunFolder>,
}

impl Run {
    /// Picks up what the folder holds already. The backend comes with a description, for the record.
    pub(super) fn open(
        design: &Arc<Design>,
        (backend, device): (BackendChoice, String),
        options: &RunOptions,
        inputs: Option<Inputs>,
        mut notes: Vec<String>,
    ) -> Result<Self> {
        let RunOptions { ref out, keep, shard, .. } = *options;
        keep.map_or(Ok(()), |keep| require(out.is_some(), "keep", keep, "it needs --out"))?;
        require(
            keep != Some(Keep::Weights) || !design.fitting.model.is_kernel(),
            "keep",
            "weights",
            "a kernel scorer has none",
        )?;
        let mut manifest =
            Manifest::new(design.spec(), backend, device, shard.unwrap_or(Shard::WHOLE), keep, json!(inputs));
        manifest.chosen_device.clone_from(&options.hardware.device);
        let (mut result, wanted, mut counted) = (SweepResult::new(design), design.ranges(manifest.shard), Vec::new());
        result.interrupt = options.hardware.interrupt.clone();
        // Sums cannot be taken apart, so a commit counts only if all its trials are asked for.
        let count = |range: &TrialRange, sums: &Sums| {
            if range.is_within(&wanted) {
                result.add(range, sums);
                counted.push(range.clone());
            }
        };
        let folder = out.as_ref().map(|path| RunFolder::claim(path, design, manifest, count)).transpose()?;
        notes.extend(folder.iter().flat_map(|folder| folder.notes(design)));
        counted.sort_by_key(TrialRange::order);
        // Trials that are stored and trials that are not go into separate ranges, since only the latter are saved.
        let unstored = TrialRange::missing(&wanted, folder.as_ref().map_or(&[], |folder| &folder.contents.done));
        let mut missing = [TrialRange::missing(&TrialRange::missing(&wanted, &counted), &unstored), unstored].concat();
        missing.sort_by_key(TrialRange::order);
        Ok(Self {
            notes,
            sweep: None,
            result,
            missing_work: design.work_of(&missing),
            missing,
            hardware_notes: options.hardware.notes.clone(),
            keep,
            folder,
        })
    }

    /// Runs the missing trials here. Whatever ends that early, the finished ones are saved first.
    pub fn complete(&mut self, progress: &mut dyn FnMut(f64)) -> Result<()> {
        let Self { sweep: Some(sweep), result, missing, keep, folder, .. } = self else { return Ok(()) };
        let outcome =
            sweep.run_ranges(&std::mem::take(missing), *keep, progress, &mut |part| add(result, folder, part));
        let recorded = folder.as_ref().map_or(Ok(()), |folder| folder.record_device(&sweep.engine.describe()));
        self.save().and(outcome).and(recorded).map_err(|cause| self.stopped(cause))
    }

    pub(super) fn add(&mut self, part: PartialResult) -> Result<()> {
        add(&mut self.result, &mut self.folder, part)
    }

    /// Commits the finished trials to the folder.
    pub fn save(&mut self) -> Result<()> {
        self.folder.as_mut().map_or(Ok(()), |folder| folder.commit(&self.result.design))
    }

    /// The rows of the trials so far.
    pub fn results(&self) -> Result<Results> {
        let results = Results::new(&self.result);
        self.result.interrupt.check().map(|()| results).map_err(|cause| self.stopped(cause))
    }

    /// Writes the summary and the plots to the folder.
    pub fn write(&self, results: &Results) -> Result<()> {
        self.folder.as_ref().map_or(Ok(()), |folder| results.write(&folder.path))
    }

    /// Adds to an error what is saved, and how to go on.
    fn stopped(&self, cause: Error) -> Error {
        let Some(folder) = self.folder.as_ref().filter(|_| !cause.is_bad_input()) else { return cause };
        let command = self.result.design.study.into();
        Error::Stopped { cause: Box::new(cause), folder: folder.path.clone(), fits: folder.saved_fits, command }
    }
}

fn add(result: &mut SweepResult, folder: &mut Option<RunFolder>, part: PartialResult) -> Result<()> {
    result.add(&part.range, &part.sums);
    folder.as_mut().map_or(Ok(()), |folder| folder.add(&result.design, part))
}
