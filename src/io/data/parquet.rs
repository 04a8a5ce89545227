//! Parquet files with flat columns of numbers, truth values or text.

use std::fs::File;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use super::Parsed;
use super::frame::{self, Column, Frame, Role, Texts};

pub fn read(file: File, role: &dyn Fn(&str) -> Role) -> Parsed<Frame> {
    let reader = SerializedFileReader::new(file)?;
    let metadata = reader.metadata().file_metadata();
    let fields = metadata.schema().get_fields();
    frame::check_room(metadata.num_rows() as usize, fields.len())?;
    // pandas stores an index that is not a plain range as a column of this name.
    let wanted = |name: &str| role(name) != Role::Skip && !name.starts_with("__index_level_");
    let mut columns: Vec<_> = fields
        .iter()
        .map(|field| (field.name().to_owned(), wanted(field.name()).then(|| Column::Numbers(Vec::new()))))
        .collect();
    for (row, record) in reader.get_row_iter(None)?.enumerate() {
        for ((name, column), (_, field)) in columns.iter_mut().zip(record?.get_column_iter()) {
            if let Some(column) = column {
                push(column, field, role(name)).ok_or_else(|| {
                    format!(
                        "{}: {field} is neither a number nor text. Leave it out with --ignore",
                        frame::place(None, row, name)
                    )
                })?;
            }
        }
    }
    Ok(Frame { columns, ..Frame::default() })
}

fn push(column: &mut Column, field: &Field, role: Role) -> Option<()> {
    let number = match *field {
        Field::Str(ref text) => return push_text(column, text),
        Field::Bool(truth) if role == Role::Text => return push_text(column, &truth.to_string()),
        Field::Null => f64::NAN,
        Field::Bool(truth) => truth.into(),
        Field::Float(number) => number.into(),
        Field::Double(number) => number,
        Field::Long(number) => number as f64,
        Field::Int(number) => number.into(),
        Field::Byte(_)
        | Field::Short(_)
        | Field::UByte(_)
        | Field::UShort(_)
        | Field::UInt(_)
        | Field::ULong(_)
        | Field::Float16(_)
        | Field::Decimal(_) => field.to_string().parse().ok()?,
        _ => return None,
    };
    match column {
        Column::Numbers(numbers) => numbers.push(number),
        Column::Text(texts) => texts.push(""),
    }
    Some(())
}

/// A column counts as numbers until its first text, before which it can only have had nulls.
fn push_text(column: &mut Column, text: &str) -> Option<()> {
    let mut texts = std::mem::replace(column, Column::Text(Texts::default())).into_texts();
    texts.push(text);
    *column = Column::Text(texts);
    Some(())
}
