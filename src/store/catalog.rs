//! Reading datasets and models. Each row keeps its reply as JSON, and its numbers in blobs.

use sqlx::Row;

use super::query::Value;
use super::{Blob, Query, Store};
use crate::wire::Result;

/// Of a name, the current one first.
pub(super) const VERSIONS: &str =
    "SELECT model_id, ticket FROM versions WHERE name = $1 ORDER BY ticket DESC, revision DESC";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Dataset,
    Model,
}

impl Kind {
    pub fn name(self) -> &'static str {
        if self == Self::Dataset { "dataset" } else { "model" }
    }

    /// Of the one whose id is `$1`, in order.
    pub(super) fn blobs(self) -> String {
        let (own, last) = (self.name(), i32::MAX);
        format!(
            "SELECT position, blob_id, blob_size FROM segments WHERE owner_id = $1
             UNION ALL SELECT {last}, blob_id, blob_size FROM {own}s WHERE id = $1 ORDER BY 1"
        )
    }
}

pub struct Record {
    pub reply: String,
    /// Of a model.
    pub state: Option<String>,
    /// Their bytes follow one another.
    pub blobs: Vec<Blob>,
}

impl Store {
    /// Changes whenever an id stops existing or a name moves.
    pub async fn revision(&self) -> Result<i64> {
        self.number(Query::new("SELECT number FROM revision")).await
    }

    /// The id, if it exists, or else the one that such a name stands for.
    pub async fn resolve(&self, kind: Kind, reference: &str) -> Result<String> {
        let select = match kind {
            Kind::Dataset => {
                "SELECT id FROM datasets WHERE id = $1 OR name = $1 ORDER BY id = $1 DESC, id DESC LIMIT 1".into()
            }
            Kind::Model => format!(
                "SELECT id FROM models WHERE id = $1 UNION ALL SELECT model_id FROM ({VERSIONS} LIMIT 1) AS current"
            ),
        };
        Ok(self.find(&select, kind.name(), reference).await?.try_get(0)?)
    }

    pub async fn reply(&self, kind: Kind, id: &str) -> Result<String> {
        let select = format!("SELECT reply FROM {}s WHERE id = $1", kind.name());
        Ok(self.find(&select, kind.name(), id).await?.try_get(0)?)
    }

    /// The blobs are read first, so a row that is still there had them all.
    pub async fn record(&self, kind: Kind, id: &str) -> Result<Record> {
        let blobs = self.read(Query::new(kind.blobs()).text(id)).await?.iter().map(Blob::of).collect::<Result<_>>()?;
        let row = self.find(&format!("SELECT * FROM {}s WHERE id = $1", kind.name()), kind.name(), id).await?;
        let state = (kind == Kind::Model).then(|| row.try_get("state")).transpose()?;
        Ok(Record { reply: row.try_get("reply")?, state, blobs })
    }

    /// Ids and replies, newest first, from below the id `before`. With a name, only its versions.
    pub async fn list(
        &self,
        kind: Kind,
        name: Option<&str>,
        before: &str,
        limit: usize,
    ) -> Result<Vec<(String, String)>> {
        let named = match (name, kind) {
            (Some(name), _) if name.contains('\0') => return Ok(Vec::new()),
            (None, _) => "CAST($3 AS TEXT) IS NULL",
            (_, Kind::Dataset) => "name = $3",
            (_, Kind::Model) => "id IN (SELECT model_id FROM versions WHERE name = $3)",
        };
        let select =
            format!("SELECT id, reply FROM {}s WHERE id < $1 AND {named} ORDER BY id DESC LIMIT $2", kind.name());
        let select = Query::new(select).text(before).integer(limit as i64).bind(Value::Text(name.map(String::from)));
        let rows = self.read(select).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }
}
