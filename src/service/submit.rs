//! The one rule for waiting: work starts at once, and becomes a stored job only if the wait runs out.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, sleep_until};

use super::spool::Content;
use super::staging::Staged;
use super::task::Task;
use super::turns::Turn;
use super::{Role, Service, describe};
use crate::ops::{self, Operation};
use crate::wire::{Failure, Job, JobStatus, Result};

pub struct Submission {
    pub operation: Operation,
    pub body: Bytes,
    /// `None` asks for a job at once.
    pub wait: Option<Duration>,
    /// The key, and the path that it was sent to.
    pub idempotency: Option<(String, String)>,
}

impl Submission {
    /// Of the model that it would store. A fit takes its turn before it is parsed, which for a job is much later. A
    /// small body is read in place, lest a later request overtake it meanwhile.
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
pub(super) struct Standing {
    /// It rises with time, and is the id of any job.
    pub ticket: String,
    pub name: Option<String>,
}

enum Finish {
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
        let standing = Standing { ticket: ops::new_id(), name: submission.name().await? };
        let turn = standing.name.as_ref().map(|name| Turn::take(self, name, &standing.ticket));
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
            match self.work_at_once(&submission, &standing, deadline).await {
                Err(failure) if self.was_overtaken(&submission.operation, &failure).await => {}
                Err(failure) => return Err(failure),
                Ok(Some(Finish::Published(staged))) => {
                    let Staged { body, headers, memory, .. } = *staged;
                    drop(turn);
                    let Submission { operation, .. } = { submission };
                    let content = self.spool.hold(&operation, body, memory).await?;
                    return Ok(Answer::Done { operation, headers, content });
                }
                Ok(Some(Finish::Job(job))) => return Ok(Answer::Pending(job)),
                Ok(None) => break,
            }
        }
        let (record, wait) = (self.add_job(&submission, &standing, false).await?, submission.wait);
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
        standing: &Standing,
        deadline: Instant,
    ) -> Result<Option<Finish>> {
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
                self.publish(std::mem::take(&mut staged.additions), &mut staged.memory, &standing.ticket, None).await?;
                Ok(Some(Finish::Published(staged.into())))
            }
            None if self.settings.role != Role::Api && !status.is_idle.load(Relaxed) => {
                status.is_job.store(true, Relaxed);
                let record = self.add_job(submission, standing, true).await?;
                let progress = status.control.fraction_done();
                let status = if status.is_waiting.load(Relaxed) { JobStatus::Queued } else { JobStatus::Running };
                let job = Job { status, progress, ..describe(&record)? };
                self.tasks.spawn(self.clone().tend(record, task));
                Ok(Some(Finish::Job(job)))
            }
            _ => Ok(None),
        }
    }
}
