//! Chooses the backend for a job, and the next one if a GPU fails.

use std::sync::{Arc, RwLock};

use super::cards::Card;
use super::hardware::MOST_THREADS;
use super::{BackendChoice, Hardware, MatrixUnits, Notes, available_memory, trial};
use crate::backend::cpu::Cpu;
use crate::backend::gpu::{self, Adapter, Gpu, Kind, Shaders, Units, Workspace};
use crate::error::require;
use crate::numeric::Interrupt;
use crate::solver::{Backend, Problem};
use crate::{Error, Result};

/// Multiplications per pass, for each core, below which `auto` stays on the CPU: it finishes while a GPU would start.
const WORK_FOR_A_GPU: f64 = 1e9;
/// The same for a GPU that must first prove to be faster, which takes a second or so.
const WORK_FOR_A_TRIAL: f64 = 2e10;
/// Multiplications per pass below which `auto` leaves matrix units alone: they take a second or two to compile for.
const WORK_FOR_MATRIX_UNITS: f64 = 1e12;

pub struct Engine {
    /// The backend while there are no cards.
    on_the_host: BackendChoice,
    cards: RwLock<Vec<Card>>,
    /// Whether the job goes on with the CPU if a GPU fails.
    may_leave_cards: bool,
    /// Whether a GPU's work is checked as it goes. Only `verify`, which reports its own checks, turns that off.
    pub(crate) checks_cards: bool,
    pub(super) memory: Option<u64>,
    pub(super) host_memory: u64,
    pub(super) threads: usize,
    pub interrupt: Interrupt,
    pub notes: Notes,
}

impl Engine {
    /// Opens the backend for `problems`, which add up to `work`, and refuses any that do not fit in memory.
    pub fn open(hardware: &Hardware, problems: &[Problem], work: f64) -> Result<Self> {
        let (on_host, wanted) = (Self::on_host(hardware)?, hardware.device.as_deref());
        let per_core = work / std::thread::available_parallelism().map_or(1, usize::from) as f64;
        let (adapters, needs_trial) = match (hardware.backend, wanted) {
            (BackendChoice::Gpu, _) => return Self::on_adapters(hardware, &gpu::choose(wanted)?, problems, work),
            (BackendChoice::Auto, Some(_)) => match gpu::choose(wanted) {
                Err(Error::NoAdapter) => {
                    hardware.notes.add("the CPU is used, since no GPU adapter was found".into());
                    return on_host.holding(problems);
                }
                adapters => (adapters?, false),
            },
            (backend, Some(wanted)) => {
                return Err(Error::input("device", wanted, format!("--backend {backend} uses no GPU")));
            }
            (BackendChoice::Auto, None) if per_core >= WORK_FOR_A_GPU => match Self::automatic_adapter() {
                Some(adapter) if adapter.kind == Kind::Discrete => (vec![adapter], false),
                Some(adapter) if per_core >= WORK_FOR_A_TRIAL && !problems.is_empty() => (vec![adapter], true),
                _ => return on_host.holding(problems),
            },
            _ => return on_host.holding(problems),
        };
        let if_faster =
            |engine: Self| Ok((!needs_trial || trial::is_faster(&engine, &on_host, problems)?).then_some(engine));
        match Self::on_adapters(hardware, &adapters, problems, work).and_then(if_faster) {
            Ok(Some(engine)) => return Ok(engine),
            Ok(None) => {}
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => hardware.notes.add(format!("the CPU is used, not {}: {error}", adapters[0].name)),
        }
        on_host.holding(problems)
    }

    /// The GPU that `auto` considers for a large job.
    pub fn automatic_adapter() -> Option<Adapter> {
        gpu::adapters().into_iter().find(|adapter| adapter.kind != Kind::Software)
    }

    fn on_host(hardware: &Hardware) -> Result<Self> {
        let threads = hardware.threads.unwrap_or_else(rayon::current_num_threads);
        let limits = format!("it must be from 1 to {MOST_THREADS}");
        require((1..=MOST_THREADS).contains(&threads), "threads", threads, limits)?;
        Ok(Self {
            on_the_host: if hardware.backend == BackendChoice::Reference {
                hardware.backend
            } else {
                BackendChoice::Cpu
            },
            cards: RwLock::default(),
            may_leave_cards: hardware.backend == BackendChoice::Auto,
            checks_cards: true,
            memory: hardware.memory,
            host_memory: available_memory(),
            threads,
            interrupt: hardware.interrupt.clone(),
            notes: hardware.notes.clone(),
        })
    }

