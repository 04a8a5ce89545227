//! A run's folder, open for writing. Stored results are never deleted: what is damaged is moved aside.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::commits::{self, Commit, Contents, KeptFits};
use super::{FORMAT, Manifest, kept_fits, manifest, provenance};
use crate::io::files::TEMPORARY_PREFIX;
use crate::io::{to_json, write_whole};
use crate::study::sweep::{Keep, PartialResult, Sums};
use crate::study::{Design, Shard, TrialRange};
use crate::{Error, Result};

/// Commits are a twentieth of the time so far apart, within these bounds.
const INTERVALS: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(10));
/// Kept fits are committed once they take about this much memory.
const PENDING_BYTES: usize = 16 << 20;
/// ENOLCK on Linux, which a network file system gives when it has no lock service.
const NO_LOCKS: i32 = 37;

/// A folder that this process alone may write.
pub struct RunFolder {
    pub path: PathBuf,
    /// What the folder held when it was opened.
    pub contents: Contents,
    /// `None` on a file system without locks.
    lock: Option<File>,
    /// The number of fits in whole commits.
    pub saved_fits: usize,
    keep: Option<Keep>,
    next_number: u64,
    pending: Vec<(TrialRange, Sums)>,
    pending_fits: Vec<PartialResult>,
    opened: Instant,
    committed: Instant,
}

/// Fails if another process has the folder. Where there are no locks, trials that were run twice are still noticed.
pub fn lock(path: &Path) -> Result<Option<File>> {
    let refuse = |reason: &dyn std::fmt::Display| Error::input("out", path.display(), reason);
    // Windows cannot lock a file that is open only for appending.
    let file = File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(path.join(".lock"))
        .map_err(|error| refuse(&error))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Err(refuse(&"another flipfit is running in it")),
        Err(TryLockError::Error(error))
            if error.kind() == ErrorKind::Unsupported
                || (cfg!(target_os = "linux") && error.raw_os_error() == Some(NO_LOCKS)) =>
        {
            Ok(None)
        }
        Err(TryLockError::Error(error)) => Err(refuse(&format!("it cannot be locked: {error}"))),
    }
}

/// The run that `path` holds, if it is that of `manifest` but for the number of trials. Any other is refused.
fn same_run(path: &Path, manifest: &Manifest) -> Result<Option<Manifest>> {
    let refuse = |reason: String| Err(Error::input("out", path.display(), reason));
    let Some(earlier) = Manifest::find(path)? else {
        let is_ours = |name: &String| {
            ["parts", "fits", "summary.csv", "pairs.csv"].contains(&&name[..]) || name.ends_with(".svg")
        };
        let taken = entries(path).map(|entry| entry.file_name().to_string_lossy().into_owned()).find(is_ours);
        return taken
            .map_or(Ok(None), |name| refuse(format!("its {name} would be overwritten: choose another folder")));
    };
    let mut resized = earlier.clone();
    if earlier.shard == Shard::WHOLE {
        resized.spec.trials = manifest.spec.trials;
    }
    resized
        .difference(manifest)
        .map_or(Ok(Some(earlier)), |difference| refuse(format!("it holds another run: {difference}")))
}

fn fits_in<'a>(design: &Design, ranges: impl IntoIterator<Item = &'a TrialRange>) -> usize {
    ranges.into_iter().map(|range| range.trials.len() * design.shape_of(range.scenario).cells.len()).sum()
}

fn entries(path: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(path).into_iter().flatten().flatten()
}

impl RunFolder {
    /// Takes a new folder, or one that holds the same run, and shows `take` its finished trials.
    /// A folder that is refused, or cannot be read, is left as it is.
    pub fn claim(
        path: &Path,
        design: &Design,
        manifest: Manifest,
        take: impl FnMut(&TrialRange, &Sums),
    ) -> Result<Self> {
        let refuse = |reason: &dyn std::fmt::Display| Error::input("out", path.display(), reason);
        same_run(path, &manifest)?;
        fs::create_dir_all(path).map_err(|error| refuse(&error))?;
        let lock = lock(path)?;
        let (earlier, contents) = (same_run(path, &manifest)?, commits::read(path, design, KeptFits::Checked, take)?);
        let mut wanted = earlier.clone().map_or_else(|| manifest.clone(), Manifest::upgraded);
        (wanted.spec.trials, wanted.inputs) =
            (manifest.spec.trials, if manifest.inputs.is_null() { wanted.inputs } else { manifest.inputs });
        wanted.chosen_device = manifest.chosen_device;
        if earlier.as_ref() != Some(&wanted) {
            write_whole(&path.join(manifest::NAME), to_json(&wanted)).map_err(|error| refuse(&error))?;
        }
        let mut folders = ["parts"].into_iter().chain(wanted.keep.map(|_| "fits"));
        folders.try_for_each(|name| fs::create_dir_all(path.join(name))).map_err(|error| refuse(&error))?;
        let (now, next_number) = (Instant::now(), contents.sound.last().map_or(0, |last| last + 1));
        let (saved_fits, (pending, pending_fits)) = (fits_in(design, &contents.done), Default::default());
        let folder = Self {
            path: path.into(),
            contents,
            lock,
            saved_fits,
            keep: wanted.keep,
            next_number,
            pending,
            pending_fits,
            opened: now,
            committed: now,
        };
        folder.tidy().map(|()| folder)
    }

