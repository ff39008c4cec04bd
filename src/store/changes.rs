//! Changing the catalog: publishing, promoting and deleting. Each change is one transaction, and they take turns.

use std::collections::BTreeSet;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::blobs::NAMED_BLOBS;
use super::catalog::VERSIONS;
use super::query::Value;
use super::{Blob, Intent, Kind, Lease, Query, Store, StoredReply, Transaction};
use crate::wire::{Code, Failure, Result};

/// The bytes of something new: the first so many blobs of another, and then its own.
pub struct Parts {
    pub shared: Option<(String, usize)>,
    pub own: Blob,
}

pub struct NewDataset {
    pub id: String,
    pub name: Option<String>,
    pub reply: String,
    pub table: Parts,
    pub is_inline: bool,
}

pub struct NewModel {
    pub id: String,
    pub name: Option<String>,
    /// What it was appended to, which its name must still stand for.
    pub parent: Option<String>,
    /// How many versions its name keeps.
    pub keep: Option<usize>,
    pub dataset: String,
    pub rasters: BTreeSet<String>,
    pub reply: String,
    pub state: String,
    pub factor: Parts,
}

/// What becomes visible in one transaction.
#[derive(Default)]
pub struct Publication {
    pub dataset: Option<NewDataset>,
    pub model: Option<NewModel>,
}

impl Publication {
    pub fn moves_a_name(&self) -> bool {
        self.model.is_some() || self.dataset.as_ref().is_some_and(|dataset| dataset.name.is_some())
    }

    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.dataset.iter().map(|dataset| &dataset.table.own).chain(self.model.iter().map(|model| &model.factor.own))
    }
}

/// Says what a broken reference means here.
fn on_conflict(code: Code, detail: &str) -> impl FnOnce(Failure) -> Failure {
    move |failure| if failure.code == Code::Conflict { Failure::new(code, detail) } else { failure }
}

struct Change {
    transaction: Transaction,
    revision: i64,
    deleted: Vec<String>,
    /// That nothing names any more.
    orphans: Vec<Blob>,
}

impl Change {
    async fn run(&mut self, query: Query) -> Result<Vec<AnyRow>> {
        self.transaction.run(&query).await
    }

    /// Holds back every other change until this one ends.
    async fn take_turn(&mut self) -> Result<()> {
        let raised = self.run(Query::new("UPDATE revision SET number = number + 1 RETURNING number")).await?;
        self.revision = raised.first().ok_or_else(|| Failure::internal("the revision is gone"))?.try_get(0)?;
        Ok(())
    }

    async fn store(&mut self, kind: Kind, id: &str, Parts { shared, own }: &Parts) -> Result<()> {
        self.transaction.complete(own).await?;
        let Some((other, count)) = shared else { return Ok(()) };
        let insert = format!(
            "INSERT INTO segments SELECT $2, row_number() OVER (ORDER BY position), blob_id, blob_size
             FROM ({} LIMIT $3) AS shared RETURNING position",
            kind.blobs()
        );
        if self.run(Query::new(insert).text(other).text(id).integer(*count as i64)).await?.len() == *count {
            return Ok(());
        }
        Err(Failure::new(Code::Conflict, format!("the {} was deleted during the append", kind.name())))
    }

