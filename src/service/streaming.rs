//! A large reply, written on a blocking thread no faster than the client reads it.

use std::io::{self, BufWriter, Write};

use futures_util::{Stream, stream};
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use crate::ops::Writing;

const PIECE_BYTES: usize = 256 << 10;

struct Pipe(mpsc::Sender<io::Result<Vec<u8>>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(bytes.to_vec())).map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A failure breaks the connection, so that a cut reply cannot pass for a whole one.
pub fn stream(write: Writing, memory: Option<OwnedSemaphorePermit>) -> impl Stream<Item = io::Result<Vec<u8>>> {
    let (sender, mut receiver) = mpsc::channel(8);
    let mut pipe = BufWriter::with_capacity(PIECE_BYTES, Pipe(sender.clone()));
    tokio::spawn(async move {
        let written = tokio::task::spawn_blocking(move || write(&mut pipe).and_then(|()| pipe.flush())).await;
        drop(memory);
        if let Err(error) = written.unwrap_or_else(|panic| Err(panic.into())) {
            sender.send(Err(error)).await.ok();
        }
    });
    stream::poll_fn(move |context| receiver.poll_recv(context))
}
