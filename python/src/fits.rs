//! Fits to arrays: many at once, or one exactly.

use flipfit::command::{FitOptions, to_json};
use flipfit::solver::Status;
use flipfit::{Batch, Dataset, FitSpec, Hardware, Loss, Scorer};
use numpy::ndarray::Axis;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::request::{Keywords, request};
use crate::waiting::wait;

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[derive(FromPyObject)]
pub enum Numbers<'py> {
    Single(PyReadonlyArray1<'py, f32>),
    Double(PyReadonlyArray1<'py, f64>),
}

fn read(keywords: Keywords) -> PyResult<(FitSpec, Hardware)> {
    request(keywords).map(|options: FitOptions| (options.spec(), options.hardware))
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

/// Flat arrays in and out, as `Batch` lays them out. A status is its place in `Status`, or -1 for a problem that is not
/// valid.
#[pyfunction]
pub fn fit_batch<'py>(
    keywords: Keywords,
    x: Numbers<'py>,
    y: PyReadonlyArray1<'py, i8>,
    shape: (usize, usize),
    row_weights: Option<PyReadonlyArray1<'py, f64>>,
    progress: Bound<'py, PyAny>,
) -> PyResult<(Vector<'py, i8>, Vector<'py, f64>, Vector<'py, f64>)> {
    let ((spec, hardware), py, y, row_weights) = (
        read(keywords)?,
        progress.py(),
        y.as_slice()?,
        row_weights.as_ref().map(|weights| weights.as_slice()).transpose()?,
    );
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

/// The status, the objective, the scorer as JSON, and whether that scorer is what the objective asks for.
#[pyfunction]
pub fn fit(
    py: Python,
    keywords: Keywords,
    x: PyReadonlyArray2<f64>,
    y: PyReadonlyArray1<bool>,
) -> PyResult<(String, f64, String, bool)> {
    let ((spec, hardware), data) = (read(keywords)?, Dataset::new(columns(&x), y.as_array().to_vec()));
    let fitted = wait(py, &hardware, None, |_| spec.run(&data, &hardware))?;
    Ok((
        fitted.status.to_string(),
        fitted.objective,
        to_json(&fitted.scorer),
        fitted.status == Status::Converged || fitted.is_direction,
    ))
}

#[pyfunction]
pub fn scores<'py>(
    py: Python<'py>,
    keywords: Keywords,
    scorer: &str,
    x: PyReadonlyArray2<f64>,
) -> PyResult<Vector<'py, f64>> {
    let ((_, hardware), columns) = (read(keywords)?, columns(&x));
    let scorer: Scorer = serde_json::from_str(scorer).map_err(|error| PyValueError::new_err(error.to_string()))?;
    Ok(wait(py, &hardware, None, |_| scorer.scores(&columns, &hardware))?.into_pyarray(py))
}

/// Whether `loss` names a loss whose scores are log-odds.
#[pyfunction]
pub fn fits_log_odds(loss: String) -> bool {
    serde_json::from_value(loss.into()).is_ok_and(Loss::fits_log_odds)
}
