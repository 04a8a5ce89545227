//! Sweeps and threshold studies, run here or in shares on other processes.

use flipfit::cli::Command;
use flipfit::cli::options::{Frames, Loaded};
use flipfit::cli::sweep::{RunOptions, caveats};
use flipfit::io::{self, Ledger, to_json};
use flipfit::runtime::{BackendChoice, Hardware};
use flipfit::study::sweep::PartialResult;
use flipfit::study::{Sweep, TrialRange};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::frames::{Columns, frames};
use crate::waiting::{raise, wait};
use crate::{Figures, read};

fn options(command: &Command) -> &RunOptions {
    match command {
        Command::Sweep(arguments) => &arguments.run,
        Command::Threshold(arguments) => &arguments.run,
        _ => unreachable!("the package names the command"),
    }
}

fn load(command: &Command, frames: Frames) -> flipfit::Result<Loaded> {
    match command {
        Command::Sweep(arguments) => arguments.load(frames),
        Command::Threshold(arguments) => arguments.load(),
        _ => unreachable!("the package names the command"),
    }
}

fn not_ours(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(format!("the workers run another version of flipfit: {error}"))
}

#[pyclass]
pub struct Run {
    /// `None` if workers do the fitting.
    sweep: Option<Sweep>,
    /// `None` once closed.
    ledger: Option<Ledger>,
    hardware: Hardware,
    #[pyo3(get)]
    notes: Vec<String>,
}

impl Run {
    fn ledger(&mut self) -> PyResult<&mut Ledger> {
        self.ledger.as_mut().ok_or_else(|| PyValueError::new_err("the run is closed"))
    }
}

#[pymethods]
impl Run {
    /// With `workers_backend` no backend is opened here.
    #[new]
    fn new(
        py: Python,
        words: Vec<String>,
        data: Option<Columns>,
        test: Option<Columns>,
        workers_backend: Option<String>,
    ) -> PyResult<Self> {
        let (command, frames) = (read(words)?, frames(data, test)?);
        let workers_backend = workers_backend
            .map(|name| serde_json::from_value::<BackendChoice>(name.into()))
            .transpose()
            .map_err(not_ours)?;
        let (options, hardware) = (options(&command), options(&command).hardware.or_backend(BackendChoice::Auto));
        let (sweep, ledger, notes) = wait(py, &hardware, None, |_| {
            let loaded = load(&command, frames)?;
            let Some(backend) = workers_backend else {
                return options.open(loaded).map(|(sweep, ledger, notes)| (Some(sweep), ledger, notes));
            };
            let ledger =
                Ledger::open(&loaded.design.into(), backend, "Dask workers".into(), options.storage(loaded.inputs)?)?;
            let notes = [loaded.notes, ledger.notes()].concat();
            Ok((None, ledger, notes))
        })?;
        Ok(Self { sweep, ledger: Some(ledger), hardware, notes })
    }

    fn complete(&mut self, py: Python, progress: Bound<PyAny>) -> PyResult<()> {
        let (Some(sweep), Some(ledger)) = (&self.sweep, &mut self.ledger) else {
            return Err(PyValueError::new_err("the run has no backend"));
        };
        wait(py, &self.hardware, Some(&progress), |progress| ledger.complete(sweep, progress))
    }

    /// What is left to do, cut into at least about `count` tasks for `Worker.run`.
    fn tasks(&mut self, count: usize) -> PyResult<Vec<String>> {
        let Ledger { tallies, missing, .. } = self.ledger()?;
        Ok(tallies.design.cut(missing, count).iter().map(|share| to_json(&(&tallies.design.spec, share))).collect())
    }

    /// Takes what `Worker.run` returned.
    fn add(&mut self, part: &str) -> PyResult<()> {
        self.ledger()?.add(serde_json::from_str(part).map_err(not_ours)?).map_err(raise)
    }

    fn finish(&mut self, py: Python) -> PyResult<Results> {
        let (hardware, ledger) = (self.hardware.clone(), self.ledger()?);
        wait(py, &hardware, None, |_| {
            let results = ledger.save().and_then(|()| ledger.results(&hardware.interrupt))?;
            ledger.write(&results).map(|()| Results(results))
        })
    }

    /// Saves what is finished, and lets go of the folder and the backend.
    fn close(&mut self) -> PyResult<()> {
        self.sweep = None;
        self.ledger.take().map_or(Ok(()), |mut ledger| ledger.save().map_err(raise))
    }
}

#[pyclass(frozen)]
pub struct Results(io::Results);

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
        caveats(&self.0)
    }
}

#[pyclass(frozen)]
pub struct Worker(Sweep, Hardware);

#[pymethods]
impl Worker {
    #[new]
    fn new(py: Python, words: Vec<String>, data: Option<Columns>, test: Option<Columns>) -> PyResult<Self> {
        let (command, frames) = (read(words)?, frames(data, test)?);
        let (options, hardware) = (options(&command), options(&command).hardware.or_backend(BackendChoice::Auto));
        let open = |_: &mut dyn FnMut(f64)| {
            load(&command, frames).and_then(|loaded| options.open_sweep(loaded.design, loaded.data))
        };
        Ok(Self(wait(py, &hardware, None, open)?, hardware))
    }

    /// The backend that `auto` comes to here, or the one that a folder has recorded.
    fn backend(&self) -> String {
        self.0.engine.backend().to_string()
    }

    fn run(&self, py: Python, task: &str) -> PyResult<String> {
        let (spec, share): (flipfit::Spec, TrialRange) = serde_json::from_str(task).map_err(not_ours)?;
        if spec != self.0.design.spec {
            return Err(PyValueError::new_err("a worker sees other data than the client does"));
        }
        let mut whole = PartialResult { share: share.clone(), tally: Default::default(), records: Vec::new() };
        let mut merge = |part: PartialResult| {
            whole.tally.merge(&part.tally);
            Ok(())
        };
        self.1.limit_threads();
        py.detach(|| self.0.run_shares(&[share], None, &mut |_| (), &mut merge)).map_err(raise)?;
        Ok(to_json(&whole))
    }
}
