//! Named columns of numbers or of text, as they were in the file.

use std::collections::{BTreeMap, HashMap};

use super::{Parsed, cells};
use crate::runtime::available_memory;

pub const MAX_COLUMNS: usize = 16_384;
const MAX_ROWS: usize = 100_000_000;

/// How a column is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Skip,
    /// As text, even where it looks like a number.
    Text,
    /// As its cells suggest.
    Auto,
}

#[derive(Clone, Debug)]
pub enum Column {
    /// NaN is a missing cell.
    Numbers(Vec<f64>),
    Text(Texts),
}

/// Each row's place among the distinct texts. The empty text is a missing cell.
#[derive(Clone, Debug, Default)]
pub struct Texts {
    pub codes: Vec<u32>,
    pub levels: Vec<String>,
    index: HashMap<String, u32>,
}

impl Texts {
    /// Texts that spell the same number or truth value are one level.
    pub fn push(&mut self, text: &str) {
        let code = self.index.get(text).copied().unwrap_or_else(|| {
            let (level, next) = (cells::canonical(text), self.levels.len() as u32);
            let code = *self.index.entry(level.clone()).or_insert(next);
            self.levels.extend((code == next).then_some(level));
            self.index.insert(text.into(), code);
            code
        });
        self.codes.push(code);
    }

    pub fn first_row(&self, level: usize) -> usize {
        self.codes.iter().position(|&code| code as usize == level).expect("every level has a row")
    }
}

impl Column {
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Text(texts) => texts.codes.len(),
        }
    }

    pub fn into_texts(self) -> Texts {
        match self {
            Self::Text(texts) => texts,
            Self::Numbers(numbers) => {
                let (mut texts, mut codes) = (Texts::default(), BTreeMap::new());
                for number in numbers {
                    if let Some(&code) = codes.get(&number.to_bits()) {
                        texts.codes.push(code);
                    } else {
                        texts.push(&if number.is_nan() { String::new() } else { number.to_string() });
                        codes.insert(number.to_bits(), texts.codes[texts.codes.len() - 1]);
                    }
                }
                texts
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// The file, for messages.
    pub source: String,
    /// `None` for a column that was skipped.
    pub columns: Vec<(String, Option<Column>)>,
    /// Each row's line, in a text file.
    pub lines: Vec<u32>,
    /// Whether a column that is not there is all zeros, as in LIBSVM.
    pub sparse: bool,
    /// What the user should know of how it was read.
    pub notes: Vec<String>,
}

impl Frame {
    /// Columns that a caller has in memory. `source` names them in messages.
    pub fn new(source: &str, columns: impl IntoIterator<Item = (String, Column)>) -> Self {
        let columns = columns.into_iter().map(|(name, column)| (name, Some(column))).collect();
        Self { source: source.into(), columns, ..Self::default() }
    }

    pub fn rows(&self) -> usize {
        self.columns.iter().find_map(|(_, column)| column.as_ref().map(Column::rows)).unwrap_or(self.lines.len())
    }

    pub fn place(&self, row: usize, column: &str) -> String {
        place(self.lines.get(row).copied(), row, column)
    }

    pub fn take(&mut self, name: &str) -> Parsed<Column> {
        match self.columns.iter_mut().find(|(known, _)| known == name) {
            Some((_, column)) => column.take().ok_or(format!("column {name} is given two uses").into()),
            None => Err(self.no_such(name).into()),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|(known, _)| known == name)
    }

    /// As `take`, for a feature of the training data. A sparse file leaves out an index whose values are all zero.
    pub fn take_feature(&mut self, name: &str) -> Parsed<Column> {
        let is_index = name.strip_prefix('f').is_some_and(|index| index.parse::<u32>().is_ok());
        if self.sparse && is_index && !self.has(name) {
            Ok(Column::Numbers(vec![0.0; self.rows()]))
        } else {
            self.take(name)
        }
    }

    pub fn no_such(&self, name: &str) -> String {
        format!("it has no column {name}. Its columns are {}", cells::listed(self.columns.iter().map(|(name, _)| name)))
    }
}

pub fn place(line: Option<u32>, row: usize, column: &str) -> String {
    match line {
        Some(line) => format!("line {line} (data row {}), column {column}", row + 1),
        None => format!("row {}, column {column}", row + 1),
    }
}

/// Refuses a table that is past the limits. It must fit in memory twice over, since columns grow by doubling.
pub fn check_size(rows: usize, columns: usize, memory: u64) -> Parsed<()> {
    if columns > MAX_COLUMNS + 16 || rows > MAX_ROWS {
        return Err(format!(
            "it has at least {rows} rows and {columns} columns, and the limits are {MAX_ROWS} and {MAX_COLUMNS}"
        )
        .into());
    }
    let bytes = 16 * (rows * columns) as u64;
    if bytes > memory { Err(format!("{rows} rows of {columns} columns do not fit in memory").into()) } else { Ok(()) }
}

pub fn check_room(rows: usize, columns: usize) -> Parsed<()> {
    check_size(rows, columns, available_memory())
}
