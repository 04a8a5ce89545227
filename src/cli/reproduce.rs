//! `flipfit reproduce`.

use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;
use strum::VariantArray;

use super::options::HardwareOptions;
use super::output::{self, OutputOptions, optional, warn};
use crate::data::Dataset;
use crate::error::require;
use crate::io::data::{Frame, Selection};
use crate::io::{self, plot};
use crate::options::axis;
use crate::runtime::BackendChoice;
use crate::study::reproduce::{Claim, DATA_SETS, Name, RULES, Reproduction, Request};
use crate::{Error, Result};

/// Marks a folder as one that may be written again, if it starts with the first line of the rules.
const MARKER: &str = "rules.txt";

#[derive(clap::Args)]
pub struct Arguments {
    /// `all` runs everything, and `uci` with it if there is a --data-dir
    #[arg(value_parser = PossibleValuesParser::new(Name::VARIANTS.iter().map(Name::to_string).chain(["all".into()])))]
    name: Option<String>,
    /// A folder with any of the public data sets: see docs/papers.md
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// [default: the papers', 100 and 125]
    #[arg(long, value_parser = axis::count)]
    trials: Option<usize>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pub hardware: HardwareOptions,
    #[command(flatten)]
    output: OutputOptions,
    /// Write tables (CSV, Markdown and LaTeX) and plots to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub struct Reproduced {
    pub claims: Vec<Claim>,
    pub holds: bool,
    /// File names and their SVG.
    pub figures: Vec<(String, String)>,
    pub notes: Vec<String>,
}

impl Arguments {
    pub fn reproduce(&self, progress: &mut dyn FnMut(f64)) -> Result<Reproduced> {
        let wanted = self.name.as_deref().unwrap_or("all");
        let chosen = |name: &&Name| {
            wanted == name.to_string() || (wanted == "all" && (**name != Name::Uci || self.data_dir.is_some()))
        };
        let names: Vec<_> = Name::VARIANTS.iter().filter(chosen).copied().collect();
        let mut all = Reproduced { claims: Vec::new(), holds: true, figures: Vec::new(), notes: Vec::new() };
        let data =
            if names.contains(&Name::Uci) { data_sets(self.data_dir.as_deref(), &mut all.notes)? } else { Vec::new() };
        self.out.as_deref().map_or(Ok(()), claim_folder)?;

        let request = Request {
            hardware: &self.hardware.or_backend(BackendChoice::Auto),
            trials: self.trials,
            seed: self.seed,
            data: &data,
        };
        for name in names {
            let found = request.run(name, progress)?;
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

fn figures(name: Name, found: &Reproduction) -> Vec<(String, String)> {
    let of_sweeps = found
        .sweeps
        .iter()
        .flat_map(|(item, rows)| plot::sweep(rows).into_iter().map(move |(name, svg)| (format!("{item}-{name}"), svg)));
    of_sweeps.chain(plot::heat_maps(&name.to_string(), &found.landscapes)).collect()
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
    let selection = Selection::default();
    let load = |path: &Path| selection.encode(&mut Frame::read(path, None, &|name| selection.role(name))?, true);
    found.into_iter().map(|(name, path)| Ok((name, load(&path)?.0))).collect()
}

pub fn run(arguments: Arguments) -> Result<bool> {
    if arguments.name.is_none() {
        let lines = Name::VARIANTS.iter().map(|name| format!("{:<17}{}\n", name.to_string(), name.covers()));
        return output::print(&(lines.collect::<String>() + "all              everything that needs no file\n"))
            .map(|()| true);
    }
    arguments.hardware.limit_threads();
    let Reproduced { claims, holds, notes, .. } = arguments.reproduce(&mut arguments.output.progress())?;
    warn(notes);
    arguments.output.rows(&claims, || table(&claims, holds)).map(|()| holds)
}

fn table(claims: &[Claim], holds: bool) -> String {
    let verdict =
        |agrees: Option<bool>| agrees.map_or("", |agrees| if agrees { "agrees" } else { "DIFFERS" }).to_owned();
    let mut text = output::table(
        claims,
        &[
            ("item", &|claim| claim.item.clone()),
            ("case", &|claim| claim.case.clone()),
            ("quantity", &|claim| claim.quantity.clone()),
            ("flipfit", &|claim| {
                if claim.standard_error.is_some() {
                    output::estimate(claim.flipfit, claim.standard_error)
                } else {
                    optional(claim.flipfit, 7)
                }
            }),
            ("paper", &|claim| optional(claim.paper, 7)),
            ("", &|claim| verdict(claim.agrees_with_paper)),
            ("recomputed", &|claim| optional(claim.recomputed, 7)),
            ("", &|claim| claim.remark.map_or(verdict(claim.agrees_with_recomputed), String::from)),
        ],
    );
    text += &format!("\n{RULES}\n\n");
    for claims in claims.chunk_by(|a, b| a.item == b.item) {
        let score = |of: fn(&Claim) -> Option<bool>| {
            format!(
                "{} of {}",
                claims.iter().filter(|claim| of(claim) == Some(true)).count(),
                claims.iter().filter_map(of).count()
            )
        };
        let (paper, recomputed) = (score(|claim| claim.agrees_with_paper), score(|claim| claim.agrees_with_recomputed));
        text += &format!(
            "{}: {paper} agree with the paper, and {recomputed} with the recomputed values.\n",
            claims[0].item
        );
    }
    text + if holds {
        "flipfit matches the recomputed values. docs/papers.md explains where the papers differ.\n"
    } else {
        "flipfit DOES NOT MATCH the recomputed values.\n"
    }
}
