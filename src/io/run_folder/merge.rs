//! Joins the folders of a run's shards into one folder of the whole run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::commits::{self, KeptFits};
use super::{Manifest, folder, manifest, provenance};
use crate::error::require;
use crate::io::{to_json, write_whole};
use crate::study::sweep::SweepResult;
use crate::study::{Design, Shard, TrialRange};
use crate::{Error, Result};

/// `out` appears only once it is complete, and the shards' folders are left as they are.
/// `summarise` adds its files to the new folder. What it returns comes back with what the user should know.
pub fn merge<T>(
    folders: &[PathBuf],
    out: &Path,
    summarise: impl FnOnce(&SweepResult, &Path) -> Result<T>,
) -> Result<(T, Vec<String>)> {
    require(
        !out.exists() || fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none()),
        "out",
        out.display(),
        "it must be a new or empty folder",
    )?;
    let (whole, shards) = check_shards(folders)?;
    let design = Arc::new(Design::new(&whole.spec)?);
    let (mut result, mut files, mut locks) = (SweepResult::new(&design), Vec::new(), Vec::new());
    let mut notes = Vec::new();
    for (&index, &path) in &shards {
        // A read-only copy of a shard cannot be locked, and nobody is writing it either.
        locks.extend(folder::lock(path));
        let (contents, wanted) = (
            commits::read(path, &design, KeptFits::Checked, |range, sums| result.add(range, sums))?,
            design.ranges(Shard { index, count: shards.len() }),
        );
        if !TrialRange::missing(&contents.done, &wanted).is_empty() {
            return Err(Error::file(path.display(), "it holds trials of another shard"));
        }
        if !TrialRange::missing(&wanted, &contents.done).is_empty() {
            return Err(Error::file(
                path.display(),
                format!("shard {index} is not finished, or a file of it is damaged: run its command again"),
            ));
        }
        notes.extend(provenance(&design, &contents));
        files.extend(contents.sound.iter().map(|&number| commits::paths(path, number)));
    }

    let parent = std::path::absolute(out).map(|path| path.with_file_name(""));
    let unwritable = |error: std::io::Error| Error::input("out", out.display(), error);
    let parent = parent.and_then(|parent| fs::create_dir_all(&parent).map(|()| parent)).map_err(unwritable)?;
    let scratch = tempfile::tempdir_in(parent).map_err(unwritable)?;
    let partial = scratch.path().join("run");
    let copy = || {
        ["parts"]
            .into_iter()
            .chain(whole.keep.map(|_| "fits"))
            .try_for_each(|name| fs::create_dir_all(partial.join(name)))?;
        let pairs = (0..).zip(&files).flat_map(|(number, from)| from.iter().zip(commits::paths(&partial, number)));
        pairs.filter(|(from, _)| from.exists()).try_for_each(|(from, to)| fs::copy(from, to).map(drop))
    };
    copy().map_err(|source| Error::Write { path: out.into(), source })?;
    let mut whole = whole.upgraded();
    // The card of one shard means nothing for the whole.
    whole.chosen_device = None;
    write_whole(&partial.join(manifest::NAME), to_json(&whole))?;
    let results = summarise(&result, &partial)?;
    fs::rename(partial, out).map_err(|source| Error::Write { path: out.into(), source })?;
    notes.dedup();
    Ok((results, notes))
}

/// The manifest of the whole run, and each shard's folder.
fn check_shards(folders: &[PathBuf]) -> Result<(Manifest, BTreeMap<usize, &PathBuf>)> {
    let (mut whole, mut shards) = (
        Manifest::read(folders.first().ok_or_else(|| Error::input("folders", "", "there are none"))?)?,
        BTreeMap::new(),
    );
    for path in folders {
        let manifest = Manifest::read(path)?;
        whole.shard.index = manifest.shard.index;
        if let Some(difference) = manifest.difference(&whole) {
            return Err(Error::file(
                path.display(),
                format!("it is not of the same run as {}: {difference}", folders[0].display()),
            ));
        }
        if let Some(other) = shards.insert(manifest.shard.index, path) {
            return Err(Error::file(
                path.display(),
                format!("it overlaps {}: both are shard {}", other.display(), manifest.shard),
            ));
        }
    }
    let count = std::mem::replace(&mut whole.shard, Shard::WHOLE).count;
    let missing: Vec<_> =
        (0..count).filter(|index| !shards.contains_key(index)).map(|index| index.to_string()).collect();
    if missing.is_empty() {
        Ok((whole, shards))
    } else {
        Err(Error::file(
            folders[0].display(),
            format!("of its run's {count} shards these are missing: {}", missing.join(", ")),
        ))
    }
}
