//! How to read a user's file.

use std::path::Path;

use serde::Serialize;

use super::one_of;
use crate::Result;
use crate::io::data::{Decimal, Encoding, Frame, Selection};
use crate::study::Data;

#[derive(clap::Args, Clone, Default, PartialEq, Serialize)]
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
    /// A column of each row's weight in the objective
    #[arg(long, value_name = "COLUMN")]
    weight_column: Option<String>,
    /// The decimal mark, where a file leaves it in doubt
    #[arg(long, value_parser = one_of::<Decimal>())]
    decimal: Option<Decimal>,
}

/// Data that a caller has in memory, which stands in for the files that the options name.
#[derive(Default)]
pub struct Frames {
    pub data: Option<Frame>,
    pub test: Option<Frame>,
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
    ) -> Result<(Data, Encoding)> {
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
            let mut frame = frames.test.map_or_else(|| Frame::read(path, decimal, &encoding.role(true)), Ok)?;
            encoding.dataset(&mut frame).inspect(|_| take_notes(frame))
        });
        Ok((Data { rows, test: test.transpose()? }, encoding))
    }
}
