//! Large values as checksummed chunks, written and read from blocking threads while I/O runs ahead.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use sqlx::Row;
use sqlx::any::AnyRow;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use super::query::Value;
use super::{Intent, Query, Store, Transaction, sqlite};
use crate::wire::{Code, Failure, Result};

const CHUNK_BYTES: usize = 4 << 20;
const IN_FLIGHT: usize = 3;
/// A last chunk up to this size waits for the transaction that names its blob, which saves a commit.
const HELD_BYTES: usize = 256 << 10;
/// A chunk in transit, with the driver's copies of it.
pub const TRANSFER_BYTES: u64 = 3 * CHUNK_BYTES as u64;
pub(super) const NAMED_BLOBS: &str = "SELECT blob_id FROM datasets UNION ALL SELECT blob_id FROM models
    UNION ALL SELECT blob_id FROM segments UNION ALL SELECT blob_id FROM jobs";

#[derive(Clone)]
pub struct Blob {
    pub(super) id: String,
    pub size: u64,
    /// The last chunk, if it is yet to be stored.
    held: Option<Bytes>,
}

impl Blob {
    pub(super) fn of(row: &AnyRow) -> Result<Self> {
        Ok(Self { id: row.try_get("blob_id")?, size: row.try_get::<i64, _>("blob_size")? as u64, held: None })
    }

    /// What a reader holds ahead of its caller.
    pub fn reading_bytes(&self) -> u64 {
        self.size.min(((IN_FLIGHT + 1) * CHUNK_BYTES) as u64)
    }

    fn is_large(&self) -> bool {
        self.size > HELD_BYTES as u64
    }

    fn chunks(&self) -> i64 {
        self.size.div_ceil(CHUNK_BYTES as u64) as i64
    }
}

impl Query {
    /// The values of `blob_id` and `blob_size`.
    pub(super) fn blob(self, blob: &Blob) -> Self {
        self.text(&blob.id).integer(blob.size as i64)
    }
}

/// Seeded with the position, so that chunks out of order fail too.
fn checksum(position: i64, data: &[u8]) -> i64 {
    let mut hasher = crc32fast::Hasher::new_with_initial(position as u32);
    hasher.update(data);
    hasher.finalize().into()
}

fn insert_chunk(suffix: &str, id: &str, position: i64, data: Bytes) -> Query {
    let insert = Query::new(format!("INSERT INTO chunks SELECT $1, $2, $3, @now, $4 {suffix}"));
    insert.text(id).integer(position).integer(checksum(position, &data)).bind(Value::Bytes(data))
}

/// Chunks on their way to or from the database, oldest first.
struct Pipeline<T> {
    store: Store,
    blob: Blob,
    started: i64,
    pending: VecDeque<JoinHandle<io::Result<T>>>,
}

impl<T: Send + 'static> Pipeline<T> {
    fn new(store: &Store, blob: Blob) -> Self {
        Self { store: store.clone(), blob, started: 0, pending: VecDeque::new() }
    }

    fn start(&mut self, transfer: impl Future<Output = io::Result<T>> + Send + 'static) -> io::Result<()> {
        let turn =
            self.blob.is_large().then(|| Handle::current().block_on(self.store.transfers.clone().acquire_owned()));
        let turn = turn.transpose().map_err(io::Error::other)?;
        self.pending.push_back(tokio::spawn(async move { (transfer.await, turn).0 }));
        self.started += 1;
        Ok(())
    }

    fn finish_oldest(&mut self) -> io::Result<Option<T>> {
        self.pending.pop_front().map(|task| Handle::current().block_on(task)?).transpose()
    }
}

struct Writer {
    pipeline: Pipeline<()>,
    buffer: Vec<u8>,
}

impl Writer {
    fn send(&mut self) -> io::Result<()> {
        let pipeline = &mut self.pipeline;
        if pipeline.pending.len() == IN_FLIGHT {
            pipeline.finish_oldest()?;
        }
        let (data, writer) = (std::mem::take(&mut self.buffer), pipeline.store.writer.clone());
        pipeline.blob.size += data.len() as u64;
        // The commit that names the blob makes all before it durable, and checks that nothing was lost.
        let insert = insert_chunk("@unflushed", &pipeline.blob.id, pipeline.started, data.into());
        pipeline.start(async move { writer.run(Intent::Add, &insert).await.map(drop).map_err(io::Error::other) })
    }

    fn finish(&mut self) -> Result<Blob> {
        if self.buffer.len() > HELD_BYTES {
            self.send()?;
        }
        while self.pipeline.finish_oldest()?.is_some() {}
        let (sent, rest) = (self.pipeline.blob.clone(), Bytes::from(std::mem::take(&mut self.buffer)));
        Ok(Blob { size: sent.size + rest.len() as u64, held: Some(rest).filter(|rest| !rest.is_empty()), ..sent })
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == CHUNK_BYTES {
            self.send()?;
            self.buffer.reserve_exact(CHUNK_BYTES);
        }
        self.buffer.write(&bytes[..bytes.len().min(CHUNK_BYTES - self.buffer.len())])
    }

    /// Only a blob's last chunk may be short, so nothing is sent early.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Reader {
    pipeline: Pipeline<Vec<u8>>,
    chunk: Cursor<Vec<u8>>,
}

impl Read for Reader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let pipeline = &mut self.pipeline;
        if self.chunk.position() == self.chunk.get_ref().len() as u64 {
            while pipeline.pending.len() < IN_FLIGHT && pipeline.started < pipeline.blob.chunks() {
                pipeline.start(pipeline.store.clone().chunk(pipeline.blob.id.clone(), pipeline.started))?;
            }
            self.chunk = Cursor::new(pipeline.finish_oldest()?.unwrap_or_default());
        }
        self.chunk.read(out)
    }
}

