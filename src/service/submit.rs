//! The one rule for waiting: work starts at once, and becomes a stored job only if the wait runs out.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep, sleep_until};

use super::memory::Rank;
use super::spool::Content;
use super::staging::Staged;
use super::task::Task;
use super::turns::Turn;
use super::{Role, Service};
use crate::ops::{self, Body, Operation};
use crate::store::{JobRecord, NewJob};
use crate::wire::{self, Code, Failure, Job, JobStatus, Result};

/// How soon a result from another replica is noticed.
const POLL: Duration = Duration::from_millis(100);
const WHOLE_BYTES: u64 = 8 << 20;

pub struct Submission {
    pub operation: Operation,
    pub body: Bytes,
    /// `None` asks for a job at once.
    pub wait: Option<Duration>,
    /// The key, and the path that it was sent to.
    pub idempotency: Option<(String, String)>,
}

impl Submission {
    /// Of the model that it would store.
    async fn name(&self) -> Result<Option<String>> {
        let (operation, body) = (self.operation.clone(), self.body.clone());
        match operation {
            Operation::Fit if body.len() > 1 << 16 => super::blocking(move || Ok(ops::name_in(&body))).await,
            Operation::Fit => Ok(ops::name_in(&body)),
            _ => Ok(operation.appends_to().map(String::from)),
        }
    }
}

/// Where a request stands among others.
struct Place {
    /// It rises with time, and is the id of any job.
    ticket: String,
    name: Option<String>,
}

enum Ending {
    Published(Box<Staged>),
    Job(Job),
}

pub enum Answer {
    Done { operation: Operation, headers: Vec<(String, String)>, content: Content },
    Pending(Job),
}

impl Service {
    pub async fn submit(self: &Arc<Self>, submission: Submission) -> Result<Answer> {
        let deadline = Instant::now() + submission.wait.unwrap_or_default();
        let place = Place { ticket: ops::new_id(), name: submission.name().await? };
        let turn = place.name.as_ref().map(|name| Turn::take(self, name, &place.ticket));
        while submission.wait.is_some() && submission.idempotency.is_none() {
            if let Some(turn) = turn.as_ref().filter(|_| submission.operation.appends_to().is_some()) {
                let _place = self.queue.try_acquire().map_err(|_| Failure::queue_is_full())?;
                tokio::select! {
                    biased;
                    ready = turn.wait() => ready?,
                    () = sleep_until(deadline) => break,
                    () = self.stopped.cancelled() => break,
                }
            }
            match self.work_at_once(&submission, &place, deadline).await {
                Err(failure) if self.was_overtaken(&submission.operation, &failure).await => {}
                Err(failure) => return Err(failure),
                Ok(Some(Ending::Published(staged))) => {
                    let Staged { body, headers, memory, .. } = *staged;
                    drop(turn);
                    let Submission { operation, .. } = { submission };
                    let content = self.spool.hold(&operation, body, memory).await?;
                    return Ok(Answer::Done { operation, headers, content });
                }
                Ok(Some(Ending::Job(job))) => return Ok(Answer::Pending(job)),
                Ok(None) => break,
            }
        }
        let (record, wait) = (self.add_job(&submission, &place, false).await?, submission.wait);
        // The worker will need the body's share of memory.
        drop((submission, turn));
        self.job_added.notify_one();
        match wait {
            None => describe(&record).map(Answer::Pending),
            Some(_) => self.result(&record.lease.job, deadline).await,
        }
    }

    /// `None` if the work had better start again as a job.
    async fn work_at_once(
        self: &Arc<Self>,
        submission: &Submission,
        place: &Place,
        deadline: Instant,
    ) -> Result<Option<Ending>> {
        let mut task = Task::of_request(self, submission.operation.clone(), submission.body.clone());
        let status = task.status.clone();
        let finished = tokio::select! {
            biased;
            ending = task.finish() => Some(ending?),
            () = sleep_until(deadline) => None,
            failure = self.overrun(&status) => return Err(failure),
            () = self.stopped.cancelled() => None,
        };
        match finished {
            Some(Ok(mut staged)) => {
                self.publish(std::mem::take(&mut staged.additions), &mut staged.memory, &place.ticket, None).await?;
                Ok(Some(Ending::Published(staged.into())))
            }
            None if self.settings.role != Role::Api && !status.is_idle.load(Relaxed) => {
                status.is_job.store(true, Relaxed);
                let record = self.add_job(submission, place, true).await?;
                let progress = status.control.fraction_done();
                let status = if status.is_waiting.load(Relaxed) { JobStatus::Queued } else { JobStatus::Running };
                let job = Job { status, progress, ..describe(&record)? };
                self.tasks.spawn(self.clone().tend(record, task));
                Ok(Some(Ending::Job(job)))
            }
            _ => Ok(None),
        }
    }

    /// With a key that is already taken, this gives the job that took it.
    async fn add_job(&self, submission: &Submission, place: &Place, leased: bool) -> Result<JobRecord> {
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
        let (name, waits) = (place.name.clone(), submission.operation.appends_to().is_some());
        let job =
            NewJob { id: place.ticket.clone(), operation, created_at: ops::now(), name, waits, body, idempotency };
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
