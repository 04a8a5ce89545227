//! `flipfit merge`, `flipfit summary` and `flipfit plot`.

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

#[derive(clap::Args)]
pub struct SummaryArguments {
    /// The --out folder of a sweep or a threshold study
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn summary(SummaryArguments { folder, output }: SummaryArguments) -> Result<bool> {
    let (results, notes) = io::summarise(&folder)?;
    warn(notes);
    super::sweep::show(&output, &results).map(|()| true)
}

pub fn merge(MergeArguments { folders, output, out }: MergeArguments) -> Result<bool> {
    let (results, notes) = io::merge(&folders, &out)?;
    warn(notes);
    super::sweep::show(&output, &results).map(|()| true)
}

pub fn plot(PlotArguments { folder }: PlotArguments) -> Result<bool> {
    let (results, notes) = io::summarise(&folder)?;
    warn(notes);
    for (name, svg) in results.figures() {
        io::write_whole(&folder.join(&name), svg)?;
        print(&format!("{}\n", folder.join(name).display()))?;
    }
    Ok(true)
}
