//! The GPU backend. Trials are drawn on the device, and a round moves a few numbers per fit each way.

mod adapters;
mod buffers;
mod device;
mod kernels;
mod layout;
mod pipelines;
mod profile;
mod shaders;
mod similarity;
mod transfer;
mod units;
mod visible;
mod wire;
mod workspace;

pub use adapters::{Adapter, Kind, adapters, choose};
pub use device::Gpu;
pub use layout::{Layout, Limits};
pub use profile::Profile;
pub use shaders::Shaders;
pub use units::Units;
#[cfg(feature = "internals")]
pub use wire::{pack_round, unpack_reports};
pub use workspace::Workspace;
