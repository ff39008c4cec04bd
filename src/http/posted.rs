//! Reading a request that computes: its body, within limits, and how long its caller will wait.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::Response;
use bytes::Bytes;
use bytesize::ByteSize;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, timeout_at};

use super::{header_text, reply};
use crate::ops::Operation;
use crate::service::{Service, Share, Submission};
use crate::store::Kind;
use crate::wire::{Code, Failure, Result};

const USUAL_WAIT_S: u64 = 30;
const LONGEST_WAIT_S: u64 = 3600;
/// In bytes a second. Below it a body holds memory for too long.
const SLOWEST_UPLOAD: f64 = 10_000.0;
/// A larger body is not held on to, since a job that it becomes needs its share of memory.
const REPEATABLE_BYTES: usize = 1 << 20;
/// Of a form's fields together, beside its file.
const FIELD_BYTES: usize = 16 << 10;

#[derive(Clone)]
pub struct Posted {
    body: Bytes,
    wait: Option<Duration>,
    idempotency: Option<(String, String)>,
}

/// A file, alone or in a form.
pub struct PostedFile {
    pub file: Posted,
    pub content_type: String,
    /// The form's other fields.
    pub fields: Vec<(String, String)>,
}

/// By RFC 7240. `None` asks for a job at once.
pub fn wait(headers: &HeaderMap) -> Option<Duration> {
    let values = headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok());
    let preferences: Vec<String> = values
        .flat_map(|value| value.split([',', ';']))
        .map(|item| item.replace([' ', '"'], "").to_lowercase())
        .collect();
    let seconds = preferences
        .iter()
        .find_map(|preference| preference.strip_prefix("wait=")?.parse().ok())
        .unwrap_or(USUAL_WAIT_S);
    (!preferences.iter().any(|preference| preference == "respond-async"))
        .then(|| Duration::from_secs(seconds.min(LONGEST_WAIT_S)))
}

impl Posted {
    /// All but the body.
    fn of(head: &Parts) -> Result<Self> {
        let key = header_text(&head.headers, "idempotency-key");
        if key.is_some_and(|key| !(1..=255).contains(&key.len())) {
            return Err(Failure::new(Code::MalformedRequest, "an Idempotency-Key has from 1 to 255 ASCII characters"));
        }
        let idempotency = key.map(|key| (key.into(), head.uri.to_string()));
        Ok(Self { body: Bytes::new(), wait: wait(&head.headers), idempotency })
    }

    /// For a request that computes nothing.
    pub fn small_json<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        if self.body.len() > FIELD_BYTES {
            return Err(Failure::new(Code::BodyTooLarge, "the body is too long for this route"));
        }
        crate::wire::parse(&self.body)
    }

    /// Of a model. If the version that a name stood for is deleted meanwhile, the next one answers.
    pub async fn ask(
        self,
        service: &Arc<Service>,
        reference: &str,
        operation: impl Fn(String) -> Operation,
    ) -> Result<Response> {
        let mut model = service.resolve(Kind::Model, reference).await?;
        if model == reference || self.body.len() > REPEATABLE_BYTES {
            return self.submit(service, operation(model)).await;
        }
        loop {
            match self.clone().submit(service, operation(model.clone())).await {
                Err(failure) if failure.code == Code::NotFound => {
                    match service.resolve_afresh(Kind::Model, reference).await? {
                        next if next == model => return Err(failure),
                        next => model = next,
                    }
                }
                outcome => return outcome,
            }
        }
    }

    pub async fn submit(self, service: &Arc<Service>, operation: Operation) -> Result<Response> {
        let Self { body, wait, idempotency } = self;
        reply::answer(service.submit(Submission { operation, body, wait, idempotency }).await?)
    }
}

impl FromRequest<Arc<Service>> for Posted {
    type Rejection = Failure;

    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self> {
        let ((head, body), mut share) = (request.into_parts(), Share::default());
        let posted = Self::of(&head)?;
        let bytes = gather(frames(&head, body, service, &mut share)?).await?;
        Ok(Self { body: share.attach(bytes), ..posted })
    }
}

