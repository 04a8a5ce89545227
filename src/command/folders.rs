//! `summary`, `merge` and `plot`, which work on run folders. Each also returns what the user should know.

use std::path::{Path, PathBuf};

use super::Results;
use crate::Result;
use crate::io::{self, run_folder};

/// The results of all that `folder` holds, finished or not.
pub fn summary(folder: &Path) -> Result<(Results, Vec<String>)> {
    run_folder::read(folder).map(|(result, notes)| (Results::new(&result), notes))
}

/// Joins the `folders` of a run's shards into `out`.
pub fn merge(folders: &[PathBuf], out: &Path) -> Result<(Results, Vec<String>)> {
    run_folder::merge(folders, out, |result, folder| {
        let results = Results::new(result);
        results.write(folder).map(|()| results)
    })
}

/// Draws the plots of `folder` again, and returns their paths.
pub fn plot(folder: &Path) -> Result<(Vec<PathBuf>, Vec<String>)> {
    let (results, notes) = summary(folder)?;
    let write = |(name, svg)| io::write_whole(&folder.join(&name), svg).map(|()| folder.join(name));
    Ok((results.figures().into_iter().map(write).collect::<Result<_>>()?, notes))
}
