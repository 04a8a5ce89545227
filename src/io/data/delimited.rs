//! CSV and its relatives, as people really save them.

use std::collections::HashSet;
use std::io::Read;

use csv::{ByteRecord, ReaderBuilder};

use super::cells::{self, Numbers};
use super::frame::{self, Column, Frame, Role, Texts};
use super::{Decimal, Parsed};
use crate::runtime::available_memory;

/// Rows from which the delimiter and the width are judged.
const SAMPLE_ROWS: usize = 60;
/// A text column with more distinct values is free text or an id, and no use as a feature.
const MAX_LEVELS: usize = 100_000;
const TITLE_ROWS: usize = 12;

fn records<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

fn is_blank(field: &[u8]) -> bool {
    field.trim_ascii().is_empty()
}

/// Fields up to the last that is not blank.
fn length(record: &ByteRecord) -> usize {
    record.len() - record.iter().rev().take_while(|field| is_blank(field)).count()
}

/// The delimiter under which most rows have one length, and that length.
fn layout(head: &[u8]) -> (u8, usize) {
    let judge = |delimiter: u8| {
        let lengths: Vec<_> = records(head, delimiter)
            .byte_records()
            .flatten()
            .map(|record| length(&record))
            .filter(|&length| length > 0)
            .take(SAMPLE_ROWS)
            .collect();
        let label_vectors = |length: usize| lengths.iter().filter(|&&other| other == length).count();
        let (label_vectors, width) =
            lengths.iter().map(|&length| (label_vectors(length), length)).max().unwrap_or((0, 0));
        (width > 1, label_vectors, delimiter, width)
    };
    // On a tie the later wins: decimal commas can split rows evenly too.
    let (_, _, delimiter, width) = [b',', b'|', b';', b'\t']
        .map(judge)
        .into_iter()
        .max_by_key(|&(splits, label_vectors, ..)| (splits, label_vectors))
        .expect("there are delimiters");
    (if width > 1 { delimiter } else { b'\t' }, width)
}

/// How many records lie above the header, if one of the first names the label and has numbers under it.
/// Only so can a title with delimiters in it be told from a header.
fn records_above_header(head: &[u8], delimiter: u8, width: usize, role: &dyn Fn(&str) -> Role) -> usize {
    let top: Vec<_> = records(head, delimiter).records().map_while(Result::ok).take(TITLE_ROWS).collect();
    let has_number = |record: &csv::StringRecord| record.iter().any(|cell| is_number(unquoted(cell)));
    let is_header = |pair: &[csv::StringRecord]| {
        length(pair[0].as_byte_record()) == width
            && pair[0].iter().any(|cell| role(unquoted(cell)) == Role::Text)
            && !has_number(&pair[0])
            && has_number(&pair[1])
    };
    top.windows(2).position(is_header).unwrap_or(0)
}

/// Whether a stray quote has drawn whole rows into this field.
fn swallows_rows(field: &[u8], delimiter: u8, width: usize) -> bool {
    let text = String::from_utf8_lossy(field.trim_ascii());
    let (breaks, cells) = (text.matches('\n').count(), text.split(char::from(delimiter)));
    breaks > 0
        && cells.clone().count() > breaks * (width - 1)
        && cells.flat_map(str::lines).any(|cell| is_number(cell.trim()))
}

/// The line on which a record starts. The csv crate counts the blank lines before it as part of it.
fn line_of(record: &ByteRecord, next: &csv::Position, ended_by_newline: bool) -> u32 {
    let within = record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
    (next.line() - within - u64::from(ended_by_newline)).max(record.position().map_or(1, csv::Position::line)) as u32
}

pub fn read(head: &[u8], text: impl Read, decimal: Option<Decimal>, role: &dyn Fn(&str) -> Role) -> Parsed<Frame> {
    let ((delimiter, width), memory) = (layout(head), available_memory());
    frame::check_size(0, width, memory)?;
    // After a carriage return the crate leaves the line feed for the next record.
    let ended_by_newline = !head.contains(&b'\r');
    let (mut reader, mut record) = (records(text.chain(&b"\n"[..]), delimiter), ByteRecord::new());
    let (mut table, mut frame, mut numbers) = (None::<Vec<Builder>>, Frame::default(), Numbers::new(decimal));
    for _ in 0..records_above_header(head, delimiter, width, role) {
        reader.read_byte_record(&mut record)?;
    }
    while reader.read_byte_record(&mut record)? {
        let line = line_of(&record, reader.position(), ended_by_newline);
        let filled =
            record.iter().filter(|field| !is_blank(field)).take(if table.is_some() { 1 } else { usize::MAX }).count();
        // Titles and notes above the header fill at most half a row.
        let is_note = || 2 * filled <= width || (record[0].starts_with(b"# ") && length(&record) != width);
        if filled == 0 || (table.is_none() && is_note()) {
            continue;
        }
        if record.as_slice().contains(&b'\n') && record.iter().any(|field| swallows_rows(field, delimiter, width)) {
            return Err(format!("a quote opens on line {line} and takes in the rows after it").into());
        }
        let cells = || {
            record.iter().map(|field| {
                std::str::from_utf8(field)
                    .map(unquoted)
                    .map_err(|_| format!("line {line} is not UTF-8: save the file as UTF-8"))
            })
        };
        let builders = match &mut table {
            Some(builders) => builders,
            None => {
                let names = cells().take(length(&record)).collect::<Result<Vec<_>, _>>()?;
                let is_data = is_data(&names);
                let builders = table.insert(builders(&names, is_data, role, &mut frame.notes)?);
                if !is_data {
                    continue;
                }
                builders
            }
        };
        let row = frame.lines.len();
        if record.len() < builders.len() || length(&record) > builders.len() {
            let column = builders
                .get(record.len())
                .map_or(format!("goes on past column {}", builders[builders.len() - 1].name), |next| {
                    format!("ends before column {}", next.name)
                });
            return Err(format!(
                "line {line} (data row {}) {column}: it has {} cells, and the header {}",
                row + 1,
                record.len(),
                builders.len()
            )
            .into());
        }
        frame.lines.push(line);
        for (builder, cell) in builders.iter_mut().zip(cells()).filter(|(builder, _)| builder.role != Role::Skip) {
            builder.push(cell?, &frame.lines, &mut numbers)?;
        }
        if row % 4096 == 0 {
            frame::check_size(row, builders.len(), memory)?;
        }
    }
    if let Some(ambiguity) = numbers.ambiguity(delimiter) {
        return Err(ambiguity.into());
    }
    frame.columns = table.into_iter().flatten().filter_map(Builder::finish).collect();
    Ok(frame)
}

