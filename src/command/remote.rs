//! A study whose trials other processes fit. They are sent one request and then ranges of trials, and send back sums.
//! All three go as JSON.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::run::RunOptions;
use super::sweep::Loaded;
use super::{Frames, Job, Run, to_json};
use crate::runtime::{BackendChoice, Hardware};
use crate::study::sweep::{PartialResult, Sums};
use crate::study::{Design, Spec, Sweep, SweepData, TrialRange};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct RemoteRequest {
    spec: Spec,
    inputs: Inputs,
    hardware: Hardware,
}

fn parse<T: DeserializeOwned>(message: &str) -> Result<T> {
    serde_json::from_str(message)
        .map_err(|error| Error::Conflict(format!("the workers run another version of flipfit: {error}")))
}

impl Job {
    /// What `RemoteWorker::open` takes. Once one worker has chosen a `backend`, all must use it.
    pub fn remote_request(&self, backend: Option<BackendChoice>) -> Result<String> {
        let (RunOptions { keep, export, profile, hardware, .. }, inputs) = (&self.options, self.loaded.inputs.clone());
        if keep.is_some() || export.is_some() || *profile {
            return Err(Error::Conflict(
                "--keep, --export and --profile do not work with a client: use --shard and `flipfit merge`".into(),
            ));
        }
        let mut hardware = Hardware { backend: backend.unwrap_or(hardware.backend), ..hardware.clone() };
        // A cluster already runs a task on each of a worker's threads.
        if backend.is_some_and(|backend| backend != BackendChoice::Gpu) {
            hardware.threads.get_or_insert(1);
        }
        let request = RemoteRequest { spec: self.loaded.design.spec().clone(), inputs, hardware };
        serde_json::to_string(&request).map_err(|error| Error::input("data", "", error))
    }

    /// Opens the folder, and no backend.
    pub fn start_remote(self, backend: BackendChoice) -> Result<Run> {
        let Loaded { design, remembered, notes, .. } = self.loaded;
        Run::open(&design.into(), (backend, "Dask workers".into()), &self.options, remembered, notes)
    }
}

impl Run {
    /// The missing trials, cut into at least about `count` ranges for `RemoteWorker::run`.
    pub fn remote_ranges(&self, count: usize) -> Vec<String> {
        self.result.design.cut(&self.missing, count).iter().map(to_json).collect()
    }

    /// Takes what `RemoteWorker::run` returned.
    pub fn add_remote(&mut self, sums: &str) -> Result<()> {
        self.add(parse(sums)?)
    }
}

/// One process's part in a study.
pub struct RemoteWorker {
    sweep: Sweep,
    hardware: Hardware,
}

impl RemoteWorker {
    /// Reads the data and opens the backend.
    pub fn open(request: &str, frames: Frames) -> Result<Self> {
        let RemoteRequest { spec, inputs, hardware } = parse(request)?;
        hardware.limit_threads();
        let data = inputs.load(frames, spec.intercept, &mut Vec::new())?;
        if data.as_ref().map(SweepData::summary) != spec.data {
            return Err(Error::Conflict("a worker sees other data than the client does".into()));
        }
        Ok(Self { sweep: Sweep::open(Design::new(&spec)?, data, &hardware)?, hardware })
    }

    /// The backend that the request comes to on this machine.
    pub fn backend(&self) -> BackendChoice {
        self.sweep.engine.backend()
    }

    /// Fits one range of trials, and returns their sums.
    pub fn run(&self, range: &str) -> Result<String> {
        let (range, mut sums): (TrialRange, _) = (parse(range)?, Sums::default());
        self.hardware.limit_threads();
        self.sweep.run_ranges(std::slice::from_ref(&range), None, &mut |_| (), &mut |part| {
            sums.merge(&part.sums);
            Ok(())
        })?;
        Ok(to_json(&PartialResult { range, sums, fits: Vec::new() }))
    }
}
