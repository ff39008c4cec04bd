//! When and where operations run: at once or as jobs, within the limits on threads and memory.

mod allocator;
mod attempt;
mod budget;
mod cache;
mod jobs;
mod lanes;
mod loading;
mod memory;
mod names;
mod quota;
mod seats;
mod settings;
mod spool;
mod staging;
mod submit;
mod task;
mod turns;
mod upkeep;
mod worker;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use moka::policy::EvictionPolicy;
use tokio::sync::{Notify, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use jobs::describe;
pub use quota::{Quota, Share};
pub use settings::{LogFormat, Role, Settings};
pub use spool::Content;
pub use submit::{Answer, Submission};

use crate::ops;
use crate::store::{Doomed, Kind, Store};
use crate::wire::{Failure, Promotion, Result};
use budget::Budget;
use lanes::Lanes;
use memory::Memory;
use names::Names;
use seats::Seats;
use spool::Spool;

pub struct Service {
    pub settings: Settings,
    budget: Budget,
    pub store: Store,
    /// For the bodies of requests.
    pub bodies: Quota,
    spool: Arc<Spool>,
    memory: Arc<Memory>,
    lanes: Lanes,
    names: Names,
    turns: turns::Turns,
    /// By id, a lock for whoever reads it from the store.
    loading: moka::sync::Cache<String, Arc<Mutex<()>>>,
    /// Places for requests that wait here and are not yet jobs.
    queue: Arc<Semaphore>,
    seats: Seats,
    job_added: Notify,
    job_ended: Notify,
    tasks: TaskTracker,
    /// No new work is taken.
    pub stopping: CancellationToken,
    /// Work still running goes back to the queue.
    stopped: CancellationToken,
}

impl Service {
    pub async fn start(settings: Settings) -> anyhow::Result<Arc<Self>> {
        let database_url = settings.database_url.as_deref().filter(|url| !url.is_empty());
        let budget = Budget::new(settings.memory_limit)?;
        let patience = Duration::from_secs(settings.database_timeout.into());
        let service = Arc::new(Self {
            store: Store::open(database_url, &settings.data_dir, patience, budget.transfers).await?,
            bodies: Quota::new(budget.bodies),
            spool: Arc::new(Spool::new(budget.replies, &settings)),
            memory: Memory::new(budget),
            lanes: Lanes::new(settings.thread_count())?,
            names: Names::new(),
            turns: turns::Turns::default(),
            loading: moka::sync::Cache::builder().max_capacity(1000).eviction_policy(EvictionPolicy::lru()).build(),
            queue: Arc::new(Semaphore::new(settings.queue_limit as usize)),
            seats: Seats::new(),
            job_added: Notify::new(),
            job_ended: Notify::new(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
            budget,
            settings,
        });
        let stopping = || service.stopping.clone();
        tokio::spawn(stopping().run_until_cancelled_owned(service.clone().follow_changes()));
        tokio::spawn(stopping().run_until_cancelled_owned(service.clone().sweep()));
        tokio::spawn(stopping().run_until_cancelled_owned(service.clone().shrink()));
        if service.settings.role != Role::Api {
            tokio::spawn(stopping().run_until_cancelled_owned(service.clone().work()));
        }
        Ok(service)
    }

    /// Lets requests and jobs finish for a while, and returns the rest to the queue.
    pub async fn drain(&self, requests: impl Future<Output = ()>) {
        let mut finished = std::pin::pin!(async {
            requests.await;
            self.tasks.close();
            self.tasks.wait().await;
            self.store.close().await;
        });
        if tokio::time::timeout(Duration::from_secs(self.settings.drain_timeout.into()), &mut finished).await.is_err() {
            self.stopped.cancel();
            tokio::time::timeout(Duration::from_secs(2), finished).await.ok();
        }
    }

    pub async fn resolve(&self, kind: Kind, reference: &str) -> Result<String> {
        self.names.resolve(&self.store, kind, reference).await
    }

    /// The same, but by the store as it now stands.
    pub async fn resolve_afresh(&self, kind: Kind, reference: &str) -> Result<String> {
        self.names.forget_one(kind, reference);
        self.resolve(kind, reference).await
    }

    pub async fn delete(&self, kind: Kind, reference: &str) -> Result<()> {
        let id = self.store.resolve(kind, reference).await?;
        self.store.delete(Doomed::One(kind, &id)).await.map(|deleted| self.forget(&deleted))
    }

    pub async fn delete_name(&self, name: &str) -> Result<()> {
        self.store.delete(Doomed::Name(name)).await.map(|deleted| self.forget(&deleted))
    }

    /// Gives the id that the name then stands for.
    pub async fn promote(&self, name: &str, Promotion { model, if_current }: Promotion) -> Result<String> {
        ops::check_model_name(name)?;
        let id = self.store.resolve(Kind::Model, &model).await.map_err(|failure| failure.pointing_at("/model"))?;
        self.store.promote(name, &id, if_current.as_ref().map(Option::as_deref), &ops::new_id()).await?;
        self.names.forget_all();
        Ok(id)
    }

    /// After a change of the catalog, which has deleted or superseded these ids.
    fn forget(&self, unwanted: &[String]) {
        self.names.forget_all();
        unwanted.iter().for_each(|id| self.memory.evict(id));
    }

    /// Brings the gauges up to date.
    pub async fn measure(&self) {
        let [granted, cached] = self.memory.taken();
        for (part, taken, limit) in [
            ("bodies", self.bodies.taken(), self.budget.bodies),
            ("replies", self.spool.memory.taken(), self.budget.replies),
            ("cache", cached, self.budget.cache),
            ("work", granted, self.budget.work),
        ] {
            metrics::gauge!("kriged_memory_bytes", "part" => part).set(taken as f64);
            metrics::gauge!("kriged_memory_limit_bytes", "part" => part).set(limit as f64);
        }
        if let Ok(open) = self.store.open_jobs().await {
            metrics::gauge!("kriged_open_jobs").set(open as f64);
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::internal)?
}
