//! Columns from Python, as if they had been read from a file.

use flipfit::cli::options::Frames;
use flipfit::io::data::Column;
use flipfit::io::data::{Frame, Texts};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

#[derive(FromPyObject)]
pub enum Values<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    /// The empty text is a missing cell.
    Texts(Vec<String>),
}

pub type Columns<'py> = Vec<(String, Values<'py>)>;

pub fn frames(data: Option<Columns>, test: Option<Columns>) -> PyResult<Frames> {
    let column = |values: Values| match values {
        Values::Numbers(numbers) => Column::Numbers(numbers.as_array().to_vec()),
        Values::Texts(cells) => {
            let mut texts = Texts::default();
            cells.iter().for_each(|cell| texts.push(cell));
            Column::Text(texts)
        }
    };
    let frame = |source: &str, columns: Columns| Frame {
        source: source.into(),
        columns: columns.into_iter().map(|(name, values)| (name, Some(column(values)))).collect(),
        ..Frame::default()
    };
    Ok(Frames { data: data.map(|columns| frame("data", columns)), test: test.map(|columns| frame("test", columns)) })
}