    /// Its id and its ticket.
    async fn current(&mut self, name: &str) -> Result<Option<(String, String)>> {
        let first = self.run(Query::new(format!("{VERSIONS} LIMIT 1")).text(name)).await?.pop();
        first.map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).transpose()
    }

    /// Takes the name from the `current` version whatever the clocks of two replicas say, if that is given.
    async fn name(&mut self, name: &str, model: &str, ticket: &str, current: Option<&(String, String)>) -> Result<()> {
        let ticket = current.map_or(ticket, |(_, theirs)| ticket.max(theirs));
        let insert = Query::new(
            "INSERT INTO versions VALUES ($1, $2, $3, $4)
             ON CONFLICT (name, model_id) DO UPDATE SET ticket = $3, revision = $4",
        );
        self.run(insert.text(name).text(model).text(ticket).integer(self.revision)).await.map(drop)
    }

    async fn add_dataset(&mut self, NewDataset { id, name, reply, table, is_inline }: &NewDataset) -> Result<()> {
        self.store(Kind::Dataset, id, table).await?;
        let insert =
            Query::new("INSERT INTO datasets VALUES ($1, $2, $3, $4, $5, $6)").text(id).text(reply).blob(&table.own);
        self.run(insert.bind(Value::Text(name.clone())).integer((*is_inline).into())).await.map(drop)
    }

    async fn add_model(&mut self, model: &NewModel, ticket: &str) -> Result<()> {
        let NewModel { id, name, parent, keep, dataset, rasters, reply, state, factor } = model;
        let mut current = None;
        if let Some((name, parent)) = name.as_ref().zip(parent.as_ref()) {
            current = self.current(name).await?;
            if current.as_ref().is_none_or(|(current, _)| current != parent) {
                let detail = format!("`{parent}` is no longer the current version of `{name}`; append to the name");
                return Err(Failure::new(Code::Conflict, detail));
            }
        }
        self.store(Kind::Model, id, factor).await?;
        let insert = Query::new("INSERT INTO models VALUES ($1, $2, $3, $4, $5, $6)")
            .text(id)
            .text(dataset)
            .text(reply)
            .text(state);
        self.run(insert.blob(&factor.own))
            .await
            .map_err(on_conflict(Code::Conflict, "the dataset was deleted during the fit"))?;
        for raster in rasters {
            let inserted =
                self.run(Query::new("INSERT INTO model_rasters VALUES ($1, $2)").text(id).text(raster)).await;
            inserted.map_err(on_conflict(Code::Conflict, "a raster was deleted during the fit"))?;
        }
        let Some(name) = name else { return Ok(()) };
        self.name(name, id, ticket, current.as_ref()).await?;
        if let Some(keep) = keep {
            self.prune(name, *keep, id).await?;
        }
        Ok(())
    }

    /// Takes the name from all but its first versions and `spared`, and deletes those that then have no name.
    /// Tells whether there were any.
    async fn prune(&mut self, name: &str, keep: usize, spared: &str) -> Result<bool> {
        let delete = format!(
            "DELETE FROM versions WHERE name = $1 AND model_id <> $3
             AND model_id NOT IN (SELECT model_id FROM ({VERSIONS} LIMIT $2) AS kept) RETURNING model_id"
        );
        let dropped = self.run(Query::new(delete).text(name).integer(keep as i64).text(spared)).await?;
        for row in &dropped {
            let id: String = row.try_get(0)?;
            if self.run(Query::new("SELECT 1 FROM versions WHERE model_id = $1").text(&id)).await?.is_empty() {
                self.remove_model(&id).await?;
            }
        }
        Ok(!dropped.is_empty())
    }

    /// Gives the row that it had.
    async fn remove(&mut self, kind: Kind, id: &str) -> Result<AnyRow> {
        let columns = if kind == Kind::Model { "blob_id, blob_size, dataset_id" } else { "blob_id, blob_size" };
        let deleted = self
            .run(Query::new(format!("DELETE FROM {}s WHERE id = $1 RETURNING {columns}", kind.name())).text(id))
            .await;
        let mut rows =
            deleted.map_err(on_conflict(Code::DatasetInUse, "a model uses this dataset; delete the model first"))?;
        let own = rows.pop().ok_or_else(|| Failure::not_found(kind.name(), id))?;
        let unshared = "DELETE FROM segments WHERE owner_id = $1 RETURNING blob_id, blob_size";
        let blobs = self.run(Query::new(unshared).text(id)).await?;
        for blob in blobs.iter().chain([&own]).map(Blob::of).collect::<Result<Vec<_>>>()? {
            let owners = Query::new(format!("SELECT 1 FROM ({NAMED_BLOBS}) AS named WHERE blob_id = $1 LIMIT 1"));
            if self.run(owners.text(&blob.id)).await?.is_empty() {
                self.orphans.push(blob);
            }
        }
        self.deleted.push(id.into());
        Ok(own)
    }

    async fn remove_model(&mut self, id: &str) -> Result<()> {
        let dataset: String = self.remove(Kind::Model, id).await?.try_get("dataset_id")?;
        let is_left = "SELECT 1 FROM datasets WHERE id = $1 AND is_inline = 1
                       AND NOT EXISTS (SELECT 1 FROM models WHERE dataset_id = $1)";
        if !self.run(Query::new(is_left).text(&dataset)).await?.is_empty() {
            self.remove(Kind::Dataset, &dataset).await?;
        }
        Ok(())
    }
}