    /// Adds `device` to the record, unless it is the one that ran last.
    pub fn record_device(&self, device: &str) -> Result<()> {
        let changed = Manifest::read(&self.path)?.followed_by(device);
        changed.map_or(Ok(()), |manifest| write_whole(&self.path.join(manifest::NAME), to_json(&manifest)))
    }

    /// What the user should know of the folder's state.
    pub fn notes(&self, design: &Design) -> Vec<String> {
        let mut notes = provenance(design, &self.contents);
        let damaged = |number| {
            format!(
                "commit {number:08} is damaged or incomplete: it was moved to damaged/, and its trials are run again"
            )
        };
        notes.extend(self.contents.damaged.iter().map(damaged));
        if !TrialRange::missing(&self.contents.done, &design.ranges(Shard::WHOLE)).is_empty() {
            let path = self.path.display();
            notes.push(format!("the folder holds more trials than are asked for. They stay, and `flipfit summary {path}` shows them all"));
        }
        notes.extend(
            self.lock.is_none().then(|| "this file system has no locks, so start no other run in the folder".into()),
        );
        notes
    }

    /// Moves damaged commits to `damaged/`, and removes the files that a crash left half written.
    fn tidy(&self) -> Result<()> {
        let aside = self.path.join("damaged");
        for path in self
            .contents
            .damaged
            .iter()
            .flat_map(|&number| commits::paths(&self.path, number))
            .filter(|path| path.exists())
        {
            let name = path.file_name().unwrap_or_default().display();
            let free = (1..)
                .map(|copy| aside.join(format!("{copy}-{name}")))
                .find(|place| !place.exists())
                .expect("there is no last name");
            fs::create_dir_all(&aside)
                .and_then(|()| fs::rename(&path, &free))
                .map_err(|source| Error::Write { path: free, source })?;
        }
        let all = ["", "parts", "fits"].into_iter().flat_map(|name| entries(&self.path.join(name)));
        let mut temporary = all
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(TEMPORARY_PREFIX))
            .map(|entry| entry.path());
        temporary.try_for_each(|path| fs::remove_file(&path).map_err(|source| Error::Write { path, source }))
    }

    /// Trials that the folder holds already, within a longer commit, are not stored again.
    pub fn add(&mut self, design: &Design, mut part: PartialResult) -> Result<()> {
        if part.range.is_within(&self.contents.done) {
            return Ok(());
        }
        let sums = std::mem::take(&mut part.sums);
        match self.pending.last_mut() {
            Some((range, held))
                if (range.scenario, range.trials.end) == (part.range.scenario, part.range.trials.start) =>
            {
                range.trials.end = part.range.trials.end;
                held.merge(&sums);
            }
            _ => self.pending.push((part.range.clone(), sums)),
        }
        self.pending_fits.extend(self.keep.map(|_| part));
        let bytes = |part: &PartialResult| {
            part.fits.len()
                * (200
                    + part
                        .fits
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
        let mut commit = Commit { format: FORMAT, sums: std::mem::take(&mut self.pending), fits_checksum: None };
        let parts = std::mem::take(&mut self.pending_fits);
        if commit.sums.is_empty() {
            return Ok(());
        }
        let [path, fits_path] = commits::paths(&self.path, self.next_number);
        if let Some(keep) = self.keep {
            let bytes = kept_fits::to_parquet(design, &parts, keep);
            commit.fits_checksum = Some(crc32fast::hash(&bytes));
            write_whole(&fits_path, bytes)?;
        }
        write_whole(&path, commit.to_text()).inspect_err(|_| drop(fs::remove_file(fits_path)))?;
        self.saved_fits += fits_in(design, commit.sums.iter().map(|(range, _)| range));
        (self.next_number, self.committed) = (self.next_number + 1, Instant::now());
        Ok(())
    }
}
