//! Results go to standard output; progress, timing and warnings to standard error.

use std::io::{ErrorKind, Write};

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::runtime::Notes;
use crate::{Error, Result, io};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// CSV and JSON hold every column, with all digits
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
    /// No progress or timing. Warnings are still shown
    #[arg(long, short)]
    pub quiet: bool,
}

impl OutputOptions {
    pub fn rows<T: Serialize>(&self, rows: &[T], table: impl FnOnce() -> String) -> Result<()> {
        print(&match self.format {
            Format::Table => table(),
            Format::Csv => io::to_csv(rows),
            Format::Json => io::to_json(rows),
        })
    }

    pub fn inform(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            eprintln!("{message}");
        }
    }

    /// Shows the share of the work that is done, on a terminal only, until it is dropped. Prints `notes` as they
    /// come.
    pub fn progress(&self, notes: &Notes) -> impl FnMut(f64) + use<> {
        const STEPS: u64 = 1 << 40;
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {elapsed} gone, {eta} left")
            .expect("the template is valid");
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::new(STEPS) };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        bar.tick();
        let notes = notes.clone();
        move |done| {
            notes.take().into_iter().for_each(|note| bar.suspend(|| warn([note])));
            bar.set_position((done * STEPS as f64) as u64);
        }
    }
}

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(source) if source.kind() != ErrorKind::BrokenPipe => {
            Err(Error::Write { path: "standard output".into(), source })
        }
        _ => Ok(()),
    }
}

/// A heading, and how to show a row under it.
pub type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> String);

/// Columns that are blank throughout are left out.
pub fn table<T>(rows: &[T], columns: &[Column<T>]) -> String {
    let columns: Vec<_> = columns.iter().filter(|(_, show)| rows.iter().any(|row| !show(row).is_empty())).collect();
    let cells = |(heading, show): &&Column<T>| [heading.to_string()].into_iter().chain(rows.iter().map(show)).collect();
    let columns: Vec<Vec<_>> = columns.iter().map(cells).collect();
    let widths: Vec<_> = columns.iter().map(|cells| cells.iter().map(|cell| cell.width()).max().unwrap_or(0)).collect();
    let mut text = String::new();
    for row in 0..=rows.len() {
        for (cells, width) in columns.iter().zip(&widths) {
            text.extend(std::iter::repeat_n(" ", 1 + width - cells[row].width()).chain([&cells[row][..], " "]));
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// `mean ± error`, or blank for an empty mean.
pub fn estimate(mean: Option<f64>, error: Option<f64>) -> String {
    match (mean, error) {
        (Some(mean), Some(error)) => format!("{mean:.5} ± {error:.5}"),
        (Some(mean), None) => format!("{mean:.5}"),
        (None, _) => String::new(),
    }
}

/// At most `digits` significant digits, or blank.
pub fn optional(value: Option<f64>, digits: usize) -> String {
    value.map_or(String::new(), |value| io::short(value, digits))
}

pub fn warn(notes: impl IntoIterator<Item = String>) {
    notes.into_iter().for_each(|note| eprintln!("note: {note}"));
}

/// Blank for zero.
pub fn count(count: u64) -> String {
    if count == 0 { String::new() } else { count.to_string() }
}
