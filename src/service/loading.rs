//! Bringing a dataset or a model back from the store, within the memory limit and once for all who want it.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, PoisonError};

use tokio::runtime::Handle;

use super::attempt::Attempt;
use super::cache::Loaded;
use super::lanes::Lane;
use crate::gp::Control;
use crate::gp::solver::Cost;
use crate::ops::{Dataset, StoredModel};
use crate::store::{Blob, Kind, Record};
use crate::wire::{Failure, Result};

impl Attempt {
    pub(super) fn load(&self, kind: Kind, reference: &str) -> Result<Loaded> {
        let (store, runtime) = (&self.service.store, Handle::current());
        let id = runtime.block_on(self.service.resolve(kind, reference))?;
        let cached = self.service.memory.cached(&id);
        metrics::counter!("kriged_cache_lookups_total", "result" => if cached.is_some() { "hit" } else { "miss" })
            .increment(1);
        if let Some(loaded) = cached {
            return Ok(loaded);
        }
        let Record { reply, state, blobs } = runtime.block_on(store.record(kind, &id))?;
        let size: u64 = blobs.iter().map(|blob| blob.size).sum();
        let Some(state) = state else {
            return self.restore(id, &blobs, size..size * blobs.len().min(2) as u64, |table| {
                Ok(Loaded::Dataset(Arc::new(Dataset::restore(&reply, table)?)))
            });
        };
        let model = StoredModel::parse(&reply, &state)?;
        let dataset = model.training_data(self)?;
        self.restore(id, &blobs, model.restoring_bytes(size), |factor| {
            // Others may be waiting for the same load, so this task's cancellation must not end it.
            Ok(Loaded::Model(Arc::new(model.restore(&dataset, factor, Control::default().progress())?)))
        })
    }

    /// `bytes` are the least and the most that it may take.
    fn restore(
        &self,
        id: String,
        blobs: &[Blob],
        bytes: Range<u64>,
        decode: impl FnOnce(&mut dyn Read) -> Result<Loaded>,
    ) -> Result<Loaded> {
        if bytes.start > self.room() {
            return Err(Failure::too_large(bytes.start, self.room()));
        }
        let bytes = bytes.end + blobs.iter().map(Blob::reading_bytes).sum::<u64>();
        let lane = Lane::of(Cost { flops: 0.0, bytes });
        let reserve = || if lane == Lane::Trivial { Ok(()) } else { self.reserve_for_loading(bytes) };
        // The long lane waits for memory, which it must not do while others wait for it.
        if self.enter(lane)? == Lane::Long {
            reserve()?;
        }
        let turn = self.service.loading.get_with_by_ref(&id, Arc::default);
        let _turn = turn.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(loaded) = self.service.memory.cached(&id) {
            return Ok(loaded);
        }
        reserve()?;
        let loaded = decode(&mut self.service.store.read_blobs(blobs))?;
        self.cache(id, &loaded);
        Ok(loaded)
    }
}