    /// Opens one device on each of `adapters`. It uses matrix units if they are wanted, all the adapters have the same,
    /// and they take any of `problems`.
    pub fn on_adapters(hardware: &Hardware, adapters: &[Adapter], problems: &[Problem], work: f64) -> Result<Self> {
        let shaders = hardware.shaders.as_deref().map_or_else(|| Ok(Shaders::default()), Shaders::edited)?;
        let is_wanted = match hardware.matrix_units {
            MatrixUnits::Auto => work >= WORK_FOR_MATRIX_UNITS,
            wanted => wanted == MatrixUnits::Always,
        };
        let are_alike = adapters.iter().all(|adapter| adapter.units == adapters[0].units);
        let (engine, units) = (Self::on_host(hardware)?, adapters[0].units.filter(|units| units.take_any(problems)));
        let open = |units: Option<Units>| {
            let card = |adapter: &Adapter| {
                let gpu = Gpu::open(adapter.clone(), shaders.clone(), units)?;
                Card::new(gpu, problems, work, engine.memory, engine.host_memory)
            };
            adapters.iter().map(card).collect::<Result<Vec<_>>>()
        };
        let cards = match units.filter(|_| is_wanted && are_alike) {
            None => open(None),
            units => open(units).or_else(|error| {
                engine.notes.add(format!("matrix units are not used: {error}"));
                open(None)
            }),
        };
        Self { cards: cards?.into(), ..engine }.holding(problems)
    }

    /// Runs `attempt` again for as long as a GPU fails and there is something else to try. A lost device is opened
    /// again, once. Then matrix units give way to the portable kernels, and under `auto` the GPU to the CPU.
    pub fn recovering<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut was_reopened = false;
        loop {
            let (error, cards) = match (attempt(), self.cards()) {
                (Err(error @ Error::Device(_)), cards) if !cards.is_empty() => (error, cards),
                (outcome, _) => return outcome,
            };
            // The worker that failed first may have met only a consequence of what the device has recorded.
            let error = cards.iter().find_map(|card| card.gpu.check().err()).unwrap_or(error);
            let reopen = |units: Option<Units>| {
                let reopened = |card: &Card| Ok(Card { gpu: card.gpu.reopen(units)?.into(), ..*card });
                cards.iter().map(reopened).collect::<Result<Vec<_>>>().ok()
            };
            let (units, is_lost) = (cards[0].gpu.units, cards.iter().any(|card| card.gpu.is_lost()));
            let may_reopen = is_lost && !std::mem::replace(&mut was_reopened, true);
            let (next, note) = if let Some(next) = may_reopen.then(|| reopen(units)).flatten() {
                (next, "the GPU was lost, and has been opened again".into())
            } else if let Some(next) = units.and_then(|_| reopen(None)) {
                (next, format!("matrix units are not used from here on: {error}"))
            } else if self.may_leave_cards {
                (Vec::new(), format!("{error}. The CPU goes on, and does again what the GPU did since its last check"))
            } else {
                return Err(error);
            };
            self.notes.add(note);
            *self.cards.write().expect("no holder panics") = next;
        }
    }

    /// An engine on each of its cards, which stay open. Without cards, itself.
    pub fn one_for_each_card(self) -> Vec<Self> {
        let cards = self.cards();
        if cards.is_empty() {
            return vec![self];
        }
        let on_card = |card| Self {
            cards: vec![card].into(),
            interrupt: self.interrupt.clone(),
            notes: self.notes.clone(),
            ..self
        };
        cards.into_iter().map(on_card).collect()
    }

    pub(super) fn cards(&self) -> Vec<Card> {
        self.cards.read().expect("no holder panics").clone()
    }

    pub fn gpus(&self) -> Vec<Arc<Gpu>> {
        self.cards().into_iter().map(|card| card.gpu).collect()
    }

    pub fn backend(&self) -> BackendChoice {
        if self.cards().is_empty() { self.on_the_host } else { BackendChoice::Gpu }
    }

    /// The backend, with the names of any GPUs.
    pub fn describe(&self) -> String {
        let gpus = self.gpus();
        let Some(first) = gpus.first() else { return self.on_the_host.to_string() };
        let name = |alike: &[Arc<Gpu>]| match alike {
            [only] => only.adapter.name.clone(),
            _ => format!("{} x {}", alike.len(), alike[0].adapter.name),
        };
        let names = Vec::from_iter(gpus.chunk_by(|a, b| a.adapter.name == b.adapter.name).map(name));
        format!("gpu ({}{})", names.join(", "), first.units.map_or("", |_| ", matrix units"))
    }

    /// Room for one batch of this worker's, unchecked. Workers take the cards in turn. One that is short of memory after
    /// all gives less than `capacity`.
    pub fn workspace(&self, worker: usize, problem: &Problem, capacity: usize) -> Result<Box<dyn Backend>> {
        Ok(match (self.gpus().iter().cycle().nth(worker), self.on_the_host) {
            (Some(gpu), _) => {
                let layout = gpu.layout(problem);
                let workspace = (capacity > 0).then(|| Workspace::new(gpu, problem, &layout, capacity)).flatten();
                Box::new(workspace.ok_or_else(|| Error::device("it has no room for one trial"))?)
            }
            (None, BackendChoice::Reference) => Cpu::<f64>::boxed(problem),
            (None, _) => Cpu::<f32>::boxed(problem),
        })
    }
}
