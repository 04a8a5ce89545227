//! The files in `parts/` and `fits/`, which hold a run's finished trials.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::FORMAT;
use crate::study::sweep::Sums;
use crate::study::{Design, TrialRange};
use crate::{Error, Result};

/// Format 1 stored counts and means as arrays, in these orders.
const FORMAT_1_STATUSES: [&str; 5] = ["converged", "separable", "quasi_separable", "unbounded", "unfinished"];
const FORMAT_1_METRICS: [&str; 10] = [
    "risk",
    "error",
    "balanced_error",
    "auc",
    "norm",
    "flip_rate",
    "constant",
    "costless",
    "risk_gap",
    "regulariser_ratio",
];

/// One file in `parts/`, after a line with the checksum of the rest.
#[derive(Serialize, Deserialize)]
pub struct Commit {
    pub format: u64,
    #[serde(rename = "tallies")]
    pub sums: Vec<(TrialRange, Sums)>,
    /// The CRC-32 of the file of the same number in `fits/`, if there is one.
    pub fits_checksum: Option<u32>,
}

impl Commit {
    pub fn to_text(&self) -> String {
        let body = serde_json::to_string(self).expect("keys are strings");
        checksum_line(body.as_bytes()) + &body
    }

    /// `None` if its checksum fails. A sound file that cannot be understood is an error, since it may be a later
    /// version's.
    fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = fs::read(path).map_err(|error| Error::file(path.display(), error))?;
        let Some((_, body)) = bytes.split_at_checked(9).filter(|(line, body)| *line == checksum_line(body).as_bytes())
        else {
            return Ok(None);
        };
        let commit = serde_json::from_slice(body).map(with_names).and_then(serde_json::from_value::<Self>);
        let unknown = || Error::file(path.display(), "it is sound, but in a format that this flipfit does not know");
        commit.ok().filter(|commit| commit.format <= FORMAT).map(Some).ok_or_else(unknown)
    }
}

fn checksum_line(body: &[u8]) -> String {
    format!("{:08x}\n", crc32fast::hash(body))
}

/// Migrates a commit of format 1, which has no `format`.
fn with_names(mut commit: Value) -> Value {
    fn items<'a>(value: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
        value.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
    }
    let name = |value: Option<&mut Value>, names: &[&str]| {
        if let Some(value @ Value::Array(_)) = value {
            *value = names.iter().map(|&name| name.to_owned()).zip(items(value, "").map(Value::take)).collect();
        }
    };
    if commit.is_object() && commit.get("format").is_none() {
        commit["format"] = 1.into();
        for sums in items(&mut commit, "/tallies") {
            for cell in items(sums, "/1/cells") {
                name(cell.get_mut("counts"), &FORMAT_1_STATUSES);
                ["means", "differences"].into_iter().for_each(|field| name(cell.get_mut(field), &FORMAT_1_METRICS));
            }
            items(sums, "/1/pairs").for_each(|pair| name(Some(pair), &FORMAT_1_METRICS));
        }
    }
    commit
}

/// The paths of a commit's sums, in `parts/`, and of its kept fits, in `fits/`.
pub fn paths(folder: &Path, number: u64) -> [PathBuf; 2] {
    [folder.join(format!("parts/{number:08}.json")), folder.join(format!("fits/{number:08}.parquet"))]
}

/// The numbers of the files that are named as entry `kind` of `paths` is, in order. Any other file is the user's.
fn numbers(folder: &Path, kind: usize) -> Result<Vec<u64>> {
    let directory = paths(folder, 0)[kind].with_file_name("");
    let entries = match fs::read_dir(&directory).and_then(|entries| entries.collect::<std::io::Result<Vec<_>>>()) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        entries => entries.map_err(|error| Error::file(directory.display(), error))?,
    };
    let number =
        |path: PathBuf| path.file_stem()?.to_str()?.parse().ok().filter(|&number| paths(folder, number)[kind] == path);
    let mut numbers: Vec<_> = entries.iter().filter_map(|entry| number(entry.path())).collect();
    numbers.sort_unstable();
    Ok(numbers)
}

/// Whether the kept fits must be there, and whole, for a commit to count.
#[derive(Clone, Copy, PartialEq)]
pub enum KeptFits {
    Checked,
    Ignored,
}

#[derive(Default)]
pub struct Contents {
    /// The finished trials, sorted.
    pub done: Vec<TrialRange>,
    /// The numbers of the commits that are whole.
    pub sound: Vec<u64>,
    /// The numbers of the commits whose sums or fits fail their checksum, and of kept fits that have no sums.
    pub damaged: Vec<u64>,
    /// Whether any commit was written in format 1.
    pub has_format_1: bool,
}

/// Shows `take` the sums of each sound commit. A file that cannot be read stops it, and is never taken for a damaged
/// one.
pub fn read(
    folder: &Path,
    design: &Design,
    fits: KeptFits,
    mut take: impl FnMut(&TrialRange, &Sums),
) -> Result<Contents> {
    let (mut contents, parts) = (Contents::default(), numbers(folder, 0)?);
    for &number in &parts {
        let [path, fits_path] = paths(folder, number);
        let unreadable = |error| {
            let advice = "it holds stored fits, so put it back to go on. `flipfit summary` does not need it";
            Error::file(fits_path.display(), format!("{error}: {advice}"))
        };
        let has_its_fits = |commit: &Commit| match commit.fits_checksum.filter(|_| fits == KeptFits::Checked) {
            Some(checksum) => fs::read(&fits_path).map(|bytes| crc32fast::hash(&bytes) == checksum).map_err(unreadable),
            None => Ok(true),
        };
        let commit = match Commit::read(&path)? {
            Some(commit) if has_its_fits(&commit)? => commit,
            _ => {
                contents.damaged.push(number);
                continue;
            }
        };
        for (range, sums) in commit.sums {
            if range.scenario >= design.scenarios() || !sums.covers(design.shape_of(range.scenario), range.trials.len())
            {
                return Err(Error::file(path.display(), "it does not belong to the run in spec.json"));
            }
            take(&range, &sums);
            contents.done.push(range);
        }
        contents.has_format_1 |= commit.format == 1;
        contents.sound.push(number);
    }
    if fits == KeptFits::Checked {
        let kept = numbers(folder, 1)?;
        if !kept.is_empty() && !folder.join("parts").exists() {
            return Err(Error::file(
                folder.display(),
                "it has fits/ but no parts/, which holds their sums: put it back to go on",
            ));
        }
        contents.damaged.extend(kept.into_iter().filter(|number| parts.binary_search(number).is_err()));
    }
    contents.done.sort_by_key(TrialRange::order);
    if contents
        .done
        .windows(2)
        .any(|pair| pair[0].scenario == pair[1].scenario && pair[0].trials.end > pair[1].trials.start)
    {
        return Err(Error::file(folder.display(), "its parts/ holds some trials twice"));
    }
    Ok(contents)
}
