//! A study whose trials other processes fit. They are sent one request and then ranges of trials, and send back sums.
//! All three go as JSON.

use std::fs::File;
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::inputs::Inputs;
use super::run::RunOptions;
use super::sweep::Loaded;
use super::{Frames, Job, Run, to_json};
use crate::runtime::{BackendChoice, Hardware, claim_card};
use crate::study::sweep::{PartialResult, Sums};
use crate::study::{Design, Spec, Sweep, SweepData, TrialRange};
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
struct RemoteRequest {
    spec: Spec,
    inputs: Inputs,
    hardware: Hardware,
    /// Whether the run is on GPUs, so that `auto` takes one for it.
    is_on_gpus: bool,
}

/// What a worker sends back for a range of trials.
#[derive(Serialize, Deserialize)]
struct Reply {
    part: PartialResult,
    notes: Vec<String>,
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
        let (mut hardware, backend) = (hardware.clone(), self.recorded.or(backend));
        if let Some(backend) = backend.filter(|&backend| backend != BackendChoice::Gpu) {
            (hardware.backend, hardware.device) = (backend, None);
            // A cluster already runs a task on each of a worker's threads.
            hardware.threads.get_or_insert(1);
        }
        let is_on_gpus = backend.unwrap_or(hardware.backend) == BackendChoice::Gpu;
        let request = RemoteRequest { spec: self.loaded.design.spec().clone(), inputs, hardware, is_on_gpus };
        serde_json::to_string(&request).map_err(|error| Error::input("data", "", error))
    }

    /// Opens the folder, and no backend.
    pub fn start_remote(self, backend: BackendChoice) -> Result<Run> {
        let Loaded { design, remembered, notes, .. } = self.loaded;
        Run::open(
            &design.into(),
            (self.recorded.unwrap_or(backend), "Dask workers".into()),
            &self.options,
            remembered,
            notes,
        )
    }
}

impl Run {
    /// Takes the next range of the missing trials, for `RemoteWorker::run`. It is about one of `count` equal parts of all
    /// that were missing, so that `count` can follow the size of the cluster. Also returns its share of them.
    pub fn next_remote_range(&mut self, count: usize) -> Option<(String, f64)> {
        let design = &self.result.design;
        let range = design.front_of(self.missing.first()?, self.missing_work / count as f64);
        self.missing[0].trials.start = range.trials.end;
        self.missing.retain(|range| !range.trials.is_empty());
        Some((to_json(&range), design.work_of(std::slice::from_ref(&range)) / self.missing_work))
    }

    /// Takes what `RemoteWorker::run` returned.
    pub fn add_remote(&mut self, reply: &str) -> Result<()> {
        let Reply { part, notes } = parse(reply)?;
        notes.into_iter().for_each(|note| self.hardware_notes.add(format!("on a worker, {note}")));
        self.add(part)
    }
}

/// One process's part in a study.
pub struct RemoteWorker {
    sweep: Sweep,
    hardware: Hardware,
    /// One range fills a GPU and its memory, so the threads of a process take turns.
    turn: Mutex<()>,
    /// Keeps the other processes of this machine on other cards.
    _claim: Option<File>,
}

impl RemoteWorker {
    /// Reads the data and opens the backend.
    pub fn open(request: &str, frames: Frames) -> Result<Self> {
        let RemoteRequest { spec, inputs, mut hardware, is_on_gpus } = parse(request)?;
        let mut _claim = None;
        if is_on_gpus && hardware.device.is_none() {
            let (card, claim) = claim_card().unzip();
            (hardware.device, _claim) = (Some(card.unwrap_or(0).to_string()), claim);
        }
        hardware.limit_threads();
        let data = inputs.load(frames, spec.intercept, &mut Vec::new())?;
        if data.as_ref().map(SweepData::summary) != spec.data {
            return Err(Error::Conflict("a worker sees other data than the client does".into()));
        }
        Ok(Self { sweep: Sweep::open(Design::new(&spec)?, data, &hardware)?, hardware, turn: Mutex::default(), _claim })
    }

    /// The backend that the request comes to on this machine.
    pub fn backend(&self) -> BackendChoice {
        self.sweep.engine.backend()
    }

    /// Fits one range of trials, and returns their sums.
    pub fn run(&self, range: &str) -> Result<String> {
        let (range, mut sums): (TrialRange, _) = (parse(range)?, Sums::default());
        let _turn = (self.backend() == BackendChoice::Gpu).then(|| self.turn.lock());
        self.hardware.limit_threads();
        self.sweep.run_ranges(std::slice::from_ref(&range), None, &mut |_| (), &mut |part| {
            sums.merge(&part.sums);
            Ok(())
        })?;
        Ok(to_json(&Reply { part: PartialResult { range, sums, fits: Vec::new() }, notes: self.hardware.notes.take() }))
    }
}
