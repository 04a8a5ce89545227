//! NumPy's .npy, whose columns are x1, x2 and so on, and .npz, which holds a matrix and named vectors.

use std::io::{BufReader, Read, Seek};

use npyz::npz::{NpzArchive, file_name_from_array_name};
use npyz::{DType, NpyFile, Order};

use super::Parsed;
use super::frame::{self, Column, Frame};

pub fn read_array(file: impl Read) -> Parsed<Frame> {
    Ok(Frame { columns: columns(NpyFile::new(file)?, None)?, ..Frame::default() })
}

pub fn read_archive(file: impl Read + Seek) -> Parsed<Frame> {
    let (mut archive, mut frame) = (NpzArchive::new(file)?, Frame::default());
    let mut names: Vec<_> = archive.array_names().map(String::from).collect();
    names.sort();
    if names.is_empty() {
        return Err("it is a zip file without NumPy arrays. Save a spreadsheet as CSV".into());
    }
    for name in &names {
        let mut entry = BufReader::new(archive.zip_archive().by_name(&file_name_from_array_name(name))?);
        let found = columns(NpyFile::new(&mut entry)?, Some(name))?;
        // The checksum is tested only at the entry's end.
        std::io::copy(&mut entry, &mut std::io::sink())?;
        let same_rows = frame.columns.is_empty() || found[0].1.as_ref().map(Column::rows) == Some(frame.rows());
        if !same_rows || frame.columns.iter().any(|(known, _)| *known == found[0].0) {
            return Err(
                format!("it must hold one matrix and vectors with as many rows, but has {}", names.join(", ")).into()
            );
        }
        frame.columns.extend(found);
    }
    Ok(frame)
}

/// A vector keeps its `name`, if it has one.
fn columns(array: NpyFile<impl Read>, name: Option<&str>) -> Parsed<Vec<(String, Option<Column>)>> {
    let (rows, width) = match *array.shape() {
        [rows] if rows > 0 => (rows as usize, 1),
        [rows, width] if rows > 0 && width > 0 => (rows as usize, width as usize),
        ref shape => {
            return Err(format!("an array has shape {shape:?}, and only vectors and matrices can be read").into());
        }
    };
    frame::check_room(rows, width)?;
    let (by_rows, mut columns) = (array.order() == Order::C, vec![Vec::new(); width]);
    columns.iter_mut().for_each(|column| column.reserve_exact(rows));
    macro_rules! read_as {
        ($($code:literal => $type:ty),*) => {
            match array.dtype() {
                $(DType::Plain(code) if code.to_string().ends_with($code) => {
                    let (mut values, (passes, run)) = (array.data::<$type>()?, if by_rows { (rows, 1) } else { (1, rows) });
                    for _ in 0..passes {
                        for column in &mut columns {
                            values.by_ref().take(run).try_for_each(|value| value.map(|value| column.push(value.number())))?;
                        }
                    }
                })*
                other => return Err(format!("an array has type {}, and only numbers can be read", other.descr()).into()),
            }
        };
    }
    read_as!("f8" => f64, "f4" => f32, "b1" => bool, "i1" => i8, "i2" => i16, "i4" => i32, "i8" => i64, "u1" => u8, "u2" => u16, "u4" => u32, "u8" => u64);
    let name = |index: usize| {
        name.filter(|name| width == 1 && !name.eq_ignore_ascii_case("x"))
            .map_or(format!("x{}", index + 1), String::from)
    };
    Ok(columns.into_iter().enumerate().map(|(index, values)| (name(index), Some(Column::Numbers(values)))).collect())
}

trait Number {
    fn number(self) -> f64;
}

macro_rules! numbers {
    ($($type:ty),*) => { $(impl Number for $type { fn number(self) -> f64 { self as f64 } })* };
}
numbers!(f64, f32, i8, i16, i32, i64, u8, u16, u32, u64);

impl Number for bool {
    fn number(self) -> f64 {
        self.into()
    }
}
