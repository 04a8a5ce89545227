//! Sweeps and threshold studies, run here or in ranges of trials on other processes.

use std::panic::AssertUnwindSafe;

use flipfit::command::{self, Figures, RemoteWorker, SweepRequest, ThresholdRequest, to_json};
use flipfit::{BackendChoice, Hardware};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::notes;
use crate::request::{Columns, Keywords, frames, request};
use crate::waiting::{crashed, raise, wait};

fn backend(name: Option<String>) -> PyResult<Option<BackendChoice>> {
    serde_json::from_value(name.into()).map_err(|error| PyValueError::new_err(error.to_string()))
}

fn closed() -> PyErr {
    PyValueError::new_err("the run is closed")
}

/// A study that has been checked and has its data.
#[pyclass]
pub struct Job {
    /// `None` once started.
    job: Option<command::Job>,
    hardware: Hardware,
}

#[pymethods]
impl Job {
    #[staticmethod]
    fn sweep(py: Python, keywords: Keywords, data: Option<Columns>, test: Option<Columns>) -> PyResult<Self> {
        let (request, frames) = (request::<SweepRequest>(keywords)?, frames(data, test));
        let hardware = request.run.hardware.clone();
        Ok(Self { job: Some(wait(py, &hardware, None, |_| request.load(frames))?), hardware })
    }

    #[staticmethod]
    fn threshold(py: Python, keywords: Keywords) -> PyResult<Self> {
        let request: ThresholdRequest = request(keywords)?;
        let hardware = request.run.hardware.clone();
        Ok(Self { job: Some(wait(py, &hardware, None, |_| request.load())?), hardware })
    }

    /// What a `Worker` is made from.
    fn request(&self, workers_backend: Option<String>) -> PyResult<String> {
        self.job.as_ref().ok_or_else(closed)?.remote_request(backend(workers_backend)?).map_err(raise)
    }

    /// With `workers_backend`, no backend is opened here.
    fn start(&mut self, py: Python, workers_backend: Option<String>) -> PyResult<Run> {
        let (job, workers_backend) = (self.job.take().ok_or_else(closed)?, backend(workers_backend)?);
        let run = wait(py, &self.hardware, None, |_| match workers_backend {
            Some(backend) => job.start_remote(backend),
            None => job.start(),
        })?;
        Ok(Run { notes: notes(&run.notes), run: Some(run), hardware: self.hardware.clone() })
    }
}

#[pyclass]
pub struct Run {
    /// `None` once closed.
    run: Option<command::Run>,
    hardware: Hardware,
    #[pyo3(get)]
    notes: Vec<String>,
}

#[pymethods]
impl Run {
    fn complete(&mut self, py: Python, progress: Bound<PyAny>) -> PyResult<()> {
        let run = self.run.as_mut().ok_or_else(closed)?;
        wait(py, &self.hardware, Some(&progress), |progress| run.complete(progress))
    }

    /// The next range for `Worker.run`, of about one in `count` of the trials, and its share of the work.
    fn next_range(&mut self, count: usize) -> PyResult<Option<(String, f64)>> {
        Ok(self.run.as_mut().ok_or_else(closed)?.next_remote_range(count))
    }

    /// Takes what `Worker.run` returned.
    fn add(&mut self, sums: &str) -> PyResult<()> {
        self.run.as_mut().ok_or_else(closed)?.add_remote(sums).map_err(raise)
    }

    fn finish(&mut self, py: Python) -> PyResult<Results> {
        let run = self.run.as_mut().ok_or_else(closed)?;
        wait(py, &self.hardware, None, |_| {
            let results = run.save().and_then(|()| run.results())?;
            run.write(&results).map(|()| Results(results))
        })
    }

    /// Saves what is finished, and lets go of the folder and the backend.
    fn close(&mut self) -> PyResult<()> {
        self.run.take().map_or(Ok(()), |mut run| run.save().map_err(raise))
    }
}

#[pyclass(frozen)]
pub struct Results(command::Results);

#[pymethods]
impl Results {
    fn summary(&self) -> String {
        to_json(&self.0.summary())
    }

    fn pairs(&self) -> String {
        to_json(&self.0.pairs)
    }

    fn figures(&self) -> Figures {
        self.0.figures()
    }

    fn caveats(&self) -> Vec<String> {
        notes(&self.0.caveats())
    }
}

#[pyclass(frozen)]
pub struct Worker(RemoteWorker);

#[pymethods]
impl Worker {
    #[new]
    fn new(py: Python, request: &str, data: Option<Columns>, test: Option<Columns>) -> PyResult<Self> {
        let frames = frames(data, test);
        wait(py, &Hardware::default(), None, |_| RemoteWorker::open(request, frames)).map(Self)
    }

    fn backend(&self) -> String {
        self.0.backend().to_string()
    }

    fn run(&self, py: Python, range: &str) -> PyResult<String> {
        py.detach(|| std::panic::catch_unwind(AssertUnwindSafe(|| self.0.run(range)))).map_err(crashed)?.map_err(raise)
    }
}
