//! What runs beside all work: following other replicas, and sweeping the store.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::Service;
use super::worker::HEARTBEAT;

/// Far longer than any pause between the chunks of a blob and its publication.
const ORPHAN_AGE: Duration = Duration::from_secs(900);

impl Service {
    /// Notices what other replicas have stored or deleted.
    pub(super) async fn follow_changes(self: Arc<Self>) {
        let mut seen = None;
        loop {
            if let Ok(revision) = self.store.revision().await
                && seen.replace(revision) != Some(revision)
            {
                self.names.forget_all();
            }
            sleep(HEARTBEAT).await;
        }
    }

    /// Many small deletes share one such step.
    pub(super) async fn shrink(self: Arc<Self>) {
        loop {
            sleep(Duration::from_secs(1)).await;
            self.store.shrink().await.ok();
        }
    }

    pub(super) async fn sweep(self: Arc<Self>) {
        let ttl = Duration::from_secs(self.settings.result_ttl.into());
        loop {
            // Failures are logged where they arise, and the next round tries again.
            self.store.expire_jobs(ttl).await.ok();
            self.store.sweep_orphans(ORPHAN_AGE).await.ok();
            sleep(ttl.clamp(Duration::from_secs(1), Duration::from_secs(300))).await;
        }
    }
}
