//! Runs trials on all workspaces at once, and hands their results over in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;

use super::{Design, Engine};
use crate::Result;
use crate::solver::{Backend, Group, Problem};

/// Multiplications per pass in a piece of CPU work: some milliseconds, against microseconds to hand it over.
const PIECE_WORK: f64 = 2e7;
/// What a fit costs besides its rows, in the same units.
const FIT_OVERHEAD: f64 = 5e3;

impl Engine {
    /// Calls `work` on each loaded batch of `problem`'s groups, and `collect` on what it appends, a whole number of
    /// trials at a time. Trials arrive in order, so no result depends on batches or threads.
    pub fn for_each_batch<T: Send>(
        &self,
        design: &Design,
        problem: &Problem,
        work: impl Fn(&mut dyn Backend, &[Group], &mut Vec<T>) -> Result<()> + Sync,
        mut collect: impl FnMut(Range<usize>, Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let (trials, per_trial) = (design.trials(), design.groups_per_trial(problem));
        let workspaces = self.workspaces(problem, trials.len() * per_trial)?;
        let worth_a_piece =
            (PIECE_WORK / (design.trial_work(problem) + FIT_OVERHEAD * design.fits.len() as f64)) as usize;
        let next = AtomicUsize::new(trials.start);
        let (sender, receiver) = mpsc::sync_channel(workspaces.len());

        let serve = |backend: &mut dyn Backend| {
            let piece = if backend.capacity() > 1 {
                backend.capacity() / per_trial
            } else {
                worth_a_piece.min(trials.len() / 64)
            }
            .max(1);
            let first = next.fetch_add(piece, Ordering::Relaxed);
            let piece = Some(first..trials.end.min(first + piece)).filter(|piece| !piece.is_empty())?;
            let mut results = Vec::new();
            let groups = design.groups(problem, piece.clone());
            let outcome = groups.chunks(backend.capacity()).try_for_each(|batch| {
                backend.load(batch)?;
                work(backend, batch, &mut results)
            });
            Some(outcome.map(|()| (piece, results)))
        };
        self.pool.in_place_scope(|scope| {
            for mut backend in workspaces {
                let (sender, serve) = (sender.clone(), &serve);
                // A worker stops when the trials run out, or when nobody listens any more.
                scope.spawn(move |_| {
                    drop(std::iter::from_fn(|| serve(&mut *backend)).try_for_each(|result| sender.send(result)))
                });
            }
            drop(sender);
            let (mut early, mut due) = (BTreeMap::new(), trials.start);
            for result in receiver {
                let (piece, results) = result?;
                early.insert(piece.start, (piece, results));
                while let Some((piece, results)) = early.remove(&due) {
                    due = piece.end;
                    collect(piece, results)?;
                }
            }
            Ok(())
        })
    }
}
