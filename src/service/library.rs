//! Datasets and models in memory, bounded in bytes, and the ids that names stand for.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use super::lanes::kibibytes;
use crate::ops::{Dataset, Fitted};
use crate::store::{Kind, Store};
use crate::wire::Result;

#[derive(Clone)]
pub enum Loaded {
    Dataset(Arc<Dataset>),
    Model(Arc<Fitted>),
}

impl Loaded {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Dataset(dataset) => dataset.table.bytes(),
            Self::Model(fitted) => fitted.model.bytes(),
        }
    }
}

pub struct Library {
    /// By id. What an id names never changes, so entries never go stale.
    pub loaded: Cache<String, Loaded>,
    /// The generation is part of the key, so a lookup that a change overtakes is never served.
    ids: Cache<(u64, Kind, String), String>,
    generation: AtomicU64,
}

impl Library {
    pub fn new(bytes: u64) -> Self {
        let loaded = Cache::builder().max_capacity(bytes / 1024).eviction_policy(EvictionPolicy::lru());
        let ids = Cache::builder().max_capacity(10_000).eviction_policy(EvictionPolicy::lru());
        Self {
            loaded: loaded.weigher(|_, loaded: &Loaded| 8 + kibibytes(loaded.bytes())).build(),
            ids: ids.build(),
            generation: AtomicU64::new(0),
        }
    }

    pub fn forget_names(&self) {
        self.generation.fetch_add(1, SeqCst);
    }

    /// Asks the store only for what has not been asked since the last change.
    pub async fn resolve(&self, store: &Store, kind: Kind, reference: &str) -> Result<String> {
        let key = (self.generation.load(SeqCst), kind, reference.to_owned());
        if let Some(id) = self.ids.get(&key) {
            return Ok(id);
        }
        let id = store.resolve(kind, reference).await?;
        self.ids.insert(key, id.clone());
        Ok(id)
    }
}
