//! The order of fits and appends to one name, across replicas. Work that is no job holds its place by a lease.

use super::jobs::LEASE_MS;
use super::{Intent, Query, Store};
use crate::wire::Result;

/// Whether anything was asked of a name before a ticket, and has not ended. Both are expressions of SQL.
pub(super) fn is_behind(name: &str, ticket: &str) -> String {
    format!(
        "(EXISTS (SELECT 1 FROM jobs AS other
                  WHERE other.ended_at IS NULL AND other.name = {name} AND other.id < {ticket})
          OR EXISTS (SELECT 1 FROM turns
                     WHERE turns.name = {name} AND turns.ticket < {ticket} AND turns.lease_until > @now))"
    )
}

impl Store {
    pub async fn must_wait(&self, name: &str, ticket: &str) -> Result<bool> {
        let select = Query::new(format!("SELECT 1 WHERE {}", is_behind("$1", "$2")));
        Ok(!self.read(select.text(name).text(ticket)).await?.is_empty())
    }

    pub async fn hold_turn(&self, name: &str, ticket: &str) -> Result<()> {
        let insert =
            "INSERT INTO turns VALUES ($1, $2, @now + $3) ON CONFLICT (ticket) DO UPDATE SET lease_until = @now + $3";
        self.writer.run(Intent::Add, &Query::new(insert).text(ticket).text(name).integer(LEASE_MS)).await.map(drop)
    }

    /// Also ends those of replicas that have vanished.
    pub async fn end_turn(&self, ticket: &str) -> Result<()> {
        self.amend(Query::new("DELETE FROM turns WHERE ticket = $1 OR lease_until < @now").text(ticket)).await.map(drop)
    }
}
