//! Answers and failures as HTTP responses.

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use crate::ops::Operation;
use crate::service::{Answer, Content};
use crate::wire::{self, Code, Failure, Result};

const PROBLEM: &str = "application/problem+json";

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let advice = match self.status {
            401 => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            429 | 503 => Some([(header::RETRY_AFTER, "2")]),
            _ => None,
        };
        (status, [(header::CONTENT_TYPE, PROBLEM)], advice, wire::to_json(&self)).into_response()
    }
}

/// Rewrites the plain-text errors of the framework and its layers.
pub async fn as_problem(response: Response) -> Response {
    if response.status().as_u16() < 400
        || response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == PROBLEM)
    {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let detail = match head.status.as_u16() {
        404 => "there is no such route; /openapi.yaml lists them".into(),
        405 => "this route does not take that method".into(),
        415 => "the only Content-Encoding that this server reads is gzip".into(),
        500.. => "the server failed; its log has the cause".into(),
        _ => wire::with_suggestion(&String::from_utf8_lossy(
            &axum::body::to_bytes(body, 1 << 20).await.unwrap_or_default(),
        )),
    };
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(PROBLEM));
    let code = if head.status == StatusCode::NOT_FOUND {
        Code::UnknownRoute
    } else {
        Code::most_general(head.status.as_u16())
    };
    let body = wire::to_json(&Failure::new(code, detail));
    Response::from_parts(head, body.into())
}

pub fn json(body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], body.into()).into_response()
}

pub fn answer(answer: Answer) -> Result<Response> {
    #[derive(Deserialize)]
    struct Created {
        id: String,
    }
    let (operation, headers, content) = match answer {
        Answer::Pending(job) => {
            return Ok(
                (StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/jobs/{}", job.id))], Json(job)).into_response()
            );
        }
        Answer::Done { operation, headers, content } => (operation, headers, content),
    };
    let mut response = Response::builder().header(header::CONTENT_TYPE, operation.format().media_type());
    if let (true, Content::Whole(body)) = (operation.stores(), &content) {
        let Created { id } = serde_json::from_slice(body).map_err(Failure::internal)?;
        let collection = if matches!(operation, Operation::Upload { .. }) { "datasets" } else { "models" };
        response = response.status(StatusCode::CREATED).header(header::LOCATION, format!("/v1/{collection}/{id}"));
    }
    let body = match content {
        Content::Whole(bytes) => Body::from(bytes),
        Content::Pieces { size, pieces } => {
            // Over HTTP/1.0, which nginx speaks to its upstream by default, nothing else shows a reply to be cut.
            response = response.header(header::CONTENT_LENGTH, size);
            Body::from_stream(pieces)
        }
    };
    headers
        .into_iter()
        .fold(response, |response, (name, value)| response.header(name, value))
        .body(body)
        .map_err(Failure::internal)
}
