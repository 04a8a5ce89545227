//! Ending a job early.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::{Error, Result};

/// Lets any thread end a job within one round.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Makes the job return `Error::Interrupted`.
    pub fn raise(&self) {
        self.0.store(true, std::sync::atomic::Ordering::Relaxed);
    }

    /// Fails once it has been raised.
    pub fn check(&self) -> Result<()> {
        if self.0.load(std::sync::atomic::Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
