//! One run of an operation on a blocking thread, which takes a lane and memory as each step states its cost.
//!
//! A step that would have to wait ends the attempt instead, which frees all that it has built, and its task starts
//! again once there is room. So waiting work holds nothing, and only short steps are ever repeated. The one
//! attempt in the long lane waits where it stands.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use bytes::Bytes;
use tokio::runtime::Handle;

use super::cache::Loaded;
use super::lanes::{Lane, Place};
use super::memory::{Grant, Rank};
use super::seats::Obstacle;
use super::staging::Staged;
use super::task::{Ending, Status};
use super::{Role, Service};
use crate::gp::Progress;
use crate::gp::solver::Cost;
use crate::ops::{self, Dataset, Fitted, Operation};
use crate::store::Kind;
use crate::wire::{Failure, Result};

/// Steps state what they build, but not the parsed request, which is up to this many times its text.
const PARSED_BYTES: u64 = 4;

pub struct Attempt {
    pub(super) service: Arc<Service>,
    status: Arc<Status>,
    request_bytes: u64,
    held: Mutex<Held>,
}

pub struct Held {
    place: Place,
    memory: Grant,
    rank: Rank,
    /// Of the largest step so far. What it built may still be in hand.
    working_bytes: u64,
    /// What has passed from the grant into the cache.
    loaded_bytes: u64,
    borrowed: Vec<Loaded>,
    obstacle: Option<Obstacle>,
}

impl Held {
    pub fn new(place: Place, memory: Grant, rank: Rank) -> Self {
        Self { place, memory, rank, working_bytes: 0, loaded_bytes: 0, borrowed: Vec::new(), obstacle: None }
    }

    /// Of the datasets and models that the operation still holds, beside this list and the cache.
    fn borrowed_bytes(&mut self) -> u64 {
        self.borrowed.retain(|loaded| loaded.holders() > 2);
        self.borrowed.iter().map(Loaded::bytes).sum()
    }

    fn stop(&mut self, obstacle: Obstacle) -> Failure {
        self.obstacle = Some(obstacle);
        Failure::cancelled()
    }
}

impl Attempt {
    /// Blocks.
    pub fn run(
        service: Arc<Service>,
        status: Arc<Status>,
        held: Held,
        operation: &Operation,
        body: &Bytes,
    ) -> Result<Ending> {
        let attempt = Self { service, status, request_bytes: PARSED_BYTES * body.len() as u64, held: held.into() };
        let outcome = operation.run(body, &attempt);
        let Held { obstacle, memory, place: _kept_while_staging, .. } =
            attempt.held.into_inner().map_err(Failure::internal)?;
        match obstacle {
            Some(obstacle) => Ok(Err(obstacle)),
            None => Staged::new(outcome?, memory, &attempt.service.store).map(Ok),
        }
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The most that can be granted beside what the operation has borrowed from the cache.
    pub(super) fn room(&self) -> u64 {
        self.service.budget.shared.saturating_sub(self.held().borrowed_bytes())
    }

    /// Gives the lane that it is then in, which may be a higher one.
    pub(super) fn enter(&self, lane: Lane) -> Result<Lane> {
        let mut held = self.held();
        if lane > held.place.lane {
            let is_served = lane != Lane::Long || self.service.settings.role != Role::Api;
            let place = is_served.then(|| self.service.lanes.try_enter(lane)).flatten();
            held.place = place.ok_or_else(|| held.stop(Obstacle::Lane(lane)))?;
            metrics::histogram!("kriged_queue_wait_seconds").record(0.0);
        }
        Ok(held.place.lane)
    }

    fn reserve(&self, bytes: u64) -> Result<()> {
        let bytes = bytes.min(self.room());
        let held = &mut *self.held();
        let rank = if held.place.lane == Lane::Long { Rank::First } else { held.rank };
        if held.memory.try_raise(bytes, rank) {
            return Ok(());
        }
        if rank == Rank::First {
            let raised = self.status.cancellation.run_until_cancelled(held.memory.raise(bytes, rank));
            return Handle::current().block_on(self.status.waiting(raised)).ok_or_else(Failure::cancelled);
        }
        // What had to be loaded again after one wait may have to be after the next.
        let reloaded = if rank == Rank::Queued { held.loaded_bytes } else { 0 };
        Err(held.stop(Obstacle::Memory((bytes + reloaded).min(self.service.budget.shared))))
    }

    pub(super) fn reserve_for_loading(&self, bytes: u64) -> Result<()> {
        let working_bytes = self.held().working_bytes;
        self.reserve(working_bytes.saturating_add(bytes))
    }

    pub(super) fn cache(&self, id: String, loaded: &Loaded) {
        let mut held = self.held();
        held.memory.cache(id, loaded);
        held.loaded_bytes += loaded.bytes();
    }

    fn borrow(&self, kind: Kind, reference: &str) -> Result<Loaded> {
        let loaded = self.load(kind, reference)?;
        let borrowed = &mut self.held().borrowed;
        if !borrowed.iter().any(|other| other.is(&loaded)) {
            borrowed.push(loaded.clone());
        }
        Ok(loaded)
    }
}

impl ops::Context for Attempt {
    fn dataset(&self, id: &str) -> Result<Arc<Dataset>> {
        let Loaded::Dataset(dataset) = self.borrow(Kind::Dataset, id)? else {
            return Err(Failure::not_found("dataset", id));
        };
        Ok(dataset)
    }

    fn model(&self, reference: &str) -> Result<Arc<Fitted>> {
        let Loaded::Model(fitted) = self.borrow(Kind::Model, reference)? else {
            return Err(Failure::not_found("model", reference));
        };
        Ok(fitted)
    }

    fn admit(&self, cost: Cost, work: Box<dyn FnOnce() -> Result<()> + Send + '_>) -> Result<()> {
        let lane = Lane::of(cost);
        if lane == Lane::Trivial {
            return work();
        }
        if cost.bytes > self.memory_limit() {
            return Err(Failure::too_large(cost.bytes, self.memory_limit()));
        }
        self.enter(lane)?;
        let before = self.held().working_bytes;
        let bytes = (cost.bytes + if before > 0 { self.request_bytes } else { 0 }).min(self.memory_limit()).max(before);
        self.reserve(bytes)?;
        self.held().working_bytes = bytes;
        let since = Instant::now();
        let result = if lane == Lane::Long { self.service.lanes.long_pool.install(work) } else { work() };
        metrics::histogram!("kriged_compute_seconds").record(since.elapsed());
        tracing::debug!(flops = cost.flops, bytes = cost.bytes, elapsed = ?since.elapsed(), "computed");
        result
    }

    fn memory_limit(&self) -> u64 {
        self.service.budget.work.min(self.room())
    }

    fn progress(&self) -> Progress<'_> {
        self.status.control.progress()
    }
}
