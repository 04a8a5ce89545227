//! Python's keywords and columns, as typed requests and frames.

use std::ffi::OsString;

use flipfit::command::{Column, Frame, Frames, Options, Texts, Value};
use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::waiting::raise;

/// What the package has made of a keyword's value.
#[derive(FromPyObject)]
pub enum Plain {
    Flag(bool),
    Integer(i128),
    Real(f64),
    Text(OsString),
    List(Vec<Plain>),
}

impl From<Plain> for Value {
    fn from(plain: Plain) -> Self {
        match plain {
            Plain::Flag(flag) => Self::Flag(flag),
            Plain::Integer(integer) => Self::Integer(integer),
            Plain::Real(real) => Self::Real(real),
            Plain::Text(text) => Self::Text(text),
            Plain::List(items) => Self::List(items.into_iter().map(Self::from).collect()),
        }
    }
}

/// A value of `None` leaves the option at its default.
pub type Keywords = Vec<(String, Option<Plain>)>;

pub fn request<T: Options>(keywords: Keywords) -> PyResult<T> {
    let mut request = T::default();
    for (name, value) in keywords {
        let is_known = match value {
            Some(value) => request.set(&name, &value.into()).map_err(raise)?,
            None => T::declarations().iter().any(|option| option.name == name),
        };
        if !is_known {
            return Err(PyTypeError::new_err(format!("unexpected keyword '{name}'")));
        }
    }
    Ok(request)
}

#[derive(FromPyObject)]
pub enum Cells<'py> {
    Numbers(PyReadonlyArray1<'py, f64>),
    /// The empty text is a missing cell.
    Texts(Vec<String>),
}

pub type Columns<'py> = Vec<(String, Cells<'py>)>;

pub fn frames(data: Option<Columns>, test: Option<Columns>) -> Frames {
    let column = |cells: Cells| match cells {
        Cells::Numbers(numbers) => Column::Numbers(numbers.as_array().to_vec()),
        Cells::Texts(cells) => {
            let mut texts = Texts::default();
            cells.iter().for_each(|cell| texts.push(cell));
            Column::Text(texts)
        }
    };
    let frame =
        |source, columns: Columns| Frame::new(source, columns.into_iter().map(|(name, cells)| (name, column(cells))));
    Frames { data: data.map(|columns| frame("data", columns)), test: test.map(|columns| frame("test", columns)) }
}
