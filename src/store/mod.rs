//! All SQL. One set of queries serves Postgres and SQLite.

mod address;
mod blobs;
mod catalog;
mod changes;
mod connection;
mod errors;
mod jobs;
mod migrations;
mod pool;
mod postgres;
mod query;
mod sqlite;
mod turns;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;
use tokio::sync::Semaphore;

pub use blobs::Blob;
pub use catalog::{Kind, Record};
pub use changes::{Doomed, NewDataset, NewModel, Parts, Publication};
pub use jobs::{JobRecord, Lease, NewJob, StoredReply};

pub use migrations::migrator;

use crate::wire::{Code, Failure, Result};
use connection::{Engine, Intent};
use pool::{Pool, Transaction};
use postgres::Postgres;
use query::Query;
use sqlite::Sqlite;

#[derive(Clone)]
pub struct Store {
    engine: Arc<Engine>,
    reader: Arc<Pool>,
    /// SQLite takes one writer at a time, so there this pool has one connection and a fair queue.
    writer: Arc<Pool>,
    /// For large chunks on their way in or out.
    transfers: Arc<Semaphore>,
    /// Whether SQLite has freed pages that its files still hold.
    has_freed: Arc<AtomicBool>,
}

impl Store {
    /// Postgres if there is a URL, and otherwise SQLite in the folder. Migrates the schema.
    /// `patience` is how long Postgres may take to answer, and `memory` is for chunks in transit.
    pub async fn open(url: Option<&str>, folder: &Path, patience: Duration, memory: u64) -> anyhow::Result<Self> {
        let engine = Arc::new(match url {
            Some(url) => Engine::Postgres(Postgres::open(url, patience).await?),
            None => Engine::Sqlite(Sqlite::open(folder).await?.into()),
        });
        let pool = |connections: usize| Arc::new(Pool::new(engine.clone(), connections));
        let writer = pool(if url.is_some() { 16 } else { 1 });
        let reader = if url.is_some() { writer.clone() } else { pool(4) };
        // Some connections stay free for small queries.
        let transfers = Arc::new(Semaphore::new((memory / blobs::TRANSFER_BYTES).clamp(1, 6) as usize));
        Ok(Self { engine, reader, writer, transfers, has_freed: Arc::default() })
    }

    pub fn engine(&self) -> &'static str {
        if self.engine.sqlite().is_some() { "sqlite" } else { "postgres" }
    }

    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }

    /// Fails unless the database answers and takes writes. A full disk passes, since only a client can free it.
    pub async fn check(&self) -> Result<()> {
        let probe = match self.engine.sqlite() {
            Some(_) => "SELECT number FROM revision",
            None => "UPDATE revision SET number = number WHERE false",
        };
        let outcome = self.read(Query::new(probe)).await;
        outcome.map(drop).map_err(|failure| Failure::new(Code::DatabaseUnavailable, failure.detail))
    }

    async fn read(&self, query: Query) -> Result<Vec<AnyRow>> {
        self.reader.run(Intent::Read, &query).await
    }

    async fn number(&self, query: Query) -> Result<i64> {
        Ok(self.read(query).await?.first().ok_or_else(|| Failure::internal("a query gave no row"))?.try_get(0)?)
    }

    /// The row that a query by a client's reference gives. Postgres refuses to look for text with a NUL.
    async fn find(&self, select: &str, kind: &str, reference: &str) -> Result<AnyRow> {
        let row =
            if reference.contains('\0') { None } else { self.read(Query::new(select).text(reference)).await?.pop() };
        row.ok_or_else(|| Failure::not_found(kind, reference))
    }

    /// For updates and deletes.
    async fn amend(&self, query: Query) -> Result<Vec<AnyRow>> {
        again_if_full(|| self.writer.run(Intent::Amend, &query)).await
    }
}

/// A disk that proves full frees its reserve, so what adds nothing gets a second try.
async fn again_if_full<T, F: Future<Output = Result<T>>>(attempt: impl Fn() -> F) -> Result<T> {
    match attempt().await {
        Err(failure) if failure.code == Code::StorageFull => attempt().await,
        outcome => outcome,
    }
}
