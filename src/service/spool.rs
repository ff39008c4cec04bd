//! Replies while their clients read them.
//!
//! A reply is written out in full before any of it is sent: into memory while its share lasts, and from there on
//! into a nameless file. So its length is known, and a slow client holds nothing that work needs.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::memory::Grant;
use super::{Quota, Settings};
use crate::ops::{Body, Operation};
use crate::wire::{Code, Failure, Result};

const PIECE_BYTES: usize = 128 << 10;

pub enum Content {
    Whole(Bytes),
    Pieces { size: u64, pieces: BoxStream<'static, io::Result<Bytes>> },
}

pub struct Spool {
    pub memory: Quota,
    /// The first that takes a file is used. The temporary folder comes last, since it may be in memory.
    folders: [PathBuf; 2],
    files: Arc<Semaphore>,
}

struct Writer<'a> {
    spool: &'a Spool,
    size: u64,
    start: Vec<Bytes>,
    rest: Option<(File, OwnedSemaphorePermit)>,
}

impl Spool {
    pub fn new(memory: u64, settings: &Settings) -> Self {
        Self {
            memory: Quota::new(memory),
            folders: [settings.data_dir.clone(), std::env::temp_dir()],
            files: Arc::new(Semaphore::new(settings.queue_limit as usize)),
        }
    }

    /// `grant` covers the body until then.
    pub async fn hold(self: &Arc<Self>, operation: &Operation, body: Body, grant: Grant) -> Result<Content> {
        let body = match body {
            Body::Whole(bytes) => match self.memory.share_for(bytes.capacity() as u64) {
                Some(share) => return Ok(Content::Whole(share.attach(bytes))),
                // What has been stored must not be reported as a failure.
                None if operation.stores() => return Ok(Content::Whole(bytes.into())),
                None => Body::Whole(bytes),
            },
            streamed => streamed,
        };
        let spool = self.clone();
        super::blocking(move || (spool.write(body), grant).0).await
    }

    fn write(&self, body: Body) -> Result<Content> {
        let mut out =
            BufWriter::with_capacity(PIECE_BYTES, Writer { spool: self, size: 0, start: Vec::new(), rest: None });
        body.write(&mut out)?;
        let Writer { size, start, mut rest, .. } = out.into_inner().map_err(|error| error.into_error())?;
        rest.iter_mut().try_for_each(|(file, _)| file.rewind())?;
        let rest = stream::try_unfold(rest, |rest| async move {
            let Some((mut file, place)) = rest else { return Ok(None) };
            let read = move || {
                let mut piece = Vec::with_capacity(PIECE_BYTES);
                let length = (&mut file).take(PIECE_BYTES as u64).read_to_end(&mut piece)?;
                Ok((length > 0).then(|| (piece.into(), Some((file, place)))))
            };
            tokio::task::spawn_blocking(read).await?
        });
        Ok(Content::Pieces { size, pieces: stream::iter(start).map(Ok).chain(rest).boxed() })
    }

    fn open_file(&self) -> io::Result<(File, OwnedSemaphorePermit)> {
        let crowded = || Failure::new(Code::QueueFull, "too many large replies are being read; try again shortly");
        let place = self.files.clone().try_acquire_owned().map_err(|_| io::Error::other(crowded()))?;
        let [first, second] = &self.folders;
        Ok((tempfile::tempfile_in(first).or_else(|_| tempfile::tempfile_in(second)).map_err(no_room)?, place))
    }
}

fn no_room(cause: io::Error) -> io::Error {
    tracing::error!(%cause, "a reply could be written neither to KRIGED_DATA_DIR nor to TMPDIR");
    io::Error::other(Failure::new(Code::StorageFull, "the server has no room for so large a reply; ask for less"))
}

impl Write for Writer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (piece, memory) = (&bytes[..bytes.len().min(PIECE_BYTES)], &self.spool.memory);
        // Half is left for whole replies.
        let may_stay = self.rest.is_none() && memory.taken() < memory.limit / 2;
        match may_stay.then(|| memory.share_for(PIECE_BYTES as u64)).flatten() {
            Some(share) => self.start.push(share.attach(piece.to_vec())),
            None => {
                let rest = self.rest.take().map_or_else(|| self.spool.open_file(), Ok)?;
                self.rest.insert(rest).0.write_all(piece).map_err(no_room)?;
            }
        }
        self.size += piece.len() as u64;
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
