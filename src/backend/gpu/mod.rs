//! The GPU backend. Trials are drawn on the device, and a round moves a few numbers per fit each way.

mod adapters;
mod agreement;
mod buffers;
mod device;
mod kernels;
mod layout;
mod profile;
mod shaders;
mod similarity;
mod transfer;
mod units;
mod wire;
mod workspace;

pub use adapters::{Adapter, adapters, choose};
pub use agreement::check_agreement;
pub use device::Gpu;
pub use layout::Layout;
pub use profile::Profile;
pub use shaders::Shaders;
pub use units::Units;
pub use workspace::Workspace;
