//! Connections, each lent for one transaction.
//!
//! No statement runs outside a transaction, since that is all that a pooler keeps on one server. Every wait has a
//! deadline, and a connection is kept only if its transaction ended cleanly. sqlx's pool waits without one for
//! each connection that comes back, so a silent server would use it up.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sqlx::any::AnyRow;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::connection::{Connection, Engine, Intent};
use super::errors;
use super::query::Query;
use crate::wire::{Code, Failure, Result};

/// Firewalls forget quiet connections without a word, so none is left quiet for long.
const LONGEST_REST: Duration = Duration::from_secs(60);

pub struct Pool {
    engine: Arc<Engine>,
    places: Arc<Semaphore>,
    idle: Mutex<Idle>,
}

#[derive(Default)]
struct Idle {
    /// The last to come back is the first to go out, so that spare ones grow old.
    connections: Vec<(Connection, Instant)>,
    /// Rises when the server fails. The next connection may then reach the server that took its place.
    generation: u64,
}

/// Dropping it closes the connection, which rolls it back.
pub struct Transaction {
    connection: Connection,
    pool: Arc<Pool>,
    generation: u64,
    _place: OwnedSemaphorePermit,
}

impl Pool {
    pub fn new(engine: Arc<Engine>, connections: usize) -> Self {
        Self { engine, places: Arc::new(Semaphore::new(connections)), idle: Mutex::default() }
    }

    fn idle(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the database, but not for ever, and acts on what its failure says of it.
    async fn wait<T>(&self, answer: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        let outcome = timeout(self.engine.patience(), answer).await.unwrap_or_else(|_| Err(errors::silence()));
        outcome.map_err(Failure::from).inspect_err(|failure| match (failure.code, self.engine.sqlite()) {
            (Code::StorageFull, Some(sqlite)) => sqlite.free_reserve(),
            (Code::DatabaseUnavailable, _) => {
                let mut idle = self.idle();
                idle.generation += 1;
                idle.connections.clear();
            }
            _ => {}
        })
    }

    async fn lend(self: &Arc<Self>, intent: Intent, opening: &str) -> Result<Transaction> {
        let place =
            self.wait(async { self.places.clone().acquire_owned().await.map_err(|_| sqlx::Error::PoolClosed) }).await?;
        if let (Intent::Add, Some(sqlite)) = (intent, self.engine.sqlite()) {
            sqlite.require_reserve().await?;
        }
        let (rested, generation) = {
            let mut idle = self.idle();
            idle.connections.retain(|(_, since)| since.elapsed() < LONGEST_REST);
            (idle.connections.pop(), idle.generation)
        };
        let opened = async {
            // The server may have closed it meanwhile, which is no failure.
            if let Some((mut connection, _)) = rested
                && connection.script(opening).await.is_ok()
            {
                return Ok(connection);
            }
            let mut connection = self.engine.connect().await?;
            connection.script(opening).await.map(|()| connection)
        };
        Ok(Transaction { connection: self.wait(opened).await?, pool: self.clone(), generation, _place: place })
    }

    pub async fn begin(self: &Arc<Self>, intent: Intent) -> Result<Transaction> {
        self.lend(intent, self.engine.opening(intent)).await
    }

    /// In a transaction of its own.
    pub async fn run(self: &Arc<Self>, intent: Intent, query: &Query) -> Result<Vec<AnyRow>> {
        let mut transaction = self.begin(intent).await?;
        match transaction.run(query).await {
            // Nobody need wait for the end of a read.
            Ok(rows) if intent == Intent::Read => {
                tokio::spawn(transaction.end(Ok(())));
                Ok(rows)
            }
            outcome => transaction.end(outcome).await,
        }
    }

    /// For what SQLite refuses within a transaction.
    pub async fn run_alone(self: &Arc<Self>, script: &str) -> Result<()> {
        self.lend(Intent::Amend, script).await.map(Transaction::give_back)
    }

    pub async fn close(&self) {
        self.places.close();
        let connections = std::mem::take(&mut self.idle().connections);
        for (connection, _) in connections {
            connection.close().await;
        }
    }
}

impl Transaction {
    pub async fn run(&mut self, query: &Query) -> Result<Vec<AnyRow>> {
        self.pool.wait(self.connection.run(query)).await
    }

    /// Commits a success, and rolls a failure back.
    pub async fn end<T>(mut self, outcome: Result<T>) -> Result<T> {
        let is_clean = match &outcome {
            Ok(_) => self.pool.wait(self.connection.script("COMMIT")).await.map(|()| true)?,
            Err(failure) => failure.status < 500 && self.pool.wait(self.connection.script("ROLLBACK")).await.is_ok(),
        };
        if is_clean {
            self.give_back();
        }
        outcome
    }

    fn give_back(self) {
        let mut idle = self.pool.idle();
        if idle.generation == self.generation {
            idle.connections.push((self.connection, Instant::now()));
        }
    }
}
