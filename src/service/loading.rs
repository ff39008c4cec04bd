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
use crate::ops::{Context, Dataset, Fitted};
use crate::store::{Blob, Kind};
use crate::wire::{Failure, Result};

fn size(blobs: &[Blob]) -> u64 {
    blobs.iter().map(|blob| blob.size).sum()
}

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
        if kind == Kind::Dataset {
            let record = runtime.block_on(store.record(kind, &id))?;
            let size = size(&record.blobs);
            return self.restore(id, &record.blobs, size..size * record.blobs.len().min(2) as u64, |table| {
                Ok(Loaded::Dataset(Arc::new(Dataset::restore(&record.reply, table)?)))
            });
        }
        let model = runtime.block_on(store.model(&id))?;
        let (dataset, record) = (self.dataset(&model.dataset)?, &model.record);
        let dataset = Fitted::training_data(&record.reply, dataset, self)?;
        let bytes = Fitted::restoring_bytes(&record.reply, &model.state, size(&record.blobs))?;
        self.restore(id, &record.blobs, bytes, |factor| {
            // Others may be waiting for the same load, so this task's cancellation must not end it.
            let control = Control::default();
            Ok(Loaded::Model(Arc::new(Fitted::restore(
                &record.reply,
                &model.state,
                &dataset,
                factor,
                control.progress(),
            )?)))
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
