//! A run's folder: its spec, and the commits that hold its finished trials.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::fits;
use crate::io::files::TEMPORARY_PREFIX;
use crate::io::{to_json, write_whole};
use crate::study::sweep::{Keep, Part, Tallies, Tally};
use crate::study::{Design, Shard, Share};
use crate::{BackendChoice, Error, Result, Spec};

const FORMAT: u64 = 1;
/// Commits are a twentieth of the time so far apart, within these bounds.
const INTERVALS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(10));
/// Kept fits are committed once they take about this much memory.
const PENDING_BYTES: usize = 16 << 20;

/// `spec.json`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    flipfit_run: u64,
    pub backend: BackendChoice,
    pub shard: Shard,
    pub keep: Option<Keep>,
    pub spec: Spec,
    /// These two are only for the record.
    version: String,
    device: String,
}

impl Manifest {
    pub fn new(spec: &Spec, backend: BackendChoice, device: String, shard: Shard, keep: Option<Keep>) -> Self {
        let spec = spec.clone();
        Self { flipfit_run: FORMAT, backend, shard, keep, spec, version: env!("CARGO_PKG_VERSION").into(), device }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("spec.json");
        let read = || -> std::result::Result<Self, Box<dyn std::error::Error>> {
            let value: serde_json::Value = serde_json::from_slice(&fs::read(&path)?)?;
            match value["flipfit_run"].as_u64().ok_or("it is not the spec of a flipfit run")? {
                FORMAT => Ok(serde_json::from_value(value)?),
                other => Err(format!("it has format {other}, which needs a newer flipfit").into()),
            }
        };
        read().map_err(|reason| Error::file(path.display(), reason))
    }

    /// The first setting in which they differ, with both values.
    pub fn difference(&self, other: &Self) -> Option<String> {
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

/// One file in `parts/`, after a line with the checksum of the rest.
#[derive(Default, Serialize, Deserialize)]
pub struct Commit {
    tallies: Vec<(Share, Tally)>,
    /// Of the file of the same number in `fits/`, if there is one.
    fits_checksum: Option<u32>,
}

pub fn commit_paths(folder: &Path, number: u64) -> [PathBuf; 2] {
    [folder.join(format!("parts/{number:08}.json")), folder.join(format!("fits/{number:08}.parquet"))]
}

#[derive(Default)]
pub struct Contents {
    /// Sorted.
    pub done: Vec<Share>,
    /// The numbers of the commits that are whole.
    pub sound: Vec<u64>,
    damaged: Vec<u64>,
}

fn numbered_files(folder: &Path) -> Vec<u64> {
    let mut numbers: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.path().file_stem()?.to_str()?.parse().ok())
        .collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

/// Adds each sound commit to `tallies`.
pub fn read_commits(folder: &Path, tallies: &mut Tallies) -> Result<Contents> {
    let (mut contents, design) = (Contents::default(), tallies.design.clone());
    for number in numbered_files(&folder.join("parts")) {
        let [path, fits] = commit_paths(folder, number);
        let bytes = fs::read(&path).map_err(|error| Error::file(path.display(), error))?;
        let body = bytes
            .split_at_checked(9)
            .filter(|(checksum, body)| *checksum == format!("{:08x}\n", crc32fast::hash(body)).as_bytes());
        let commit = body.and_then(|(_, body)| serde_json::from_slice::<Commit>(body).ok());
        let Some(commit) =
            commit.filter(|commit| commit.fits_checksum == fs::read(fits).ok().as_deref().map(crc32fast::hash))
        else {
            contents.damaged.push(number);
            continue;
        };
        for (share, tally) in commit.tallies {
            if share.stage >= design.stages() || !tally.covers(design.shape_of(share.stage), share.trials.len()) {
                return Err(Error::file(path.display(), "it does not belong to the run in spec.json"));
            }
            tallies.add(share.stage, &tally);
            contents.done.push(share);
        }
        contents.sound.push(number);
    }
    contents.done.sort_by_key(|share| (share.stage, share.trials.start));
    let overlap = contents
        .done
        .windows(2)
        .any(|pair| pair[0].stage == pair[1].stage && pair[0].trials.end > pair[1].trials.start);
    if overlap || !Share::missing(&contents.done, &design.shares(Shard::WHOLE)).is_empty() {
        return Err(Error::file(
            folder.display(),
            "its parts/ holds some trials twice, or trials that its spec.json does not ask for",
        ));
    }
    Ok(contents)
}

/// A folder that this process alone may write.
pub struct Folder {
    pub path: PathBuf,
    pub damaged: Vec<String>,
    _lock: File,
    keep: Option<Keep>,
    next_number: u64,
    pending: Commit,
    pending_fits: Vec<Part>,
    opened: Instant,
    committed: Instant,
}

/// Fails if another process has the folder.
pub fn lock(path: &Path) -> Result<File> {
    let file = File::options()
        .create(true)
        .append(true)
        .open(path.join(".lock"))
        .map_err(|error| Error::input("out", path.display(), error))?;
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => {
            Err(Error::input("out", path.display(), "another flipfit is running in it"))
        }
        // Some cluster file systems have no locks. Trials that were run twice are then still noticed.
        _ => Ok(file),
    }
}

impl Folder {
    /// Takes a new folder, or one that holds the same run with at most as many trials. Any other is left untouched.
    pub fn claim(path: &Path, manifest: Manifest) -> Result<Self> {
        let refuse = |reason: String| Error::input("out", path.display(), reason);
        let check = || {
            if !path.join("spec.json").exists() {
                let mut names = fs::read_dir(path)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.file_name().to_string_lossy().into_owned());
                let ours = |name: &String| {
                    ["parts", "fits", "summary.csv", "pairs.csv"].contains(&&name[..]) || name.ends_with(".svg")
                };
                return names.find(ours).map_or(Ok(None), |name| {
                    Err(refuse(format!("its {name} would be overwritten: choose another folder")))
                });
            }
            let earlier = Manifest::read(path)?;
            let mut extended = earlier.clone();
            if earlier.shard == Shard::WHOLE {
                extended.spec.trials = earlier.spec.trials.max(manifest.spec.trials);
            }
            extended
                .difference(&manifest)
                .map_or(Ok(Some(earlier)), |difference| Err(refuse(format!("it holds another run: {difference}"))))
        };
        check()?;
        fs::create_dir_all(path).map_err(|error| refuse(error.to_string()))?;
        let _lock = lock(path)?;
        if check()?.is_none_or(|earlier| earlier.spec.trials < manifest.spec.trials) {
            write_whole(&path.join("spec.json"), to_json(&manifest)).map_err(|error| refuse(error.to_string()))?;
            // The summary of fewer trials would pass for this run's.
            ["summary.csv", "pairs.csv"].iter().for_each(|name| drop(fs::remove_file(path.join(name))));
        }
        let mut folders = ["parts"].into_iter().chain(manifest.keep.map(|_| "fits"));
        folders.try_for_each(|name| fs::create_dir_all(path.join(name))).map_err(|error| refuse(error.to_string()))?;
        let (now, (damaged, pending, pending_fits)) = (Instant::now(), Default::default());
        Ok(Self {
            path: path.into(),
            damaged,
            _lock,
            keep: manifest.keep,
            next_number: 0,
            pending,
            pending_fits,
            opened: now,
            committed: now,
        })
    }

