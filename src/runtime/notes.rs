//! What a job has to say of its hardware.

use std::sync::{Arc, Mutex};

/// Gathers what the user should know of the device that a job ran on, such as why it left a GPU. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Notes(Arc<Mutex<Gathered>>);

#[derive(Debug, Default)]
struct Gathered {
    all: Vec<String>,
    taken: usize,
}

impl Notes {
    /// The notes that have come since the last call. One that has come before is not repeated.
    pub fn take(&self) -> Vec<String> {
        let Gathered { all, taken } = &mut *self.0.lock().expect("no holder panics");
        all[std::mem::replace(taken, all.len())..].into()
    }

    pub(crate) fn add(&self, note: String) {
        let Gathered { all, .. } = &mut *self.0.lock().expect("no holder panics");
        if !all.contains(&note) {
            all.push(note);
        }
    }
}
