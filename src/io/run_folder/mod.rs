//! The folder in which a run is saved as it goes. docs/formats.md describes it.

mod commits;
mod folder;
mod kept_fits;
mod manifest;
mod merge;

use std::path::Path;
use std::sync::Arc;

use commits::{Contents, KeptFits};

use crate::Result;
use crate::objective::Estimator;
use crate::study::sweep::SweepResult;
use crate::study::{Design, TrialRange};

pub use folder::RunFolder;
pub use manifest::Manifest;
pub use merge::merge;

/// The version of `spec.json` and of the commits.
const FORMAT: u64 = 2;

/// All that a folder holds, finished or not, and what the user should know of it. Nothing is changed.
pub fn read(path: &Path) -> Result<(SweepResult, Vec<String>)> {
    let manifest = Manifest::read(path)?;
    let design = Arc::new(Design::new(&manifest.spec)?);
    let (mut result, wanted) = (SweepResult::new(&design), design.ranges(manifest.shard));
    let contents = commits::read(path, &design, KeptFits::Ignored, |range, sums| result.add(range, sums))?;
    let missing = design.work_of(&TrialRange::missing(&wanted, &contents.done)) / design.work_of(&wanted).max(1.0);
    let mut notes = provenance(&design, &contents);
    notes.extend(contents.damaged.iter().map(|number| format!("commit {number:08} is damaged, and is left out")));
    notes.extend(
        (missing > 0.0).then(|| format!("{:.1}% of the run is still to do, and this is the rest", 100.0 * missing)),
    );
    Ok((result, notes))
}

/// A warning for a folder with commits of format 1. They were written by a solver whose results hold only for the plain
/// logistic loss on drawn data.
fn provenance(design: &Design, contents: &Contents) -> Vec<String> {
    let may_be_wrong = design.sampling.held_out().is_some()
        || design.grid.estimators != [Estimator::Plain]
        || !design.grid.losses.iter().all(|loss| loss.is_convex() && loss.vanishes());
    let note = "the folder holds fits by flipfit 0.1.0, some of which were wrong: CHANGELOG.md lists the runs to repeat in a new folder";
    Vec::from_iter((contents.has_format_1 && may_be_wrong).then(|| note.into()))
}