impl Store {
    /// Blocks. The blob is an orphan until a row names it.
    pub fn write_blob(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<Blob> {
        let blob = Blob { id: uuid::Uuid::now_v7().to_string(), size: 0, held: None };
        let mut writer = Writer { pipeline: Pipeline::new(self, blob), buffer: Vec::new() };
        fill(&mut writer).and_then(|()| writer.finish()).inspect_err(|_| {
            while !matches!(writer.pipeline.finish_oldest(), Ok(None)) {}
            self.discard_blob(&writer.pipeline.blob);
        })
    }

    /// Reading blocks. Damage is an error of the kind `InvalidData`, and a blob that was deleted is a 404.
    pub fn read_blob(&self, blob: &Blob) -> impl Read + Send + use<> {
        Reader { pipeline: Pipeline::new(self, blob.clone()), chunk: Cursor::default() }
    }

    /// The same for several, one after the other.
    pub fn read_blobs(&self, blobs: &[Blob]) -> Box<dyn Read> {
        blobs.iter().fold(Box::new(io::empty()), |earlier, blob| Box::new(earlier.chain(self.read_blob(blob))))
    }

    async fn chunk(self, id: String, position: i64) -> io::Result<Vec<u8>> {
        let damage = || format!("chunk {position} of blob {id} is missing or damaged");
        let chunk = self.sound_chunk(&id, position).await.map_err(io::Error::other)?;
        chunk.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, damage()))
    }

    async fn sound_chunk(&self, id: &str, position: i64) -> Result<Option<Vec<u8>>> {
        let select = Query::new("SELECT checksum, data FROM chunks WHERE blob_id = $1 AND position = $2");
        if let Some(row) = self.read(select.text(id).integer(position)).await?.pop() {
            let (sum, data): (i64, Vec<u8>) = (row.try_get(0)?, row.try_get(1)?);
            return Ok((sum == checksum(position, &data)).then_some(data));
        }
        // A blob loses its row before any of its chunks.
        let owners = Query::new(format!("SELECT 1 FROM ({NAMED_BLOBS}) AS named WHERE blob_id = $1")).text(id);
        match self.read(owners).await?.is_empty() {
            true => Err(Failure::new(Code::NotFound, "what was asked for has just been deleted")),
            false => Ok(None),
        }
    }

    /// Discards the blobs that a transaction would have named, if it surely failed. When the database
    /// falls silent it may yet have committed, so those are left to the sweep.
    pub(super) fn settle<'a, T>(&self, outcome: Result<T>, blobs: impl IntoIterator<Item = &'a Blob>) -> Result<T> {
        if outcome.as_ref().is_err_and(|failure| failure.code != Code::DatabaseUnavailable) {
            blobs.into_iter().for_each(|blob| self.discard_blob(blob));
        }
        outcome
    }

    /// In the background, and chunk by chunk so that no write is long. The sweep takes what this misses.
    pub fn discard_blob(&self, blob: &Blob) {
        self.discard_blobs(vec![blob.clone()]);
    }

    pub(super) fn discard_blobs(&self, mut blobs: Vec<Blob>) {
        // The newest lie at the end of SQLite's file.
        blobs.sort_by(|a, b| b.id.cmp(&a.id));
        let store = self.clone();
        tokio::spawn(async move {
            for blob in &blobs {
                store.delete_chunks(blob).await.ok();
            }
        });
    }

    /// Gives the disk what deletes have freed.
    pub async fn shrink(&self) -> Result<()> {
        if self.has_freed.swap(false, Relaxed) && self.engine.sqlite().is_some() {
            self.writer.run_alone(sqlite::CHECKPOINT).await?;
        }
        Ok(())
    }

    pub(super) async fn delete_chunks(&self, blob: &Blob) -> Result<()> {
        // From the end, since SQLite moves its last pages into any gap.
        for position in (0..blob.chunks() - i64::from(blob.held.is_some())).rev() {
            let delete = Query::new("DELETE FROM chunks WHERE blob_id = $1 AND position = $2");
            self.amend(delete.text(&blob.id).integer(position)).await?;
        }
        self.has_freed.store(true, Relaxed);
        if blob.is_large() { self.shrink().await } else { Ok(()) }
    }

    /// Deletes blobs that no row names and that nobody has written to for a while.
    pub async fn sweep_orphans(&self, age: Duration) -> Result<()> {
        let orphans = Query::new(format!(
            "SELECT blob_id, (max(position) + 1) * $1 AS blob_size FROM chunks
             WHERE blob_id IN (SELECT blob_id FROM chunks EXCEPT SELECT blob_id FROM ({NAMED_BLOBS}) AS named)
             GROUP BY blob_id HAVING max(written_at) < @now - $2"
        ));
        for row in self.read(orphans.integer(CHUNK_BYTES as i64).integer(age.as_millis() as i64)).await? {
            self.delete_chunks(&Blob::of(&row)?).await?;
        }
        Ok(())
    }
}

impl Transaction {
    /// For a blob that is about to be named. Fails if a crash of the database or a sweep took any chunk of it.
    pub(super) async fn complete(&mut self, blob: &Blob) -> Result<()> {
        let sent = blob.chunks() - i64::from(blob.held.is_some());
        let chunks = Query::new("SELECT position FROM chunks WHERE blob_id = $1").text(&blob.id);
        if sent > 0 && self.run(&chunks).await?.len() as i64 != sent {
            let detail = "the database lost part of what was written; try again";
            return Err(Failure::new(Code::DatabaseUnavailable, detail));
        }
        if let Some(data) = blob.held.clone() {
            self.run(&insert_chunk("", &blob.id, sent, data)).await?;
        }
        Ok(())
    }
}
