//! The ids that names stand for.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use moka::policy::EvictionPolicy;
use moka::sync::Cache;

use crate::store::{Kind, Store};
use crate::wire::Result;

/// The generation is part of it, so a lookup that a change overtakes is never served.
type Key = (u64, Kind, String);

pub struct Names {
    ids: Cache<Key, String>,
    generation: AtomicU64,
}

impl Names {
    pub fn new() -> Self {
        let ids = Cache::builder().max_capacity(10_000).eviction_policy(EvictionPolicy::lru());
        Self { ids: ids.build(), generation: AtomicU64::new(0) }
    }

    pub fn forget_all(&self) {
        self.generation.fetch_add(1, SeqCst);
    }

    pub fn forget_one(&self, kind: Kind, reference: &str) {
        self.ids.invalidate(&self.key(kind, reference));
    }

    fn key(&self, kind: Kind, reference: &str) -> Key {
        (self.generation.load(SeqCst), kind, reference.into())
    }

    /// Asks the store only for what has not been asked since the last change.
    pub async fn resolve(&self, store: &Store, kind: Kind, reference: &str) -> Result<String> {
        let key = self.key(kind, reference);
        if let Some(id) = self.ids.get(&key) {
            return Ok(id);
        }
        let id = store.resolve(kind, reference).await?;
        self.ids.insert(key, id.clone());
        Ok(id)
    }
}
