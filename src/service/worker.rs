//! Working on stored jobs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::sleep;
use tracing::Instrument;

use super::seats::{SEATS, Seat};
use super::staging::Staged;
use super::task::{Status, Task};
use super::{Service, jobs};
use crate::store::{JobRecord, StoredReply};
use crate::wire::{Code, Failure, Result};

pub(super) const HEARTBEAT: Duration = Duration::from_millis(250);
/// A job that has outlived this many workers may be what kills them.
const MAX_ATTEMPTS: i64 = 4;

impl Service {
    pub(super) async fn work(self: Arc<Self>) {
        // For the seats, for the long lane, for each thread, and one more to find out what the next job needs.
        let hands = Arc::new(Semaphore::new(SEATS + 2 + self.settings.thread_count()));
        while let Ok(hand) = hands.clone().acquire_owned().await {
            let Ok(Some((record, seat))) = self.claim().await else {
                tokio::select! { () = self.job_added.notified() => {}, () = sleep(HEARTBEAT) => {} }
                continue;
            };
            let (service, span) = (self.clone(), tracing::info_span!("job", id = record.lease.job));
            let attempt = async move {
                match service.resume(&record, seat) {
                    Ok(task) => service.tend(record, task).await,
                    Err(failure) => service.give_up(&record, failure).await,
                }
                drop(hand);
            };
            self.tasks.spawn(attempt.instrument(span));
        }
    }

    /// The oldest job that is new to this replica, or for which a seat has come free.
    async fn claim(&self) -> Result<Option<(JobRecord, Option<Seat>)>> {
        let free = self.store.free_jobs().await?;
        for (id, obstacle) in free.iter().zip(self.seats.obstacles(&free)) {
            let seat = obstacle.and_then(|obstacle| self.seats.try_take(obstacle));
            if obstacle.is_some() == seat.is_some()
                && let Some(record) = self.store.claim_job(id).await?
            {
                return Ok(Some((record, seat)));
            }
        }
        Ok(None)
    }

    fn resume(self: &Arc<Self>, record: &JobRecord, seat: Option<Seat>) -> Result<Task> {
        if record.lost_attempts >= MAX_ATTEMPTS {
            return Err(abandoned("that did not finish"));
        }
        Ok(Task::of_job(self, jobs::operation(record)?, record.blob.clone(), seat))
    }

    /// Keeps the lease while the task runs, and then stores how it ended.
    pub(super) async fn tend(self: Arc<Self>, record: JobRecord, mut task: Task) {
        let (lease, status) = (&record.lease, task.status.clone());
        let work = async {
            match task.finish().await? {
                Ok(staged) => self.succeed(staged, &record).await.map(|()| None),
                Err(obstacle) => Ok(Some(obstacle)),
            }
        };
        let heartbeat = async {
            loop {
                // Through an outage the work goes on. If the lease is lost meanwhile, the next beat says so.
                let renewal =
                    self.store.renew(lease, !status.is_waiting.load(Relaxed), status.control.fraction_done()).await;
                // The row may have ended by this task's own success, whose last steps must not be cut short.
                sleep(HEARTBEAT).await;
                if matches!(renewal, Ok(false)) {
                    return Failure::cancelled();
                }
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            failure = heartbeat => Err(failure),
            failure = self.overrun(&status) => Err(failure),
            () = self.stopped.cancelled() => Err(Failure::new(Code::Stopping, "the server is stopping")),
        };
        drop(task);
        match outcome {
            Ok(None) => self.announce_end(),
            Ok(Some(obstacle)) => {
                self.store.release(lease, true).await.ok();
                self.seats.put_off(&lease.job, obstacle);
            }
            Err(failure)
                if let Ok(operation) = jobs::operation(&record)
                    && self.was_overtaken(&operation, &failure).await =>
            {
                self.store.release(lease, true).await.ok();
                self.job_added.notify_one();
            }
            Err(failure) => self.give_up(&record, failure).await,
        }
    }

    /// An append may have waited for this job.
    fn announce_end(&self) {
        self.job_ended.notify_waiters();
        self.job_added.notify_one();
    }

    /// Ends once the task has worked for as long as it may. Waiting for its turn does not count.
    pub(super) async fn overrun(&self, status: &Status) -> Failure {
        let limit = self.settings.job_timeout;
        while status.seconds_worked.load(Relaxed) < limit {
            sleep(Duration::from_secs(1)).await;
            status.seconds_worked.fetch_add(u32::from(!status.is_waiting.load(Relaxed)), Relaxed);
        }
        let detail = format!("the job ran past the limit of {limit} s; ask for less, or raise KRIGED_JOB_TIMEOUT");
        Failure::at(Code::TimedOut, "", detail)
    }

    async fn succeed(&self, Staged { body, headers, additions, memory }: Staged, record: &JobRecord) -> Result<()> {
        let store = self.store.clone();
        // The thread holds the memory, since it writes on if this is dropped.
        let written = super::blocking(move || Ok((store.write_blob(|out| Ok(body.write(out)?))?, memory))).await;
        let (body, mut memory) = written.inspect_err(|_| additions.discard(&self.store))?;
        self.publish(additions, &mut memory, &record.lease.job, Some((&record.lease, &StoredReply { body, headers })))
            .await?;
        self.store.discard_blob(&record.blob);
        Ok(())
    }

    /// A fault of the moment returns the job to the queue, a few times. If even that cannot be written, the
    /// lease runs out.
    async fn give_up(&self, JobRecord { lease, lost_attempts, .. }: &JobRecord, failure: Failure) {
        let written = match failure.code {
            Code::Stopping => self.store.release(lease, true).await,
            Code::DatabaseUnavailable if lost_attempts + 1 < MAX_ATTEMPTS => self.store.release(lease, false).await,
            Code::DatabaseUnavailable => self.store.fail(lease, &abandoned("that the database cut short")).await,
            _ => self.store.fail(lease, &failure).await,
        };
        written.ok();
        self.announce_end();
    }
}

fn abandoned(how: &str) -> Failure {
    Failure::new(Code::JobAbandoned, format!("the job was given up after {MAX_ATTEMPTS} attempts {how}"))
}
