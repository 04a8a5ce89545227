//! Runs tasks on several workers at once, and hands their checked results over in order.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, mpsc};
use std::time::Duration;

use super::{Engine, Worker};
use crate::Result;
use crate::numeric::parallel::Limit;

/// How far, per worker, results may run ahead of the oldest that is still due. This bounds the memory.
const LEAD: usize = 32;

impl Engine {
    /// `collect` gets each result in the order of `tasks`, so nothing depends on the number of workers. A GPU's results
    /// come only once their worker has passed a later check.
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
        let serve = |number: usize, sender: &mpsc::Sender<_>| -> Result<()> {
            let (mut worker, mut unchecked) = (Worker::new(self, number), Vec::new());
            let hand_over = |worker: &mut Worker, results: &mut Vec<_>| {
                worker.check().map(|()| drop(sender.send(Ok(Ok(std::mem::take(results))))))
            };
            let next = || tasks.lock().ok()?.next();
            while let Some((number, task)) = next() {
                let is_too_far = |due: &mut Option<usize>| due.is_some_and(|due| number > due + LEAD * workers);
                // The result that is due may be one that this worker holds.
                if due.lock().is_ok_and(|mut due| is_too_far(&mut due)) {
                    hand_over(&mut worker, &mut unchecked)?;
                }
                if !due.lock().and_then(|due| moved.wait_while(due, is_too_far)).is_ok_and(|due| due.is_some()) {
                    return Ok(());
                }
                unchecked.push((number, work(&mut worker, task)?));
                if worker.is_check_due() {
                    hand_over(&mut worker, &mut unchecked)?;
                }
            }
            hand_over(&mut worker, &mut unchecked)
        };
        std::thread::scope(|scope| {
            for (number, sender) in vec![sender; workers].into_iter().enumerate() {
                let (limit, serve) = (limit.clone(), &serve);
                scope.spawn(move || {
                    limit.impose();
                    // A panic must reach the collector, or the others would wait for this worker's result for ever.
                    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| serve(number, &sender)));
                    sender.send(outcome.map(|outcome| outcome.map(|()| Vec::new()))).ok();
                });
            }
            let _release = OnDrop(|| announce(None));
            let (mut early, mut next) = (BTreeMap::new(), 0);
            loop {
                match receiver.recv_timeout(Duration::from_millis(100)) {
                    Ok(results) => early.extend(results.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?),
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
