//! The memory limit, shared out.

use bytesize::ByteSize;
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// In bytes.
#[derive(Clone, Copy)]
pub struct Budget {
    pub bodies: u64,
    pub replies: u64,
    /// For chunks on their way to and from the store.
    pub transfers: u64,
    /// For work and the cache together.
    pub shared: u64,
    /// The most for one step of work.
    pub work: u64,
    /// The most that the cache keeps for long.
    pub cache: u64,
    /// Work of up to this size passes all that waits, and may overdraw by as much.
    pub small: u64,
}

impl Budget {
    pub fn new(limit: Option<ByteSize>) -> anyhow::Result<Self> {
        let limit = limit.map_or_else(|| installed_memory().map(|bytes| bytes / 5 * 4), |limit| Ok(limit.0))?;
        anyhow::ensure!(limit >= 16 << 20, "KRIGED_MEMORY_LIMIT must be at least 16MiB");
        // What is left is for the program itself, which needs about 64 MiB however low the limit is.
        let part = (limit.saturating_sub(64 << 20) / 30).clamp(limit / 64, limit / 32);
        Ok(Self {
            bodies: 4 * part,
            replies: part,
            transfers: part,
            shared: 24 * part,
            work: 20 * part,
            cache: 8 * part,
            small: part,
        })
    }
}

/// The least of the machine's memory and the limits of the process's own cgroup and those above it.
fn installed_memory() -> anyhow::Result<u64> {
    let (mut system, own) = (System::new()?, sysinfo::get_current_pid()?);
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let cgroups = [system.process(own).and_then(Process::cgroup_limits), system.cgroup_limits()];
    Ok(cgroups.into_iter().flatten().map(|limits| limits.total_memory).fold(system.total_memory(), u64::min))
}