/// Also drops quotes that a space after the delimiter hid from the parser.
#[inline]
fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).map_or(cell, str::trim)
}

/// A first row of numbers is no header, unless it counts the columns as pandas does.
fn is_data(cells: &[&str]) -> bool {
    let counts_columns = cells.len() > 2 && cells.iter().enumerate().all(|(index, cell)| *cell == index.to_string());
    !counts_columns && cells.iter().all(|cell| is_number(cell))
}

fn is_number(cell: &str) -> bool {
    Numbers::new(None).parse(cell, String::new).is_some()
}

fn builders(
    header: &[&str],
    is_data: bool,
    role: &dyn Fn(&str) -> Role,
    notes: &mut Vec<String>,
) -> Parsed<Vec<Builder>> {
    notes.extend(is_data.then(|| format!("it has no header, so its columns are called x1 to x{}", header.len())));
    let mut seen = HashSet::new();
    let builder = |(index, &name): (usize, &&str)| {
        let name =
            if is_data { format!("x{}", index + 1) } else { name.split_whitespace().collect::<Vec<_>>().join(" ") };
        if !name.is_empty() && !seen.insert(name.clone()) {
            return Err(format!("two columns are called {name}").into());
        }
        let row_names = index == 0 && (name.is_empty() || name == "Unnamed: 0");
        notes.extend(
            row_names.then(|| "its first column has no name, so it is taken for row names and left out".into()),
        );
        let unnamed = name.is_empty();
        let name = if unnamed { format!("#{}", index + 1) } else { name };
        let role = if row_names { Role::Skip } else { role(&name) };
        Ok(Builder { role, name, unnamed, column: None, leading_missing: 0 })
    };
    header.iter().enumerate().map(builder).collect()
}

struct Builder {
    name: String,
    unnamed: bool,
    role: Role,
    /// A column that is being read. Its first cell that is not missing decides whether it holds numbers or text.
    column: Option<Column>,
    leading_missing: usize,
}

impl Builder {
    /// `lines` ends with this cell's.
    #[inline]
    fn push(&mut self, cell: &str, lines: &[u32], numbers: &mut Numbers) -> Parsed<()> {
        let place = |row: usize| frame::place(Some(lines[row]), row, &self.name);
        let not_a_number = |row: usize, text: &str| {
            format!(
                "{}: '{text}' is not a number, though others in the column are. If it holds categories, give --categorical",
                place(row)
            )
        };
        let row = lines.len() - 1;
        let number = if self.role == Role::Text { None } else { numbers.parse(cell, || place(row)) };
        let is_missing = || cell.is_empty() || (self.role == Role::Auto && cells::is_missing(cell));
        match (&mut self.column, number) {
            (Some(Column::Numbers(values)), Some(number)) => values.push(number),
            (Some(Column::Numbers(values)), None) if is_missing() => values.push(f64::NAN),
            (Some(Column::Numbers(_)), None) => return Err(not_a_number(row, cell).into()),
            (Some(Column::Text(texts)), _) if is_missing() => texts.push(""),
            (Some(Column::Text(texts)), Some(_)) => {
                return Err(not_a_number(
                    self.leading_missing,
                    &texts.levels[texts.codes[self.leading_missing] as usize],
                )
                .into());
            }
            (Some(Column::Text(texts)), None) if texts.levels.len() > MAX_LEVELS => {
                return Err(format!(
                    "column {} has over {MAX_LEVELS} different texts: leave it out with --ignore",
                    self.name
                )
                .into());
            }
            (Some(Column::Text(texts)), None) => texts.push(cell),
            (None, _) if is_missing() => self.leading_missing += 1,
            (None, Some(number)) => {
                self.column = Some(Column::Numbers(std::iter::repeat_n(f64::NAN, row).chain([number]).collect()))
            }
            (None, None) => {
                let mut texts = Texts::default();
                std::iter::repeat_n("", row).chain([cell]).for_each(|text| texts.push(text));
                self.column = Some(Column::Text(texts));
            }
        }
        Ok(())
    }

    /// A column with neither a name nor a value is only a gap in the sheet.
    fn finish(self) -> Option<(String, Option<Column>)> {
        let is_gap = self.unnamed && self.column.is_none();
        let column =
            self.column.or((self.role != Role::Skip).then(|| Column::Numbers(vec![f64::NAN; self.leading_missing])));
        (!is_gap).then_some((self.name, column))
    }
}
