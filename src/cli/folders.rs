//! `flipfit merge` and `flipfit plot`.

use std::path::PathBuf;

use super::output::{OutputOptions, print, warn};
use crate::{Result, io};

#[derive(clap::Args)]
pub struct MergeArguments {
    /// The --out folders of all the shards
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
    /// A new folder for the whole run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(clap::Args)]
pub struct PlotArguments {
    /// The --out folder of a sweep or a threshold study
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn merge(MergeArguments { folders, output, out }: MergeArguments) -> Result<bool> {
    super::sweep::show(&output, &io::merge(&folders, &out)?).map(|()| true)
}

pub fn plot(PlotArguments { folder }: PlotArguments) -> Result<bool> {
    let (results, missing) = io::redraw(&folder)?;
    warn(
        (missing > 0.0)
            .then(|| format!("{:.1}% of the run is still to do, and the plots show the rest", 100.0 * missing)),
    );
    print(&results.figures().iter().map(|(name, _)| format!("{}\n", folder.join(name).display())).collect::<String>())
        .map(|()| true)
}
