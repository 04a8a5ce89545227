//! `devices`.

use crate::backend::gpu::{self, Adapter};
use crate::runtime::Engine;

pub struct Devices {
    /// Best first.
    pub adapters: Vec<Adapter>,
    /// The adapter that `--backend auto` takes for a large job.
    pub automatic: Option<Adapter>,
}

pub fn devices() -> Devices {
    Devices { adapters: gpu::adapters(), automatic: Engine::automatic_adapter() }
}
