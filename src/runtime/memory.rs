//! How much memory a run may take.

use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::Error;
use crate::solver::Problem;

/// What the host can spare now, within any container's limit.
pub fn available_memory() -> u64 {
    let memory = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let Ok(system) = System::new_with_specifics(memory) else { return u64::MAX };
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    system.available_memory().min(in_container) / 10 * 9
}

/// One trial of `problem` needs `needed` bytes, which is more than `room` describes.
pub fn beyond(problem: &Problem, needed: u64, room: impl std::fmt::Display) -> Error {
    let reason =
        format!("with {} columns one trial needs {} of memory, more than {room}", problem.width, ByteSize(needed));
    Error::input("n", problem.rows, reason)
}
