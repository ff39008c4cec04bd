//! The order of fits and appends to one name. Appends wait for all that was asked before them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Service;
use crate::ops::Operation;
use crate::store::Kind;
use crate::wire::{Code, Failure, Result};

/// Work that ends sooner writes no turn to the store. An append on another replica may then overtake it.
const UNANNOUNCED: Duration = Duration::from_millis(50);
const RENEWAL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(25);

/// Of requests on this replica that are not jobs.
#[derive(Default)]
pub struct Turns {
    /// Names, and tickets.
    held: Mutex<BTreeSet<(String, String)>>,
    ended: Notify,
}

impl Turns {
    fn held(&self) -> MutexGuard<'_, BTreeSet<(String, String)>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Turn {
    service: Arc<Service>,
    place: (String, String),
    _announcing: DropGuard,
}

impl Turn {
    pub fn take(service: &Arc<Service>, name: &str, ticket: &str) -> Self {
        let (place, over) = ((name.to_owned(), ticket.to_owned()), CancellationToken::new());
        service.turns.held().insert(place.clone());
        let (own, (name, ticket), ended) = (service.clone(), place.clone(), over.clone());
        service.tasks.spawn(async move {
            let mut pause = UNANNOUNCED;
            // A write is never cut short, lest it land after the delete.
            while ended.run_until_cancelled(sleep(pause)).await.is_some() {
                own.store.hold_turn(&name, &ticket).await.ok();
                pause = RENEWAL;
            }
            if pause == RENEWAL {
                own.store.end_turn(&ticket).await.ok();
                own.turns.ended.notify_waiters();
            }
            own.job_added.notify_one();
        });
        Self { service: service.clone(), place, _announcing: over.drop_guard() }
    }

    /// Until all earlier work on the name has ended.
    pub async fn wait(&self) -> Result<()> {
        let (Service { turns, store, job_ended, .. }, (name, ticket)) = (&*self.service, &self.place);
        loop {
            let (turn_ended, job_ended) = (turns.ended.notified(), job_ended.notified());
            if turns.held().range(..&self.place).next_back().is_some_and(|(other, _)| other == name) {
                turn_ended.await;
            } else if store.must_wait(name, ticket).await? {
                tokio::select! { () = turn_ended => {}, () = job_ended => {}, () = sleep(POLL) => {} }
            } else {
                return Ok(());
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.service.turns.held().remove(&self.place);
        self.service.turns.ended.notify_waiters();
    }
}

impl Service {
    /// Whether an append failed only because its name has moved meanwhile, so that it should start again.
    pub(super) async fn was_overtaken(&self, operation: &Operation, failure: &Failure) -> bool {
        let (Some(name), Code::Conflict | Code::NotFound) = (operation.appends_to(), failure.code) else {
            return false;
        };
        self.resolve_afresh(Kind::Model, name).await.is_ok()
    }
}
