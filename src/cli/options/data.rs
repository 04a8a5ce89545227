//! How to read a user's file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::one_of;
use crate::Result;
use crate::io::data::{Decimal, Encoding, Frame, Role, Selection};
use crate::study::SweepData;

#[derive(clap::Args, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Columns")]
pub struct ColumnOptions {
    /// The label's column [default: the one called y, label, class or target]
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The positive label. All others are negative [default: the larger of two]
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    positive: Option<String>,
    /// Columns to leave out, such as ids
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns to one-hot encode although they hold numbers
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    categorical: Vec<String>,
    /// A column of weights: a row of weight k counts as k rows
    #[arg(long, value_name = "COLUMN")]
    weight_column: Option<String>,
    /// The decimal mark, where a file leaves it in doubt
    #[arg(long, value_parser = one_of::<Decimal>())]
    decimal: Option<Decimal>,
}

/// SweepData that a caller has in memory, which stands in for the files that the options name.
#[derive(Default)]
pub struct Frames {
    pub data: Option<Frame>,
    pub test: Option<Frame>,
}

/// The files of a sweep and how they are read, as its folder remembers them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    pub data: Option<PathBuf>,
    pub test: Option<PathBuf>,
    pub rate_column: Option<String>,
    pub columns: ColumnOptions,
}

impl Inputs {
    /// What is not given here comes from `earlier`.
    pub fn or(self, earlier: Self) -> Self {
        let (ours, theirs) = (self.columns, earlier.columns);
        let or = |ours: Vec<String>, theirs| if ours.is_empty() { theirs } else { ours };
        let columns = ColumnOptions {
            label: ours.label.or(theirs.label),
            positive: ours.positive.or(theirs.positive),
            ignore: or(ours.ignore, theirs.ignore),
            categorical: or(ours.categorical, theirs.categorical),
            weight_column: ours.weight_column.or(theirs.weight_column),
            decimal: ours.decimal.or(theirs.decimal),
        };
        Self {
            data: self.data.or(earlier.data),
            test: self.test.or(earlier.test),
            rate_column: self.rate_column.or(earlier.rate_column),
            columns,
        }
    }

    /// With absolute paths, and without those that `frames` stand in for or that are not text.
    pub fn to_remember(&self, frames: &Frames) -> Self {
        let absolute = |path: &Option<PathBuf>, frame: &Option<Frame>| {
            std::path::absolute(path.as_ref().filter(|_| frame.is_none())?).ok().filter(|path| path.to_str().is_some())
        };
        Self { data: absolute(&self.data, &frames.data), test: absolute(&self.test, &frames.test), ..self.clone() }
    }
}

impl ColumnOptions {
    /// `notes` gets what the user should know of how the files were read.
    pub fn load(
        &self,
        paths: (&Path, Option<&Path>),
        frames: Frames,
        rate_column: Option<String>,
        two_classes: bool,
        notes: &mut Vec<String>,
    ) -> Result<(SweepData, Encoding)> {
        let Self { label, positive, ignore, categorical, weight_column, decimal } = self.clone();
        let trimmed = |names: Vec<String>| names.iter().map(|name| name.trim().to_owned()).collect();
        let selection = Selection {
            label,
            positive,
            ignore: trimmed(ignore),
            categorical: trimmed(categorical),
            rate_column,
            weight_column,
        };
        let mut take_notes =
            |frame: Frame| notes.extend(frame.notes.iter().map(|note| format!("{}: {note}", frame.source)));

        let mut frame = frames.data.map_or_else(|| Frame::read(paths.0, decimal, &|name| selection.role(name)), Ok)?;
        let (rows, encoding) = selection.encode(&mut frame, two_classes)?;
        take_notes(frame);
        let test = paths.1.map(|path| {
            let (role, weight_column) = (encoding.role(true), selection.weight_column.as_deref());
            let role = |name: &str| if Some(name) == weight_column { Role::Auto } else { role(name) };
            let mut frame = frames.test.map_or_else(|| Frame::read(path, decimal, &role), Ok)?;
            encoding.dataset(&mut frame, weight_column).inspect(|_| take_notes(frame))
        });
        Ok((SweepData { rows, test: test.transpose()? }, encoding))
    }
}
