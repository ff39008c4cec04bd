//! Datasets and models. Each row keeps its reply as JSON, and its numbers in a blob.

use std::collections::BTreeSet;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::query::Value;
use super::{Blob, Intent, Lease, Query, Store, StoredReply, Transaction};
use crate::wire::{Code, Failure, Result};

const RAISE_REVISION: &str = "UPDATE revision SET number = number + 1";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Dataset,
    Model,
}

impl Kind {
    pub fn name(self) -> &'static str {
        if self == Self::Dataset { "dataset" } else { "model" }
    }
}

pub struct NewDataset {
    pub id: String,
    pub name: Option<String>,
    pub reply: String,
    pub table: Blob,
}

pub struct NewModel {
    pub id: String,
    pub name: Option<String>,
    pub dataset: String,
    pub rasters: BTreeSet<String>,
    pub reply: String,
    pub state: String,
    pub factor: Blob,
}

/// What becomes visible in one transaction.
#[derive(Default)]
pub struct Publication {
    pub dataset: Option<NewDataset>,
    pub model: Option<NewModel>,
}

pub struct Record {
    pub reply: String,
    pub blob: Blob,
}

pub struct ModelRecord {
    pub record: Record,
    pub state: String,
    pub dataset: String,
}

impl Publication {
    pub fn moves_a_name(&self) -> bool {
        self.model.is_some() || self.dataset.as_ref().is_some_and(|dataset| dataset.name.is_some())
    }

    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.dataset.iter().map(|dataset| &dataset.table).chain(self.model.iter().map(|model| &model.factor))
    }
}

/// Says what a broken reference means here.
fn on_conflict(code: Code, detail: &str) -> impl FnOnce(Failure) -> Failure {
    move |failure| if failure.code == Code::Conflict { Failure::new(code, detail) } else { failure }
}

impl Transaction {
    async fn publish(&mut self, publication: &Publication, job: Option<(&Lease, &StoredReply)>) -> Result<()> {
        if let Some((lease, result)) = job {
            self.succeed(lease, result).await?;
        }
        if let Some(NewDataset { id, name, reply, table }) = &publication.dataset {
            self.complete(table).await?;
            let insert =
                Query::new("INSERT INTO datasets VALUES ($1, $2, $3, $4, $5)").text(id).text(reply).blob(table);
            self.run(&insert.bind(Value::Text(name.clone()))).await?;
        }
        if let Some(NewModel { id, name, dataset, rasters, reply, state, factor }) = &publication.model {
            self.complete(factor).await?;
            let insert = Query::new("INSERT INTO models VALUES ($1, $2, $3, $4, $5, $6, $7)");
            let insert = insert.text(id).bind(Value::Text(name.clone())).text(dataset).text(reply).text(state);
            let inserted = self.run(&insert.blob(factor)).await;
            inserted.map_err(on_conflict(Code::Conflict, "the dataset was deleted during the fit"))?;
            for raster in rasters {
                let inserted =
                    self.run(&Query::new("INSERT INTO model_rasters VALUES ($1, $2)").text(id).text(raster)).await;
                inserted.map_err(on_conflict(Code::Conflict, "a raster was deleted during the fit"))?;
            }
        }
        if publication.moves_a_name() {
            self.run(&Query::new(RAISE_REVISION)).await?;
        }
        Ok(())
    }
}

impl Store {
    /// With a job, its result is published too, and nothing is unless the lease still holds.
    pub async fn publish(&self, publication: &Publication, job: Option<(&Lease, &StoredReply)>) -> Result<()> {
        let published = async {
            let mut transaction = self.writer.begin(Intent::Add).await?;
            let outcome = transaction.publish(publication, job).await;
            transaction.end(outcome).await
        };
        let outcome = published.await;
        self.settle(outcome, publication.blobs().chain(job.map(|(_, reply)| &reply.body)))
    }

    /// Changes whenever an id stops existing or a name moves.
    pub async fn revision(&self) -> Result<i64> {
        self.number(Query::new("SELECT number FROM revision")).await
    }

    /// The id, if it exists, or else that of the newest of that name.
    pub async fn resolve(&self, kind: Kind, reference: &str) -> Result<String> {
        let select = format!(
            "SELECT id FROM {}s WHERE id = $1 OR name = $1 ORDER BY id = $1 DESC, id DESC LIMIT 1",
            kind.name()
        );
        Ok(self.find(&select, kind.name(), reference).await?.try_get(0)?)
    }

    async fn row(&self, kind: Kind, id: &str) -> Result<(Record, AnyRow)> {
        let row = self.find(&format!("SELECT * FROM {}s WHERE id = $1", kind.name()), kind.name(), id).await?;
        Ok((Record { reply: row.try_get("reply")?, blob: Blob::of(&row)? }, row))
    }

    pub async fn record(&self, kind: Kind, id: &str) -> Result<Record> {
        Ok(self.row(kind, id).await?.0)
    }

    pub async fn model(&self, id: &str) -> Result<ModelRecord> {
        let (record, row) = self.row(Kind::Model, id).await?;
        Ok(ModelRecord { record, state: row.try_get("state")?, dataset: row.try_get("dataset_id")? })
    }

    /// Ids and replies, newest first, from below the id `before`.
    pub async fn list(&self, kind: Kind, before: &str, limit: usize) -> Result<Vec<(String, String)>> {
        let select = format!("SELECT id, reply FROM {}s WHERE id < $1 ORDER BY id DESC LIMIT $2", kind.name());
        let rows = self.read(Query::new(select).text(before).integer(limit as i64)).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    pub async fn delete(&self, kind: Kind, id: &str) -> Result<()> {
        let delete = Query::new(format!("DELETE FROM {}s WHERE id = $1 RETURNING blob_id, blob_size", kind.name()));
        let deleted = self.amend(&[delete.text(id), Query::new(RAISE_REVISION)]).await;
        let rows =
            deleted.map_err(on_conflict(Code::DatasetInUse, "a model uses this dataset; delete the model first"))?;
        self.discard_blob(&Blob::of(rows.first().ok_or_else(|| Failure::not_found(kind.name(), id))?)?);
        Ok(())
    }
}
