//! Reaching Postgres, directly or through a pooler. Nothing is left on a session: no named statement, setting or lock.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use sqlx::migrate::{Migrate, Migrator};
use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, Row};
use tokio::time::{Instant, sleep, timeout};

use super::address::Address;
use super::errors;

/// Any number that other programs are unlikely to lock.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"\0\0kriged");

pub struct Postgres {
    hosts: Vec<PgConnectOptions>,
    /// The host that last took writes.
    primary: AtomicUsize,
    /// Begins a transaction, with the settings that it needs.
    pub opening: String,
    pub patience: Duration,
}

impl Postgres {
    pub async fn open(url: &str, patience: Duration) -> anyhow::Result<Self> {
        let Address { hosts, search_path } = Address::parse(url)?;
        let hosts = hosts.into_iter().map(|options| {
            // Through a pooler, a statement's name may stand for another client's statement.
            options.statement_cache_capacity(0).extra_float_digits(None).disable_statement_logging()
        });
        let mut begin = "BEGIN ISOLATION LEVEL READ COMMITTED".to_owned();
        if let Some(path) = search_path {
            let quoted = path.replace('\\', "\\\\").replace('\'', "\\'");
            begin += &format!("; SELECT set_config('search_path', E'{quoted}', true)");
        }
        // The server gives up too, so that a client that vanished holds no lock.
        let limits = ["statement_timeout", "idle_in_transaction_session_timeout"]
            .map(|setting| format!("; SET LOCAL {setting} = {}", patience.as_millis()));
        let opening = begin.clone() + &limits.concat();
        let postgres = Self { hosts: hosts.collect(), primary: AtomicUsize::new(0), opening, patience };
        postgres.migrate(begin).await?;
        Ok(postgres)
    }

    /// A current schema is only read, so that a role without the right to create can start.
    async fn migrate(&self, begin: String) -> anyhow::Result<()> {
        let mut migrator = super::migrator("postgres");
        let mut connection = self.connect().await?;
        let looking = async {
            let mut transaction = connection.begin_with(AssertSqlSafe(begin)).await?;
            anyhow::Ok((is_current(&migrator, &mut transaction).await?, transaction))
        };
        let (is_current, mut transaction) = timeout(self.patience, looking).await.map_err(|_| errors::silence())??;
        if !is_current {
            // The migrator's own lock belongs to the session, and would stay behind in a pooler.
            sqlx::query("SELECT pg_advisory_xact_lock($1)").bind(MIGRATION_LOCK).execute(&mut *transaction).await?;
            migrator.set_locking(false).run(&mut transaction).await?;
        }
        transaction.commit().await?;
        Ok(connection.close().await?)
    }

    /// Rides out a short restart.
    pub async fn connect(&self) -> sqlx::Result<PgConnection> {
        let last_try = Instant::now() + self.patience / 2;
        loop {
            match self.best_host().await {
                Err(error) if may_pass(&error) && Instant::now() < last_try => sleep(Duration::from_millis(100)).await,
                outcome => return outcome,
            }
        }
    }

    /// One that takes writes, or failing that one that answers.
    async fn best_host(&self) -> sqlx::Result<PgConnection> {
        let (count, first, mut fallback) = (self.hosts.len(), self.primary.load(Relaxed), Err(errors::silence()));
        for host in (first..count).chain(0..first) {
            let attempt = async {
                let mut connection = self.hosts[host].connect().await?;
                let question = "SELECT current_setting('transaction_read_only') = 'off'";
                Ok((count == 1 || connection.fetch_one(question).await?.try_get(0)?, connection))
            };
            let share = self.patience.mul_f64(0.9 / count as f64);
            match timeout(share, attempt).await.unwrap_or_else(|_| Err(errors::silence())) {
                Ok((true, connection)) => {
                    self.primary.store(host, Relaxed);
                    return Ok(connection);
                }
                other => fallback = fallback.or(other.map(|(_, connection)| connection)),
            }
        }
        fallback
    }
}

async fn is_current(migrator: &Migrator, connection: &mut PgConnection) -> anyhow::Result<bool> {
    if !connection.fetch_one("SELECT to_regclass('_sqlx_migrations') IS NOT NULL").await?.try_get::<bool, _>(0)? {
        return Ok(false);
    }
    let applied = connection.list_applied_migrations("_sqlx_migrations").await?;
    let known = migrator.iter().map(|migration| (migration.version, &migration.checksum));
    Ok(applied.iter().map(|migration| (migration.version, &migration.checksum)).eq(known))
}

fn may_pass(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(error) => error.is_transient_in_connect_phase(),
        other => matches!(other, sqlx::Error::Io(_)),
    }
}
