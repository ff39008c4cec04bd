//! From an operation's outcome to blobs, and from those to what all can see.

use super::Service;
use super::cache::Loaded;
use super::memory::Grant;
use crate::formats;
use crate::ops::{Body, Fitted, Outcome};
use crate::store::{Lease, NewDataset, NewModel, Parts, Publication, Store, StoredReply};
use crate::wire::{Result, to_json};

pub struct Staged {
    pub body: Body,
    pub headers: Vec<(String, String)>,
    pub additions: Additions,
    /// It covers the body and the additions until they have found their places.
    pub memory: Grant,
}

/// What is to be stored, and the same for the cache.
#[derive(Default)]
pub struct Additions {
    publication: Publication,
    loaded: Vec<(String, Loaded)>,
    /// What a name has moved on from by an append, and would only crowd the cache.
    superseded: Vec<String>,
}

impl Staged {
    /// Blocks.
    pub fn new(
        Outcome { body, headers, dataset, model, extended }: Outcome,
        memory: Grant,
        store: &Store,
    ) -> Result<Self> {
        let mut additions = Additions::default();
        if let Some(dataset) = dataset {
            let (id, name, reply) = (dataset.reply.id.clone(), dataset.reply.name.clone(), to_json(&dataset.reply));
            let own =
                store.write_blob(|out| Ok(formats::stored::write(&dataset.table, dataset.shared_rows(), out)?))?;
            let table = Parts { shared: sharing(extended.as_ref(), dataset.segments.len() - 1), own };
            let is_inline = dataset.reply.inline;
            additions.loaded.push((id.clone(), Loaded::Dataset(dataset)));
            additions.publication.dataset = Some(NewDataset { id, name, reply, table, is_inline });
        }
        if let Some(fitted) = model {
            let Fitted { reply, state, model, .. } = &*fitted;
            let factor = store.write_blob(|out| Ok(model.encode(out)?));
            let own = factor.inspect_err(|_| additions.discard(store))?;
            let factor = Parts { shared: sharing(reply.parent.as_ref(), model.posterior.factor.shared_parts()), own };
            let (id, name, dataset) = (reply.id.clone(), reply.name.clone(), reply.spec.dataset.id().into());
            additions.superseded.extend(reply.parent.iter().chain(&extended).filter(|_| reply.name.is_some()).cloned());
            let rasters = reply.spec.mean.rasters.values().cloned().collect();
            additions.publication.model = Some(NewModel {
                id,
                name,
                parent: reply.parent.clone(),
                keep: reply.spec.keep,
                dataset,
                rasters,
                reply: to_json(reply),
                state: to_json(state),
                factor,
            });
            additions.loaded.push((reply.id.clone(), Loaded::Model(fitted)));
        }
        Ok(Self { body, headers, additions, memory })
    }
}

fn sharing(other: Option<&String>, blobs: usize) -> Option<(String, usize)> {
    other.filter(|_| blobs > 0).map(|other| (other.clone(), blobs))
}

impl Additions {
    pub fn discard(&self, store: &Store) {
        self.publication.blobs().for_each(|blob| store.discard_blob(blob));
    }
}

impl Service {
    pub(super) async fn publish(
        &self,
        Additions { publication, loaded, superseded }: Additions,
        memory: &mut Grant,
        ticket: &str,
        job: Option<(&Lease, &StoredReply)>,
    ) -> Result<()> {
        if loaded.is_empty() && job.is_none() {
            return Ok(());
        }
        let deleted = self.store.publish(&publication, ticket, job).await?;
        loaded.into_iter().for_each(|(id, loaded)| memory.cache(id, &loaded));
        if publication.moves_a_name() {
            self.forget(&[deleted, superseded].concat());
        }
        Ok(())
    }
}
