//! Fits to arrays: many at once, or one exactly.

use flipfit::cli::Command;
use flipfit::data::Dataset;
use flipfit::io::to_json;
use flipfit::runtime::{BackendChoice, Engine, Hardware};
use flipfit::study::batch::Batch;
use flipfit::study::fit::{FitSpec, Scorer};
use numpy::ndarray::Axis;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::read;
use crate::waiting::wait;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
pub enum Numbers<'py> {
    Single(PyReadonlyArray1<'py, f32>),
    Double(PyReadonlyArray1<'py, f64>),
}

fn request(words: Vec<String>) -> PyResult<(FitSpec, Hardware)> {
    let Command::Fit(arguments) = read(words)? else { unreachable!("the package names the command") };
    Ok((arguments.spec(), arguments.hardware.or_backend(BackendChoice::Auto)))
}

fn columns(x: &PyReadonlyArray2<f64>) -> Vec<Vec<f64>> {
    let x = x.as_array();
    let mut columns: Vec<_> = (0..x.ncols()).map(|_| Vec::with_capacity(x.nrows())).collect();
    // A few rows at a time, which stay in cache.
    for rows in x.axis_chunks_iter(Axis(0), 64) {
        columns.iter_mut().zip(rows.columns()).for_each(|(column, values)| column.extend(values));
    }
    columns
}

/// Flat arrays in and out, as `Batch` lays them out. A status is its place in `Status`, or -1 for a problem that is not valid.
#[pyfunction]
pub fn fit_batch<'py>(
    words: Vec<String>,
    x: Numbers<'py>,
    y: PyReadonlyArray1<'py, i8>,
    shape: (usize, usize),
    row_weights: Option<Vec<f64>>,
    progress: Bound<'py, PyAny>,
) -> PyResult<(Vector<'py, i8>, Vector<'py, f64>, Vector<'py, f64>)> {
    let ((spec, hardware), py, y, row_weights) =
        (request(words)?, progress.py(), y.as_slice()?, row_weights.as_deref());
    macro_rules! fit {
        ($x:expr) => {{
            let batch = Batch { x: $x.as_slice()?, y, n: shape.0, d: shape.1, row_weights, starts: None };
            wait(py, &hardware, Some(&progress), |progress| batch.fit(&spec, &hardware, progress))?
        }};
    }
    let fits = match &x {
        Numbers::Single(x) => fit!(x),
        Numbers::Double(x) => fit!(x),
    };
    let status: Vec<_> = fits.status.iter().map(|status| status.map_or(-1, |status| status as i8)).collect();
    Ok((status.into_pyarray(py), fits.objective.into_pyarray(py), fits.weights.into_pyarray(py)))
}

/// The status, the objective, and the scorer as JSON.
#[pyfunction]
pub fn fit(
    py: Python,
    words: Vec<String>,
    x: PyReadonlyArray2<f64>,
    y: PyReadonlyArray1<bool>,
) -> PyResult<(String, f64, String)> {
    let ((spec, hardware), data) = (request(words)?, Dataset::new(columns(&x), y.as_array().to_vec()));
    let fitted = wait(py, &hardware, None, |_| spec.run(&data, &hardware))?;
    Ok((fitted.status.to_string(), fitted.objective, to_json(&fitted.scorer)))
}

#[pyfunction]
pub fn scores<'py>(
    py: Python<'py>,
    words: Vec<String>,
    scorer: &str,
    x: PyReadonlyArray2<f64>,
) -> PyResult<Vector<'py, f64>> {
    let ((_, hardware), columns) = (request(words)?, columns(&x));
    let scorer = serde_json::from_str::<Scorer>(scorer).ok().filter(|scorer| scorer.width() == Some(columns.len()));
    let scorer = scorer.ok_or_else(|| PyValueError::new_err("the scorer does not fit these columns"))?;
    Ok(wait(py, &hardware, None, |_| scorer.scores(&Engine::open(&hardware, &[], 0.0)?, &columns))?.into_pyarray(py))
}
