//! Problem details (RFC 9457), and warnings.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Code;
use crate::gp::{self, Subject};

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a request failed, as `application/problem+json`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Problem)]
pub struct Failure {
    pub title: String,
    pub status: u16,
    /// The kind of problem, for programs. A code never changes its meaning, but more may be added.
    #[schema(value_type = String, example = "unknown_column")]
    pub code: Code,
    pub detail: String,
    /// The fields at fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<FieldError>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FieldError {
    /// A JSON pointer into the request body.
    #[schema(example = "/kernel/length_scale")]
    pub pointer: String,
    pub detail: String,
}

/// Something doubtful in a successful answer.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    #[schema(example = "parameter_at_bound")]
    pub code: String,
    pub detail: String,
    /// The field of the request that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// The first of the dataset's rows that it is about, counted from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<usize>,
}

impl Warning {
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        Self { code: code.into(), detail: detail.into(), pointer: None, rows: Vec::new() }
    }

    pub fn about_field(self, pointer: String) -> Self {
        Self { pointer: Some(pointer), ..self }
    }

    /// `rows` count from 0.
    pub fn about_rows(self, rows: impl Iterator<Item = usize>) -> Self {
        Self { rows: rows.take(super::limits::WARNED_ROWS).map(|row| row + 1).collect(), ..self }
    }
}

impl From<gp::Warning> for Warning {
    fn from(warning: gp::Warning) -> Self {
        Self { pointer: warning.parameter, ..Self::new(warning.code, warning.detail) }
    }
}

impl Failure {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let status = code.status();
        let title = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        Self { title: title.unwrap_or("Error").into(), status, code, detail: detail.into(), errors: Vec::new() }
    }

    pub fn at(code: Code, pointer: impl Into<String>, detail: impl Into<String>) -> Self {
        let (pointer, detail) = (pointer.into(), detail.into());
        Self { errors: vec![FieldError { pointer, detail: detail.clone() }], ..Self::new(code, detail) }
    }

    pub fn invalid(pointer: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::at(Code::InvalidValue, pointer, detail)
    }

    pub fn malformed(detail: impl Into<String>) -> Self {
        Self::at(Code::MalformedBody, "", detail)
    }

    pub fn not_found(kind: &str, id: &str) -> Self {
        Self::new(Code::NotFound, format!("there is no {kind} `{id}`"))
    }

    pub fn cancelled() -> Self {
        Self::new(Code::Cancelled, "the job was cancelled")
    }

    pub fn queue_is_full() -> Self {
        Self::new(Code::QueueFull, "the queue is full; try again shortly")
    }

    /// The cause goes to the log, and not to the caller.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(Code::Internal, "the server failed; its log has the cause")
    }

    pub fn too_large(needed: u64, limit: u64) -> Self {
        let (needed, limit) = (ByteSize(needed), ByteSize(limit));
        let ways_out = "ask for less at once, use the solver `auto`, or raise KRIGED_MEMORY_LIMIT";
        Self::at(
            Code::OutOfMemory,
            "",
            format!("the work needs about {needed} of memory, and the limit leaves {limit} for work; {ways_out}"),
        )
    }

    /// For a fault in something that the request names by id, rather than in the request itself.
    pub fn pointing_at(self, pointer: &str) -> Self {
        match self.status {
            404 => Self::at(Code::UnknownReference, pointer, self.detail),
            422 => Self::at(self.code, pointer, self.detail),
            _ => self,
        }
    }
}

impl From<gp::Error> for Failure {
    fn from(error: gp::Error) -> Self {
        match error {
            gp::Error::Cancelled => Self::cancelled(),
            gp::Error::NotPositiveDefinite => Self::at(
                Code::NotPositiveDefinite,
                "/kernel",
                "the covariance of the data is not positive definite; add noise, \
                or check the kernel's parameters against the data's units",
            ),
            gp::Error::OutOfMemory { needed, limit } => Self::too_large(needed, limit),
            gp::Error::Io(error) => error.into(),
            gp::Error::Invalid(subject, detail) => {
                let pointer = match subject {
                    Subject::Kernel => "/kernel",
                    Subject::Mean => "/mean",
                    Subject::Transform => "/transform",
                    Subject::Fit => "/fit",
                    Subject::Solver => "/solver",
                    Subject::Targets => "/at",
                    Subject::Validation => "/method",
                };
                Self::invalid(pointer, detail)
            }
        }
    }
}

/// A failure of the store keeps its status on the way through a reader or a writer.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::internal)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.detail)
    }
}

impl std::error::Error for Failure {}
