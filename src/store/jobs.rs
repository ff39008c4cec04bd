//! The job queue. A worker holds a job by a lease that it renews, and every write names its attempt.

use std::time::Duration;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::query::Value;
use super::{Blob, Intent, Query, Store, Transaction};
use crate::wire::{self, Code, Failure, JobStatus, Result};

pub(super) const LEASE_MS: i64 = 10_000;
/// Of `operation` and of the blob. Format 2 adds appends, and options of an upload.
const FORMAT_VERSION: i64 = 2;
/// Jobs that nobody holds. Those of a later release's format are left to that release.
const FREE_JOBS: &str = "SELECT id FROM jobs WHERE ended_at IS NULL AND lease_until < @now AND format_version <= $1";
const OPEN_JOBS: &str = "SELECT count(*) FROM jobs WHERE ended_at IS NULL";

#[derive(Clone)]
pub struct Lease {
    pub job: String,
    attempt: i64,
}

pub struct NewJob {
    pub id: String,
    pub operation: String,
    pub created_at: String,
    pub body: Blob,
    /// Of the model that it fits or appends to.
    pub name: Option<String>,
    /// Whether it comes after earlier work on that name.
    pub waits: bool,
    /// The key, and a digest of the request that came with it.
    pub idempotency: Option<(String, String)>,
}

pub struct StoredReply {
    pub body: Blob,
    pub headers: Vec<(String, String)>,
}

pub struct JobRecord {
    pub lease: Lease,
    pub operation: String,
    pub created_at: String,
    pub status: JobStatus,
    pub progress: f64,
    /// Earlier attempts whose worker vanished, or was failed by the database.
    pub lost_attempts: i64,
    pub failure: Option<Failure>,
    pub fingerprint: Option<String>,
    pub headers: Vec<(String, String)>,
    /// The request's body, or once the job has succeeded the reply's.
    pub blob: Blob,
}

/// Format 1 stored problems without their codes.
fn read_failure(stored: &str) -> serde_json::Result<Failure> {
    let mut fields: serde_json::Map<String, serde_json::Value> = serde_json::from_str(stored)?;
    let status = u16::deserialize(fields.get("status").unwrap_or_default())?;
    fields.entry("code").or_insert(serde_json::to_value(Code::most_general(status))?);
    Failure::deserialize(fields)
}

impl JobRecord {
    fn of(row: &AnyRow) -> Result<Self> {
        let status = JobStatus::deserialize(row.try_get::<String, _>("status")?.into_deserializer());
        let failure = row.try_get::<Option<String>, _>("failure")?.as_deref().map(read_failure);
        let attempt = row.try_get("attempt")?;
        Ok(Self {
            lease: Lease { job: row.try_get("id")?, attempt },
            operation: row.try_get("operation")?,
            created_at: row.try_get("created_at")?,
            status: status.map_err(|error: serde::de::value::Error| Failure::internal(error))?,
            progress: row.try_get("progress")?,
            lost_attempts: attempt - 1 - row.try_get::<i64, _>("excused")?,
            failure: failure.transpose().map_err(Failure::internal)?,
            fingerprint: row.try_get("fingerprint")?,
            headers: wire::parse_own(&row.try_get::<String, _>("headers")?)?,
            blob: Blob::of(row)?,
        })
    }
}

/// Changes a job only if it is still held under this lease, and then gives a row.
fn update_held(changes: &str, lease: &Lease) -> Query {
    let update = format!("UPDATE jobs SET {changes} WHERE id = $1 AND attempt = $2 AND ended_at IS NULL RETURNING id");
    Query::new(update).text(&lease.job).integer(lease.attempt)
}

impl Transaction {
    async fn add_job(&mut self, job: &NewJob, leased: bool, queue_limit: u32) -> Result<JobRecord> {
        self.complete(&job.body).await?;
        // One at a time, so that neither the count nor the key is raced for.
        self.run(&Query::new("SELECT @lock_queue")).await?;
        // The update changes nothing, but a role that could never end the job is then refused at once.
        let insert = Query::new(format!(
            "INSERT INTO jobs (id, format_version, operation, created_at, status, progress, attempt, lease_until,
                               idempotency_key, fingerprint, blob_id, blob_size, name, waits)
             SELECT $1, $2, $3, $4, 'queued', 0, $5, $5 * (@now + $6), $7, $8, $9, $10, $12, $13
             WHERE ({OPEN_JOBS}) < $11
             ON CONFLICT (idempotency_key) DO UPDATE SET attempt = 0 WHERE false RETURNING *"
        ));
        let (key, fingerprint) = job.idempotency.clone().unzip();
        let insert = insert.text(&job.id).integer(FORMAT_VERSION).text(&job.operation).text(&job.created_at);
        let insert =
            insert.integer(leased.into()).integer(LEASE_MS).bind(Value::Text(key)).bind(Value::Text(fingerprint));
        let insert = insert.blob(&job.body).integer(queue_limit.into()).bind(Value::Text(job.name.clone()));
        let rows = self.run(&insert.integer(job.waits.into())).await?;
        JobRecord::of(rows.first().ok_or_else(Failure::queue_is_full)?)
    }

    pub(super) async fn succeed(&mut self, lease: &Lease, StoredReply { body, headers }: &StoredReply) -> Result<()> {
        self.complete(body).await?;
        let changes = "status = 'succeeded', progress = 1, ended_at = @now, blob_id = $3, blob_size = $4, headers = $5";
        let held = self.run(&update_held(changes, lease).blob(body).text(&wire::to_json(headers))).await?;
        if held.is_empty() { Err(Failure::cancelled()) } else { Ok(()) }
    }
}

