//! `flipfit._native`. The package turns keywords into command-line words, so both fronts read one set of options.

mod fits;
mod frames;
mod runs;
mod waiting;

use flipfit::cli::Command;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

fn read(words: Vec<String>) -> PyResult<Command> {
    Command::read(words).map_err(PyValueError::new_err)
}

/// File names and their SVG.
type Figures = Vec<(String, String)>;

#[pymodule]
mod _native {
    use flipfit::BackendChoice::Auto;
    use flipfit::io::to_json;

    #[pymodule_export]
    use super::fits::{fit, fit_batch, scores};
    use super::frames::{Columns, frames};
    #[pymodule_export]
    use super::runs::{Results, Run, Worker};
    use super::waiting::wait;
    use super::*;

    /// The command line. Returns its exit status.
    #[pyfunction]
    fn main(arguments: Vec<std::ffi::OsString>) -> u8 {
        flipfit::cli::run(arguments)
    }

    /// The rows as JSON, whether the backend agrees, that in words, notes, and the figure.
    #[pyfunction]
    fn verify(
        py: Python,
        words: Vec<String>,
        data: Option<Columns>,
        test: Option<Columns>,
        progress: Bound<PyAny>,
    ) -> PyResult<(String, bool, String, Vec<String>, Figures)> {
        let Command::Verify(arguments) = read(words)? else { unreachable!("the package names the command") };
        let frames = frames(data, test)?;
        let verdict = wait(py, &arguments.hardware.or_backend(Auto), Some(&progress), |progress| {
            arguments.verify(frames, progress)
        })?;
        Ok((to_json(&verdict.rows), verdict.agrees, verdict.conclusion, verdict.notes, verdict.figures))
    }

    /// The claims as JSON, whether they hold, the figures, and notes.
    #[pyfunction]
    fn reproduce(
        py: Python,
        words: Vec<String>,
        progress: Bound<PyAny>,
    ) -> PyResult<(String, bool, Figures, Vec<String>)> {
        let Command::Reproduce(arguments) = read(words)? else { unreachable!("the package names the command") };
        let found =
            wait(py, &arguments.hardware.or_backend(Auto), Some(&progress), |progress| arguments.reproduce(progress))?;
        Ok((to_json(&found.claims), found.holds, found.figures, found.notes))
    }
}
