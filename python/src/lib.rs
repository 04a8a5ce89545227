//! `flipfit._native`: Python's front on flipfit's commands.

mod fits;
mod request;
mod runs;
mod waiting;

use pyo3::prelude::*;

/// Notes for the user, with keywords for the flags in them.
fn notes(notes: &[String]) -> Vec<String> {
    notes.iter().map(|note| flipfit::command::as_keywords(note)).collect()
}

#[pymodule]
mod _native {
    use flipfit::command::{
        Figures, Options, ReproduceRequest, SweepRequest, ThresholdRequest, VerifyRequest, as_keywords, to_json,
    };
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::fits::{fit, fit_batch, fits_log_odds, scores};
    use super::notes;
    use super::request::{Columns, Keywords, frames, request};
    #[pymodule_export]
    use super::runs::{Job, Results, Run, Worker};
    use super::waiting::wait;

    /// The command line. Returns its exit status.
    #[pyfunction]
    fn main(arguments: Vec<std::ffi::OsString>) -> u8 {
        flipfit::cli::run(arguments)
    }

    /// The name and help of each option of a study.
    #[pyfunction]
    fn options(study: &str) -> PyResult<Vec<(&'static str, String)>> {
        let declarations = match study {
            "sweep" => SweepRequest::declarations(),
            "threshold" => ThresholdRequest::declarations(),
            "verify" => VerifyRequest::declarations(),
            "reproduce" => ReproduceRequest::declarations(),
            _ => return Err(PyValueError::new_err(format!("there is no study {study}"))),
        };
        Ok(declarations.into_iter().map(|option| (option.name, as_keywords(&option.help))).collect())
    }

    /// The rows as JSON, whether the backend agrees, that in words, notes, and the figure.
    #[pyfunction]
    fn verify(
        keywords: Keywords,
        data: Option<Columns>,
        test: Option<Columns>,
        progress: Bound<PyAny>,
    ) -> PyResult<(String, bool, String, Vec<String>, Figures)> {
        let (request, frames) = (request::<VerifyRequest>(keywords)?, frames(data, test));
        let found = wait(progress.py(), &request.hardware, Some(&progress), |progress| request.run(frames, progress))?;
        Ok((to_json(&found.rows), found.agrees, found.conclusion, notes(&found.notes), found.figures))
    }

    /// The claims as JSON, whether they hold, the figures, and notes.
    #[pyfunction]
    fn reproduce(
        name: &str,
        keywords: Keywords,
        progress: Bound<PyAny>,
    ) -> PyResult<(String, bool, Figures, Vec<String>)> {
        let request: ReproduceRequest = request(keywords)?;
        let found = wait(progress.py(), &request.hardware, Some(&progress), |progress| request.run(name, progress))?;
        Ok((to_json(&found.claims), found.holds, found.figures, notes(&found.notes)))
    }
}
