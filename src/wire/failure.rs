//! Problem details (RFC 9457), warnings, and reading a JSON body so that errors point at their field.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use serde_path_to_error::Segment;
use utoipa::ToSchema;

use crate::gp::{self, Subject};

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a request failed, as `application/problem+json`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Problem)]
pub struct Failure {
    pub title: String,
    pub status: u16,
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
}

impl Warning {
    pub fn new(code: &str, detail: impl Into<String>) -> Self {
        Self { code: code.into(), detail: detail.into() }
    }
}

impl From<gp::Warning> for Warning {
    fn from(warning: gp::Warning) -> Self {
        Self::new(warning.code, warning.detail)
    }
}

impl Failure {
    pub fn new(status: u16, detail: impl Into<String>) -> Self {
        let title = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        Self { title: title.unwrap_or("Error").into(), status, detail: detail.into(), errors: Vec::new() }
    }

    fn at(status: u16, pointer: String, detail: String) -> Self {
        Self { errors: vec![FieldError { pointer, detail: detail.clone() }], ..Self::new(status, detail) }
    }

    pub fn invalid(pointer: impl Into<String>, detail: impl Into<String>) -> Self {
        Self::at(422, pointer.into(), detail.into())
    }

    pub fn malformed(detail: impl Into<String>) -> Self {
        Self::at(400, String::new(), detail.into())
    }

    pub fn not_found(kind: &str, id: &str) -> Self {
        Self::new(404, format!("there is no {kind} `{id}`"))
    }

    pub fn cancelled() -> Self {
        Self::new(409, "the job was cancelled")
    }

    /// The cause goes to the log, and not to the caller.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(500, "the server failed; its log has the cause")
    }

    pub fn too_large(needed: u64, limit: u64) -> Self {
        let (needed, limit) = (ByteSize(needed), ByteSize(limit));
        let ways_out = "ask for less at once, use the solver `auto`, or raise KRIGED_MEMORY_LIMIT";
        Self::invalid(
            "",
            format!("the work needs about {needed} of memory, and the limit leaves {limit} for work; {ways_out}"),
        )
    }

    /// For a fault in something that the request names by id, rather than in the request itself.
    pub fn pointing_at(self, pointer: &str) -> Self {
        if matches!(self.status, 404 | 422) { Self::invalid(pointer, self.detail) } else { self }
    }
}

impl From<gp::Error> for Failure {
    fn from(error: gp::Error) -> Self {
        match error {
            gp::Error::Cancelled => Self::cancelled(),
            gp::Error::NotPositiveDefinite => Self::invalid(
                "/kernel",
                "the covariance of the data is not positive definite; add noise, or check the kernel's parameters against the data's units",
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

/// One step of a JSON pointer.
pub fn pointer_step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

pub fn parse<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Tracking the path slows every value, so it is done only once a body is known to be bad.
    serde_json::from_slice(body).map_err(|error| {
        if let Err(error) = serde_json::from_slice::<serde::de::IgnoredAny>(body) {
            return Failure::malformed(format!("the body is not valid JSON: {error}"));
        }
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(body));
        let steps = tracked.as_ref().err().into_iter().flat_map(|error| error.path()).map(|segment| match segment {
            Segment::Seq { index } => format!("/{index}"),
            Segment::Map { key } => pointer_step(key),
            _ => String::new(),
        });
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let missing = message.strip_prefix("missing field `").map(|field| pointer_step(field.trim_end_matches('`')));
        Failure::invalid(steps.chain(missing).collect::<String>(), with_suggestion(message))
    })
}

/// Adds the nearest known name to serde's "unknown field `a`, expected one of `b`, `c`".
pub fn with_suggestion(message: &str) -> String {
    let shortened: String = message.chars().take(600).collect();
    let Some((_, rest)) = shortened.split_once("unknown ") else { return shortened };
    let mut names = rest.split('`').skip(1).step_by(2);
    let unknown = names.next().unwrap_or_default().to_lowercase();
    let likeness =
        |name: &str| strsim::jaro_winkler(name, &unknown) + strsim::normalized_damerau_levenshtein(name, &unknown);
    match names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) => format!("{shortened}; the nearest is `{nearest}`"),
        None => shortened,
    }
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("replies have string keys")
}
