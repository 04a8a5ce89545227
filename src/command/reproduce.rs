//! `reproduce`.

use std::path::{Path, PathBuf};

use strum::VariantArray;

use super::inputs::read_rows;
use super::{Figures, Value};
use crate::data::Dataset;
use crate::error::require;
use crate::io::data::Selection;
use crate::options::{OptionValue, options};
use crate::runtime::Hardware;
use crate::study::reproduce::{Claim, DATA_SETS, PaperResult, Protocol, RULES, Reproduction};
use crate::{Error, Result, io};

/// Marks a folder as one that may be written again, if it starts with the first line of the rules.
const MARKER: &str = "rules.txt";

options! {
    pub struct ReproduceRequest {
        including {
            hardware: Hardware;
        }
        "Options" {
            /// A folder with any of the public data sets: see docs/papers.md
            data_dir: Option<PathBuf>, "DIR";
            /// Trials in each cell [default: the papers', 100 and 125]
            trials: Option<usize>;
            /// Fixes the data on every backend [default: 0]
            seed: u64;
        }
        "Output" {
            /// Write tables (CSV, Markdown and LaTeX) and plots to this folder
            out: Option<PathBuf>, "DIR";
        }
    }
}

pub struct Reproduced {
    pub claims: Vec<Claim>,
    pub holds: bool,
    pub figures: Figures,
    pub notes: Vec<String>,
}

impl ReproduceRequest {
    /// `name` is that of one `PaperResult`, or `all`.
    pub fn run(&self, name: &str, progress: &mut dyn FnMut(f64)) -> Result<Reproduced> {
        let can_run = |result: &PaperResult| *result != PaperResult::Uci || self.data_dir.is_some();
        let names = match name {
            "all" => PaperResult::VARIANTS.iter().copied().filter(can_run).collect(),
            _ => vec![
                PaperResult::read(&Value::Text(name.into()))
                    .map_err(|reason| Error::input("name", name, reason + ", or all"))?,
            ],
        };
        let mut all = Reproduced { claims: Vec::new(), holds: true, figures: Vec::new(), notes: Vec::new() };
        let data = if names.contains(&PaperResult::Uci) {
            data_sets(self.data_dir.as_deref(), &mut all.notes)?
        } else {
            Vec::new()
        };
        self.out.as_deref().map_or(Ok(()), claim_folder)?;

        let protocol = Protocol { hardware: &self.hardware, trials: self.trials, seed: self.seed, data: &data };
        for name in names {
            let found = protocol.run(name, progress)?;
            let figures = figures(name, &found);
            if let Some(folder) = &self.out {
                let claims = [
                    ("csv", io::to_csv(&found.claims)),
                    ("md", io::to_markdown(&found.claims)),
                    ("tex", io::to_latex(&found.claims)),
                ];
                let tables = claims.map(|(ending, text)| (format!("{name}.{ending}"), text));
                let sweeps = found.sweeps.iter().map(|(item, rows)| (format!("{item}-summary.csv"), io::to_csv(rows)));
                tables
                    .into_iter()
                    .chain(sweeps)
                    .chain(figures.clone())
                    .try_for_each(|(name, text)| io::write_whole(&folder.join(name), text))?;
            }
            all.holds &= found.holds();
            all.claims.extend(found.claims);
            all.figures.extend(figures);
        }
        Ok(all)
    }
}

fn figures(name: PaperResult, found: &Reproduction) -> Figures {
    let of_sweeps = found.sweeps.iter().flat_map(|(item, rows)| {
        io::plot::sweep(rows).into_iter().map(move |(name, svg)| (format!("{item}-{name}"), svg))
    });
    of_sweeps.chain(io::plot::heat_maps(&name.to_string(), &found.landscapes)).collect()
}

fn claim_folder(path: &Path) -> Result<()> {
    let refuse = |reason: &dyn std::fmt::Display| Error::input("out", path.display(), reason);
    std::fs::create_dir_all(path).map_err(|error| refuse(&error))?;
    let is_empty = std::fs::read_dir(path).map_err(|error| refuse(&error))?.next().is_none();
    require(
        is_empty
            || std::fs::read_to_string(path.join(MARKER)).is_ok_and(|text| text.lines().next() == RULES.lines().next()),
        "out",
        path.display(),
        "it holds other files: choose a new or empty folder",
    )?;
    io::write_whole(&path.join(MARKER), format!("{RULES}\n")).map_err(|error| refuse(&error))
}

fn data_sets(folder: Option<&Path>, notes: &mut Vec<String>) -> Result<Vec<(&'static str, Dataset)>> {
    let folder =
        folder.ok_or_else(|| Error::input("data-dir", "", "uci needs a folder of data sets: see docs/papers.md"))?;
    let files = DATA_SETS.map(|(name, _)| (name, folder.join(format!("{name}.csv"))));
    let (found, absent): (Vec<_>, Vec<_>) = files.into_iter().partition(|(_, path)| path.exists());
    let absent = absent.iter().map(|(name, _)| format!("{name}.csv")).collect::<Vec<_>>().join(", ");
    require(!found.is_empty(), "data-dir", folder.display(), format!("it holds none of {absent}"))?;
    notes.extend((!absent.is_empty()).then(|| format!("not found, and so left out: {absent}")));
    found
        .into_iter()
        .map(|(name, path)| Ok((name, read_rows(&path, &Selection::default(), true, &mut Vec::new())?.0)))
        .collect()
}