impl Store {
    /// Adds a job, `leased` if the caller is already at work on it. A key that is taken fails as a full queue does.
    pub async fn add_job(&self, job: &NewJob, leased: bool, queue_limit: u32) -> Result<JobRecord> {
        let added = async {
            let mut transaction = self.writer.begin(Intent::Add).await?;
            let outcome = transaction.add_job(job, leased, queue_limit).await;
            transaction.end(outcome).await
        };
        self.settle(added.await, [&job.body])
    }

    /// Oldest first. Looking before claiming keeps an idle server from writing.
    pub async fn free_jobs(&self) -> Result<Vec<String>> {
        let is_behind = super::turns::is_behind("jobs.name", "jobs.id");
        let select = Query::new(format!("{FREE_JOBS} AND NOT (waits = 1 AND {is_behind}) ORDER BY id"));
        let rows = self.read(select.integer(FORMAT_VERSION)).await?;
        rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    /// Leases a job, unless another worker was quicker.
    pub async fn claim_job(&self, id: &str) -> Result<Option<JobRecord>> {
        let claim = Query::new(format!(
            "UPDATE jobs SET attempt = attempt + 1, lease_until = @now + $2
             WHERE id = ({FREE_JOBS} AND id = $3 @skip_locked) RETURNING *"
        ));
        let rows = self.amend(claim.integer(FORMAT_VERSION).integer(LEASE_MS).text(id)).await?;
        rows.first().map(JobRecord::of).transpose()
    }

    /// False if the job was cancelled or has passed to another worker.
    pub async fn renew(&self, lease: &Lease, has_started: bool, progress: f64) -> Result<bool> {
        let changes =
            "lease_until = @now + $3, status = $4, progress = CASE WHEN progress > $5 THEN progress ELSE $5 END";
        let update = update_held(changes, lease).integer(LEASE_MS).text(if has_started { "running" } else { "queued" });
        Ok(!self.amend(update.bind(Value::Real(progress))).await?.is_empty())
    }

    /// Hands a job back at once, for the next worker. An attempt that is not excused counts as lost.
    pub async fn release(&self, lease: &Lease, is_excused: bool) -> Result<()> {
        let update = update_held("lease_until = 0, status = 'queued', excused = excused + $3", lease);
        self.amend(update.integer(is_excused.into())).await.map(drop)
    }

    pub async fn fail(&self, lease: &Lease, failure: &Failure) -> Result<()> {
        let update = update_held("status = 'failed', ended_at = @now, failure = $3", lease);
        self.amend(update.text(&wire::to_json(failure))).await.map(drop)
    }

    /// A job that has ended stays as it is.
    pub async fn cancel_job(&self, id: &str) -> Result<()> {
        let update =
            Query::new("UPDATE jobs SET status = 'cancelled', ended_at = @now WHERE id = $1 AND ended_at IS NULL");
        self.amend(update.text(id)).await.map(drop)
    }

    pub async fn job(&self, id: &str) -> Result<JobRecord> {
        JobRecord::of(&self.find("SELECT * FROM jobs WHERE id = $1", "job", id).await?)
    }

    pub async fn job_with_key(&self, key: &str) -> Result<Option<JobRecord>> {
        let rows = self.read(Query::new("SELECT * FROM jobs WHERE idempotency_key = $1").text(key)).await?;
        rows.first().map(JobRecord::of).transpose()
    }

    /// Newest first, from below the id `before`.
    pub async fn jobs(&self, before: &str, limit: usize) -> Result<Vec<JobRecord>> {
        let select = Query::new("SELECT * FROM jobs WHERE id < $1 ORDER BY id DESC LIMIT $2");
        self.read(select.text(before).integer(limit as i64)).await?.iter().map(JobRecord::of).collect()
    }

    pub async fn open_jobs(&self) -> Result<usize> {
        Ok(self.number(Query::new(OPEN_JOBS)).await? as usize)
    }

    /// Forgets jobs that ended longer ago than `age`, with their results and their keys. A few at a time, so that
    /// no write is long.
    pub async fn expire_jobs(&self, age: Duration) -> Result<()> {
        let delete = "DELETE FROM jobs WHERE id IN (SELECT id FROM jobs WHERE ended_at < @now - $1 LIMIT 200)
                      RETURNING blob_id, blob_size";
        loop {
            let rows = self.amend(Query::new(delete).integer(age.as_millis() as i64)).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for row in rows {
                self.delete_chunks(&Blob::of(&row)?).await?;
            }
        }
    }
}