impl FromRequest<Arc<Service>> for PostedFile {
    type Rejection = Failure;

    /// A form is taken apart as it arrives, so that its file is held only once.
    async fn from_request(request: Request, service: &Arc<Service>) -> Result<Self> {
        let content_type = header_text(request.headers(), header::CONTENT_TYPE).unwrap_or_default().to_owned();
        let Ok(boundary) = multer::parse_boundary(&content_type) else {
            return Ok(Self { file: Posted::from_request(request, service).await?, content_type, fields: Vec::new() });
        };
        let ((head, body), mut share) = (request.into_parts(), Share::default());
        let posted = Posted::of(&head)?;
        let mut form = multer::Multipart::new(frames(&head, body, service, &mut share)?, boundary);
        let (mut file, mut fields, mut field_bytes) = (None, Vec::new(), 0);
        while let Some(field) = form.next_field().await.map_err(unreadable)? {
            let name = field.name().unwrap_or_default().to_owned();
            let is_file = field.file_name().is_some() || name == "file";
            let bytes = gather(field.map_err(unreadable)).await?;
            if is_file {
                if file.replace(bytes).is_some() {
                    return Err(Failure::invalid("", "the form holds more than one file"));
                }
                continue;
            }
            field_bytes += 1 + name.len() + bytes.len();
            if field_bytes > FIELD_BYTES {
                return Err(Failure::invalid("", "the form's fields are too long; send data with `-F file=@data.csv`"));
            }
            fields.push((name, String::from_utf8_lossy(&bytes).into()));
        }
        drop(form);
        let file =
            file.ok_or_else(|| Failure::invalid("", "the form holds no file; send one with `-F file=@data.csv`"))?;
        Ok(Self { file: Posted { body: share.attach(file), ..posted }, content_type, fields })
    }
}

fn unreadable(error: multer::Error) -> Failure {
    match error {
        multer::Error::StreamReadFailed(cause) => cause.downcast().map_or_else(Failure::internal, |failure| *failure),
        other => Failure::malformed(format!("the form cannot be read: {other}")),
    }
}

async fn gather(pieces: impl Stream<Item = Result<Bytes>>) -> Result<Vec<u8>> {
    let append = |mut whole: Vec<u8>, piece: Bytes| async move {
        whole.extend_from_slice(&piece);
        Ok(whole)
    };
    pieces.try_fold(Vec::new(), append).await
}

/// The body as it arrives, within the limits on its size and its speed, and covered by `share`.
fn frames<'a>(
    head: &Parts,
    body: axum::body::Body,
    service: &'a Service,
    share: &'a mut Share,
) -> Result<impl Stream<Item = Result<Bytes>> + Send + use<'a>> {
    let limit = service.settings.body_limit.0.min(service.bodies.limit);
    let require_within = move |size: u64| {
        if size <= limit {
            Ok(())
        } else {
            Err(Failure::new(Code::BodyTooLarge, format!("the body is larger than the limit of {}", ByteSize(limit))))
        }
    };
    require_within(
        header_text(&head.headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok()).unwrap_or(0),
    )?;
    let (start, patience) = (Instant::now(), Duration::from_secs(service.settings.client_timeout.into()));
    Ok(stream::try_unfold((body.into_data_stream(), share, 0), move |(mut frames, share, size)| async move {
        // Inflating never waits for the network, so it must give way by itself.
        tokio::task::coop::consume_budget().await;
        let earned = start + Duration::from_secs_f64(size as f64 / SLOWEST_UPLOAD);
        let frame = timeout_at(earned.min(Instant::now()) + patience, frames.next())
            .await
            .map_err(|_| Failure::new(Code::BodyTooSlow, "the body arrived too slowly"))?;
        let Some(frame) = frame else { return Ok(None) };
        let frame = frame.map_err(|error| Failure::malformed(format!("the body could not be read: {error}")))?;
        let size = size + frame.len() as u64;
        require_within(size)?;
        if !service.bodies.cover(share, size) {
            return Err(Failure::new(Code::QueueFull, "too many large bodies are in hand; try again shortly"));
        }
        Ok(Some((frame, (frames, share, size))))
    }))
}
