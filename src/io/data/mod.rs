//! Reads a user's file into named columns, and those into a data set. docs/data.md gives the rules.

mod cells;
mod classes;
mod delimited;
mod encoding;
mod frame;
mod libsvm;
mod numpy;
mod parquet;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::{Error, Result};

pub use cells::Decimal;
pub use encoding::{Encoding, Selection};
pub use frame::{Column, Frame, Role, Texts};

/// Why a file cannot be used.
type Fault = Box<dyn std::error::Error>;
type Parsed<T> = std::result::Result<T, Fault>;

impl Frame {
    /// The format follows from the file's first bytes. `role` says how to read the column of each name.
    pub fn read(path: &Path, decimal: Option<Decimal>, role: &dyn Fn(&str) -> Role) -> Result<Self> {
        let read = || -> Parsed<Self> {
            let mut file = BufReader::new(File::open(path)?);
            match file.fill_buf()? {
                [b'P', b'A', b'R', b'1', ..] => parquet::read(file.into_inner(), role),
                [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => numpy::read_array(file),
                [b'P', b'K', 3, 4, ..] => numpy::read_archive(file),
                [0x1f, 0x8b, ..] => read_text(flate2::bufread::MultiGzDecoder::new(file), decimal, role),
                _ => read_text(file, decimal, role),
            }
        };
        read()
            .map(|frame| Self { source: path.display().to_string(), ..frame })
            .map_err(|fault| Error::file(path.display(), fault))
    }
}

fn read_text(bytes: impl Read, decimal: Option<Decimal>, role: &dyn Fn(&str) -> Role) -> Parsed<Frame> {
    let mut text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let mut head = Vec::new();
    text.by_ref().take(1 << 22).read_to_end(&mut head)?;
    let whole = BufReader::with_capacity(1 << 16, head.as_slice().chain(text));
    if libsvm::is_libsvm(&head) { libsvm::read(whole) } else { delimited::read(&head, whole, decimal, role) }
}
