//! The data of a request: files, or frames that a caller has in memory.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Frame;
use super::spelling::changed;
use crate::Result;
use crate::data::Dataset;
use crate::io::data::{Encoding, Role, Selection};
use crate::options::options;
use crate::study::SweepData;

/// Data that a caller has in memory, in place of the files `data` and `test`.
#[derive(Default)]
pub struct Frames {
    pub data: Option<Frame>,
    pub test: Option<Frame>,
}

options! {
    /// The files of a sweep and how they are read. A run's folder remembers them in this form.
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Inputs {
        including {
            columns: Selection;
        }
        "Data" {
            /// A CSV, TSV, Parquet, NumPy or LIBSVM file, instead of synthetic data
            data: Option<PathBuf>, "FILE";
            /// A file of test rows, instead of splits
            test: Option<PathBuf>, "FILE";
        }
        "Noise" {
            /// A column of each row's flip rate. --rho then multiplies it [its default: 0,1]
            rate_column: Option<String>, "COLUMN";
        }
    }
}

impl Inputs {
    /// Takes what is not given from `earlier`.
    pub(super) fn or(self, earlier: Self) -> Self {
        let mut columns = json!(earlier.columns);
        changed(&self.columns, &Selection::default()).for_each(|(name, value)| columns[name] = value);
        Self {
            data: self.data.or(earlier.data),
            test: self.test.or(earlier.test),
            rate_column: self.rate_column.or(earlier.rate_column),
            columns: serde_json::from_value(columns).expect("both are selections"),
        }
    }

    /// For a folder: with absolute paths, and without those that `frames` stand in for or that are not text.
    pub(super) fn to_remember(&self, frames: &Frames) -> Self {
        let absolute = |path: &Option<PathBuf>, frame: &Option<Frame>| {
            std::path::absolute(path.as_ref().filter(|_| frame.is_none())?).ok().filter(|path| path.to_str().is_some())
        };
        Self { data: absolute(&self.data, &frames.data), test: absolute(&self.test, &frames.test), ..self.clone() }
    }

    /// `None` if there is no data. A fit with an intercept needs `two_classes`. `notes` gets what the user should know.
    pub(super) fn load(&self, frames: Frames, two_classes: bool, notes: &mut Vec<String>) -> Result<Option<SweepData>> {
        let selection = Selection { rate_column: self.rate_column.clone(), ..self.columns.clone() };
        let mut frame = match (frames.data, &self.data) {
            (Some(frame), _) => frame,
            (None, Some(path)) => Frame::read(path, selection.decimal, &|name| selection.role(name))?,
            (None, None) => return Ok(None),
        };
        let (rows, encoding) = selection.encode(&mut frame, two_classes)?;
        notes.extend(notes_of(&frame));

        let (role, weight_column) = (encoding.role(true), selection.weight_column.as_deref());
        let role = |name: &str| if Some(name) == weight_column { Role::Auto } else { role(name) };
        let read = || self.test.as_ref().map(|path| Frame::read(path, selection.decimal, &role));
        let mut frame = frames.test.map(Ok).or_else(read).transpose()?;
        let test = frame.as_mut().map(|frame| encoding.dataset(frame, weight_column)).transpose()?;
        notes.extend(frame.iter().flat_map(notes_of));
        SweepData { rows, test }.checked().map(Some)
    }
}

/// The rows of one file, and how they were encoded. `notes` gets what the user should know.
pub(super) fn read_rows(
    path: &Path,
    selection: &Selection,
    two_classes: bool,
    notes: &mut Vec<String>,
) -> Result<(Dataset, Encoding)> {
    let mut frame = Frame::read(path, selection.decimal, &|name| selection.role(name))?;
    selection.encode(&mut frame, two_classes).inspect(|_| notes.extend(notes_of(&frame)))
}

fn notes_of(frame: &Frame) -> impl Iterator<Item = String> {
    frame.notes.iter().map(|note| format!("{}: {note}", frame.source))
}
