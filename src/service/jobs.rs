//! Stored jobs as their callers see them: adding one, its idempotency key, and its result.

use std::io::Read;
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep, sleep_until};

use super::memory::Rank;
use super::submit::Standing;
use super::{Answer, Service, Submission};
use crate::ops::{self, Body, Operation};
use crate::store::{JobRecord, NewJob};
use crate::wire::{self, Code, Failure, Job, JobStatus, Result};

/// How soon a result from another replica is noticed.
const POLL: Duration = Duration::from_millis(100);
const WHOLE_BYTES: u64 = 8 << 20;

impl Service {
    /// With a key that is already taken, this gives the job that took it.
    pub(super) async fn add_job(
        &self,
        submission: &Submission,
        standing: &Standing,
        leased: bool,
    ) -> Result<JobRecord> {
        let (store, body, idempotency) = (self.store.clone(), submission.body.clone(), submission.idempotency.clone());
        let fingerprint = move |(key, path): (String, String)| {
            let digest = Sha256::new().chain_update(path).chain_update([0]).chain_update(body).finalize();
            (key, digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
        };
        let idempotency = super::blocking(move || Ok(idempotency.map(fingerprint))).await?;
        if let Some(earlier) = self.job_with_key(idempotency.as_ref(), &submission.operation).await? {
            return Ok(earlier);
        }
        // The store has the last word, but a refusal here saves writing the body.
        let is_large = submission.body.len() as u64 > WHOLE_BYTES;
        if is_large && self.store.open_jobs().await? >= self.settings.queue_limit as usize {
            return Err(Failure::queue_is_full());
        }
        let body = submission.body.clone();
        let body = super::blocking(move || store.write_blob(|out| Ok(out.write_all(&body)?))).await?;
        let operation = wire::to_json(&submission.operation);
        let (name, waits) = (standing.name.clone(), submission.operation.appends_to().is_some());
        let job =
            NewJob { id: standing.ticket.clone(), operation, created_at: ops::now(), name, waits, body, idempotency };
        match self.store.add_job(&job, leased, self.settings.queue_limit).await {
            Err(failure) if failure.code == Code::QueueFull => {
                self.job_with_key(job.idempotency.as_ref(), &submission.operation).await?.ok_or(failure)
            }
            added => added,
        }
    }

    /// The fingerprint covers the path and the body, and the operation all that headers and form fields decide.
    async fn job_with_key(
        &self,
        idempotency: Option<&(String, String)>,
        asked: &Operation,
    ) -> Result<Option<JobRecord>> {
        let Some((key, fingerprint)) = idempotency else { return Ok(None) };
        let Some(job) = self.store.job_with_key(key).await? else { return Ok(None) };
        if job.fingerprint.as_ref() != Some(fingerprint) || as_asked(&operation(&job)?) != as_asked(asked) {
            return Err(Failure::new(
                Code::IdempotencyKeyReused,
                "this Idempotency-Key was used for a different request",
            ));
        }
        Ok(Some(job))
    }

    async fn stored_answer(&self, record: JobRecord) -> Result<Answer> {
        let (operation, size, mut memory) = (operation(&record)?, record.blob.size, self.memory.empty_grant());
        let whole_bytes = if size <= WHOLE_BYTES || operation.stores() { size } else { 0 };
        memory.raise((whole_bytes + record.blob.reading_bytes()).min(self.budget.small), Rank::Queued).await;
        let mut reader = self.store.read_blob(&record.blob);
        let body = if whole_bytes == size {
            let mut whole = Vec::with_capacity(size as usize);
            super::blocking(move || Ok(reader.read_to_end(&mut whole).map(|_| Body::Whole(whole))?)).await?
        } else {
            Body::Streamed(Box::new(move |out| std::io::copy(&mut reader, out).map(drop)))
        };
        let content = self.spool.hold(&operation, body, memory).await?;
        Ok(Answer::Done { operation, headers: record.headers, content })
    }

    /// What the request itself would have given, or the job if it is still open at the deadline.
    pub async fn result(&self, id: &str, deadline: Instant) -> Result<Answer> {
        loop {
            let ended = self.job_ended.notified();
            let record = self.store.job(id).await?;
            match record.status {
                JobStatus::Succeeded => return self.stored_answer(record).await,
                JobStatus::Failed | JobStatus::Cancelled => {
                    return Err(record.failure.unwrap_or_else(Failure::cancelled));
                }
                _ if Instant::now() >= deadline || self.stopped.is_cancelled() => {
                    return describe(&record).map(Answer::Pending);
                }
                _ => tokio::select! { () = ended => {}, () = sleep(POLL) => {}, () = sleep_until(deadline) => {} },
            }
        }
    }
}

/// Without the model or dataset that a name stood for, which may have changed by the time of a retry.
fn as_asked(operation: &Operation) -> serde_json::Value {
    let mut fields = serde_json::json!(operation);
    fields["model"].take();
    fields["dataset"].take();
    fields
}

pub fn operation(record: &JobRecord) -> Result<Operation> {
    wire::parse_own(&record.operation)
}

pub fn describe(record: &JobRecord) -> Result<Job> {
    let operation: serde_json::Value = wire::parse_own(&record.operation)?;
    Ok(Job {
        id: record.lease.job.clone(),
        status: record.status,
        progress: record.progress,
        operation: operation["operation"].as_str().unwrap_or_default().into(),
        created_at: record.created_at.clone(),
        error: record.failure.clone(),
    })
}