impl Store {
    async fn begin(&self, intent: Intent) -> Result<Change> {
        let transaction = self.writer.begin(intent).await?;
        Ok(Change { transaction, revision: 0, deleted: Vec::new(), orphans: Vec::new() })
    }

    /// Gives the ids that it deleted.
    async fn end(
        &self,
        Change { transaction, deleted, orphans, .. }: Change,
        outcome: Result<()>,
    ) -> Result<Vec<String>> {
        transaction.end(outcome).await?;
        self.discard_blobs(orphans);
        Ok(deleted)
    }

    /// With a job, its result is published too, and nothing is unless the lease still holds. `ticket` says when it
    /// was asked for. Gives the ids that `keep` deleted.
    pub async fn publish(
        &self,
        publication: &Publication,
        ticket: &str,
        job: Option<(&Lease, &StoredReply)>,
    ) -> Result<Vec<String>> {
        let published = async {
            let mut change = self.begin(Intent::Add).await?;
            let outcome = async {
                if let Some((lease, result)) = job {
                    change.transaction.succeed(lease, result).await?;
                }
                if publication.moves_a_name() {
                    change.take_turn().await?;
                }
                if let Some(dataset) = &publication.dataset {
                    change.add_dataset(dataset).await?;
                }
                let Some(model) = &publication.model else { return Ok(()) };
                change.add_model(model, ticket).await
            }
            .await;
            self.end(change, outcome).await
        };
        self.settle(published.await, publication.blobs().chain(job.map(|(_, reply)| &reply.body)))
    }

    /// Makes the name stand for the model, if it now stands for `if_current`.
    pub async fn promote(&self, name: &str, model: &str, if_current: Option<Option<&str>>, ticket: &str) -> Result<()> {
        let mut change = self.begin(Intent::Add).await?;
        let outcome = async {
            change.take_turn().await?;
            let current = change.current(name).await?;
            let now = current.as_ref().map(|(id, _)| &**id);
            if if_current.is_some_and(|expected| expected != now) {
                let now = now.map_or("no model".into(), |id| format!("`{id}`"));
                return Err(Failure::new(Code::Conflict, format!("`{name}` now stands for {now}")));
            }
            let named = change.name(name, model, ticket, current.as_ref()).await;
            named.map_err(on_conflict(Code::Conflict, "the model has just been deleted"))
        }
        .await;
        self.end(change, outcome).await.map(drop)
    }

    /// Gives the ids that it deleted.
    pub async fn delete(&self, doomed: Doomed<'_>) -> Result<Vec<String>> {
        let attempt = || async {
            let mut change = self.begin(Intent::Amend).await?;
            let outcome = async {
                change.take_turn().await?;
                match doomed {
                    Doomed::One(Kind::Dataset, id) => change.remove(Kind::Dataset, id).await.map(drop),
                    Doomed::One(Kind::Model, id) => change.remove_model(id).await,
                    Doomed::Name(name) if !name.contains('\0') && change.prune(name, 0, "").await? => Ok(()),
                    Doomed::Name(name) => Err(Failure::not_found("name", name)),
                }
            }
            .await;
            self.end(change, outcome).await
        };
        super::again_if_full(attempt).await
    }
}

#[derive(Clone, Copy)]
pub enum Doomed<'a> {
    One(Kind, &'a str),
    /// With all its versions that have no other name.
    Name(&'a str),
}
