//! The embedded store's files, and room on their disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, Executor, Row, SqliteConnection};

use super::errors;
use crate::wire::{Failure, Result};

/// Writers take turns on a disk that may be slow.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// Moves the log into the database, which is when that file shrinks.
pub const CHECKPOINT: &str = "PRAGMA wal_checkpoint(TRUNCATE)";
const PAGE_BYTES: u32 = 32 << 10;
/// The log is moved into the database at this size, so with one more chunk it holds twice as much.
const LOG_BYTES: u32 = 4 << 20;
/// Enough to move a whole log into the database, and then to log the deletion of a chunk.
const RESERVE_BYTES: u64 = 4 * LOG_BYTES as u64;

pub struct Sqlite {
    options: SqliteConnectOptions,
    /// A file that only takes up room. Even a delete must write, so on a full disk this goes first.
    reserve: PathBuf,
}

impl Sqlite {
    pub async fn open(folder: &Path) -> anyhow::Result<Self> {
        let folder = std::path::absolute(folder)?;
        fs::create_dir_all(&folder)?;
        let options = SqliteConnectOptions::new()
            .filename(folder.join("kriged.sqlite"))
            .create_if_missing(true)
            .busy_timeout(PATIENCE / 2)
            .page_size(PAGE_BYTES)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .foreign_keys(true)
            .pragma("wal_autocheckpoint", (LOG_BYTES / PAGE_BYTES).to_string())
            .pragma("journal_size_limit", (2 * LOG_BYTES).to_string())
            .disable_statement_logging();
        let sqlite = Self { options, reserve: folder.join("reserve") };
        // SQLite has no lock for migrations, and two servers may start on one folder.
        let lock = File::create(folder.join("migration.lock"))?;
        lock.lock()?;
        if sqlite.migrate().await.is_err() {
            sqlite.free_reserve();
            sqlite.migrate().await?;
        }
        // A full disk is no reason not to start.
        sqlite.require_reserve().await.ok();
        Ok(sqlite)
    }

    async fn migrate(&self) -> anyhow::Result<()> {
        let mut connection = self.connect().await?;
        // Only rewriting a file makes it one that shrinks. Until that has worked, freed pages are still used again.
        if connection.fetch_one("PRAGMA auto_vacuum").await?.try_get::<i64, _>(0)? == 0
            && let Err(error) = connection.execute("PRAGMA auto_vacuum = FULL; VACUUM").await
        {
            tracing::warn!(%error, "the store could not be rewritten, so it does not yet shrink after deletes");
        }
        super::migrator("sqlite").run(&mut connection).await?;
        Ok(connection.close().await?)
    }

    pub async fn connect(&self) -> sqlx::Result<SqliteConnection> {
        self.options.connect().await
    }

    pub fn free_reserve(&self) {
        fs::remove_file(&self.reserve).ok();
    }

    /// Nothing is added until there is room for the reserve again.
    pub async fn require_reserve(&self) -> Result<()> {
        if fs::metadata(&self.reserve).is_ok_and(|file| file.len() >= RESERVE_BYTES) {
            return Ok(());
        }
        let reserve = self.reserve.clone();
        let filled = tokio::task::spawn_blocking(move || fill(&reserve)).await.map_err(Failure::internal)?;
        filled.map_err(|error| {
            self.free_reserve();
            errors::no_room(error)
        })
    }
}

/// With noise, since a file system may compress zeros or leave them out.
fn fill(reserve: &Path) -> io::Result<()> {
    let (mut file, mut noise) = (File::create(reserve)?, vec![0u8; 256 << 10]);
    rand::fill(&mut noise[..]);
    (0..RESERVE_BYTES / noise.len() as u64).try_for_each(|_| file.write_all(&noise))
}
