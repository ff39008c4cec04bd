//! Admission to threads and memory, by estimated cost.
//!
//! Long work runs one job at a time on a pool of low priority. Short work runs beside it, a job for
//! each thread. Trivial work never waits.

use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::gp::solver::Cost;
use crate::wire::{Failure, Result};

const TRIVIAL: Cost = Cost { flops: 3e7, bytes: 1 << 20 };
const SHORT_FLOPS: f64 = 1e10;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Lane {
    Trivial,
    Short,
    Long,
}

impl Lane {
    pub fn of(cost: Cost) -> Self {
        match () {
            () if cost.flops <= TRIVIAL.flops && cost.bytes <= TRIVIAL.bytes => Self::Trivial,
            () if cost.flops <= SHORT_FLOPS => Self::Short,
            () => Self::Long,
        }
    }
}

/// Bytes as a semaphore. It counts kibibytes, since permits are taken in 32 bits.
#[derive(Clone)]
pub struct Memory {
    free: Arc<Semaphore>,
    pub limit: u64,
}

pub fn kibibytes(bytes: u64) -> u32 {
    bytes.div_ceil(1024).try_into().unwrap_or(u32::MAX)
}

impl Memory {
    pub fn new(limit: u64) -> Self {
        Self { free: Arc::new(Semaphore::new(kibibytes(limit) as usize)), limit }
    }

    pub fn try_take(&self, bytes: u64) -> Option<OwnedSemaphorePermit> {
        self.free.clone().try_acquire_many_owned(kibibytes(bytes)).ok()
    }

    pub fn taken(&self) -> u64 {
        self.limit.saturating_sub(1024 * self.free.available_permits() as u64)
    }
}

pub struct Lanes {
    short: Arc<Semaphore>,
    long: Arc<Semaphore>,
    pub long_pool: ThreadPool,
    pub memory: Memory,
}

/// What one task holds. It keeps the long lane from step to step, so it queues only once.
#[derive(Default)]
pub struct Permits {
    long: Option<OwnedSemaphorePermit>,
    short: Option<OwnedSemaphorePermit>,
    pub memory: Option<OwnedSemaphorePermit>,
}

impl Permits {
    pub fn end_step(&mut self) {
        (self.short, self.memory) = (None, None);
    }
}

impl Lanes {
    pub fn new(threads: usize, memory_limit: u64) -> anyhow::Result<Self> {
        // Only the first service in a process can size the shared pool.
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "short-work".into()).build_global().ok();
        let long_pool = ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "long-work".into());
        Ok(Self {
            short: Arc::new(Semaphore::new(threads)),
            long: Arc::new(Semaphore::new(1)),
            long_pool: long_pool.start_handler(|_| lower_priority()).build()?,
            memory: Memory::new(memory_limit),
        })
    }

    /// Gives up the last step's permits before it waits, so that no two tasks can wait for each other.
    pub async fn admit(&self, cost: Cost, permits: &mut Permits) -> Result<()> {
        permits.end_step();
        if permits.long.is_none() && Lane::of(cost) == Lane::Long {
            permits.long = Some(self.long.clone().acquire_owned().await.map_err(Failure::internal)?);
        }
        permits.memory =
            Some(self.memory.free.clone().acquire_many_owned(kibibytes(cost.bytes)).await.map_err(Failure::internal)?);
        if permits.long.is_none() {
            permits.short = Some(self.short.clone().acquire_owned().await.map_err(Failure::internal)?);
        }
        Ok(())
    }
}

/// Only Linux gives each thread a priority of its own.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    rustix::process::nice(10).ok();
}