    /// Adds the finished trials to `tallies` and returns them. Clears away what a crash left half done.
    pub fn recover(&mut self, tallies: &mut Tallies) -> Result<Vec<Share>> {
        let Contents { done, sound, damaged } = read_commits(&self.path, tallies)?;
        let orphans =
            numbered_files(&self.path.join("fits")).into_iter().filter(|number| sound.binary_search(number).is_err());
        let entries = ["", "parts", "fits"]
            .into_iter()
            .flat_map(|name| fs::read_dir(self.path.join(name)).into_iter().flatten().flatten());
        let temporary = entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX))
            .map(|entry| entry.path());
        for path in damaged
            .iter()
            .copied()
            .chain(orphans)
            .flat_map(|number| commit_paths(&self.path, number))
            .chain(temporary)
            .filter(|path| path.exists())
        {
            fs::remove_file(&path).map_err(|source| Error::Write { path, source })?;
        }
        self.damaged = damaged.iter().map(|number| format!("{number:08}")).collect();
        self.next_number = sound.last().map_or(0, |last| last + 1);
        Ok(done)
    }

    pub fn add(&mut self, design: &Design, mut part: Part) -> Result<()> {
        let tally = std::mem::take(&mut part.tally);
        match self.pending.tallies.last_mut() {
            Some((share, held)) if (share.stage, share.trials.end) == (part.share.stage, part.share.trials.start) => {
                share.trials.end = part.share.trials.end;
                held.merge(&tally);
            }
            _ => self.pending.tallies.push((part.share.clone(), tally)),
        }
        self.pending_fits.extend(self.keep.map(|_| part));
        let bytes = |part: &Part| {
            part.records.len()
                * (200
                    + part
                        .records
                        .first()
                        .and_then(|record| record.weights.as_ref())
                        .map_or(0, |weights| 8 * weights.len()))
        };
        let due = self.committed.elapsed() >= (self.opened.elapsed() / 20).clamp(INTERVALS.0, INTERVALS.1);
        if due || self.pending_fits.iter().map(bytes).sum::<usize>() >= PENDING_BYTES {
            self.commit(design)
        } else {
            Ok(())
        }
    }

    /// The file in `parts/` is written last, and only its arrival makes the trials count.
    pub fn commit(&mut self, design: &Design) -> Result<()> {
        let (mut commit, parts) = (std::mem::take(&mut self.pending), std::mem::take(&mut self.pending_fits));
        if commit.tallies.is_empty() {
            return Ok(());
        }
        let [path, fits_path] = commit_paths(&self.path, self.next_number);
        if let Some(keep) = self.keep {
            let bytes = fits::to_parquet(design, &parts, keep);
            commit.fits_checksum = Some(crc32fast::hash(&bytes));
            write_whole(&fits_path, bytes)?;
        }
        let body = serde_json::to_string(&commit).expect("keys are strings");
        write_whole(&path, format!("{:08x}\n{body}", crc32fast::hash(body.as_bytes())))
            .inspect_err(|_| drop(fs::remove_file(fits_path)))?;
        (self.next_number, self.committed) = (self.next_number + 1, Instant::now());
        Ok(())
    }
}
