//! Runs tasks on several workers at once, and hands their results over in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Condvar, Mutex, mpsc};
use std::time::Duration;

use super::{Engine, Plan};
use crate::Result;
use crate::numeric::parallel::Limit;
use crate::solver::{Backend, Problem};

/// Multiplications per pass in a piece of CPU work: some milliseconds, against microseconds to hand it over.
const PIECE_WORK: f64 = 2e7;
/// What a fit costs besides its rows, counted as multiplications.
const FIT_OVERHEAD: f64 = 5e3;
/// How far, per worker, results may run ahead of the oldest that is still due. This bounds the memory.
const LEAD: usize = 32;

/// One thread's hold on the engine. It keeps its backend for as long as its tasks have the same key.
pub struct Worker<'a> {
    pub engine: &'a Engine,
    held: Option<(usize, Box<dyn Backend>)>,
}

impl<'a> Worker<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self { engine, held: None }
    }

    pub fn backend(&mut self, key: usize, problem: &Problem, capacity: usize) -> Result<&mut dyn Backend> {
        let kept = self.held.take().filter(|(held, _)| *held == key);
        let held = kept.map_or_else(|| self.engine.workspace(problem, capacity).map(|backend| (key, backend)), Ok)?;
        Ok(&mut *self.held.insert(held).1)
    }
}

impl Plan {
    /// Cuts `range` at multiples of `unit` into pieces worth handing to a worker.
    /// A unit has `groups` groups with `fits` fits in all, and one pass over it takes `work` multiplications.
    pub fn pieces(
        &self,
        range: Range<usize>,
        unit: usize,
        groups: usize,
        fits: usize,
        work: f64,
    ) -> impl Iterator<Item = Range<usize>> + Send + use<> {
        let worth_a_piece = (PIECE_WORK / (work + FIT_OVERHEAD * fits as f64)) as usize;
        let units = if self.capacity > 1 {
            self.capacity / groups.max(1)
        } else {
            worth_a_piece.min(range.len() / unit / (8 * self.workers))
        };
        cut_at_multiples(range, unit, units.max(1) * unit)
    }
}

/// Pieces of `size`, which is a multiple of `unit`, that meet at multiples of `unit`.
pub fn cut_at_multiples(range: Range<usize>, unit: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Send {
    (range.start / unit * unit..range.end)
        .step_by(size)
        .map(move |start| start.max(range.start)..range.end.min(start + size))
}

impl Engine {
    /// `collect` gets each result in the order of `tasks`, so nothing depends on the number of workers.
    /// While it waits it is called with `None` ten times a second.
    pub fn run<Task: Send, T: Send>(
        &self,
        workers: usize,
        tasks: impl Iterator<Item = Task> + Send,
        work: impl Fn(&mut Worker, Task) -> Result<T> + Sync,
        mut collect: impl FnMut(Option<T>) -> Result<()>,
    ) -> Result<()> {
        let tasks = Mutex::new(tasks.enumerate());
        // The number of the result that is due, or `None` once no more are wanted.
        let (due, moved) = (Mutex::new(Some(0)), Condvar::new());
        let announce = |next| {
            *due.lock().expect("no holder panics") = next;
            moved.notify_all();
        };
        let (sender, receiver) = mpsc::channel();
        let limit = Limit::of_this_thread();
        let serve = |sender: mpsc::Sender<_>| {
            limit.clone().impose();
            let mut worker = Worker::new(self);
            loop {
                let (number, task) = tasks.lock().ok()?.next()?;
                (*moved
                    .wait_while(due.lock().ok()?, |due| due.is_some_and(|due| number > due + LEAD * workers))
                    .ok()?)?;
                // A panic must reach the collector, or the others would wait for this result for ever.
                let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&mut worker, task)));
                sender.send((number, result)).ok()?;
            }
        };
        std::thread::scope(|scope| {
            for sender in vec![sender; workers] {
                scope.spawn(|| -> Option<()> { serve(sender) });
            }
            let _release = OnDrop(|| announce(None));
            let (mut early, mut next) = (BTreeMap::new(), 0);
            loop {
                match receiver.recv_timeout(Duration::from_millis(100)) {
                    Ok((number, result)) => {
                        drop(early.insert(number, result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?))
                    }
                    Err(mpsc::RecvTimeoutError::Timeout) => collect(None)?,
                    Err(mpsc::RecvTimeoutError::Disconnected) => return Ok(()),
                }
                while let Some(result) = early.remove(&next) {
                    collect(Some(result))?;
                    next += 1;
                    announce(Some(next));
                }
                self.interrupt.check()?;
            }
        })
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
