//! What an operation gives.

use std::io::{self, Write};
use std::sync::Arc;

use super::{Dataset, Fitted};
use crate::wire::{self, Result};

/// A body of more values than this is written as it is sent.
const VALUES_AT_ONCE: usize = 250_000;

type Writing = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send>;

pub enum Body {
    Whole(Vec<u8>),
    Streamed(Writing),
}

/// The reply, and what must be stored before it is sent.
pub struct Outcome {
    pub body: Body,
    /// What a format other than JSON has no place for.
    pub headers: Vec<(String, String)>,
    pub dataset: Option<Arc<Dataset>>,
    pub model: Option<Arc<Fitted>>,
    /// The id of the dataset that `dataset` was appended to.
    pub extended: Option<String>,
}

impl Outcome {
    pub(super) fn of(body: Body) -> Self {
        Self { body, headers: Vec::new(), dataset: None, model: None, extended: None }
    }

    pub(super) fn json(reply: &impl serde::Serialize) -> Self {
        Self::of(Body::Whole(wire::to_json(reply).into()))
    }
}

impl Body {
    pub(super) fn written(
        values: usize,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
    ) -> Result<Self> {
        if values > VALUES_AT_ONCE {
            return Ok(Self::Streamed(Box::new(write)));
        }
        let mut whole = Vec::new();
        write(&mut whole)?;
        Ok(Self::Whole(whole))
    }

    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Whole(bytes) => out.write_all(&bytes),
            Self::Streamed(write) => write(out),
        }
    }
}

/// The serialiser writes a few bytes at a time, which a call through `dyn` would slow.
pub(super) fn write_json(value: &impl serde::Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut buffered = io::BufWriter::new(out);
    serde_json::to_writer(&mut buffered, value)?;
    buffered.flush()
}
