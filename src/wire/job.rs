//! Jobs, and pages of lists.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Serialize, ToSchema)]
pub struct Job {
    pub id: String,
    pub status: JobStatus,
    /// From 0 to 1.
    pub progress: f64,
    #[schema(example = "fit")]
    pub operation: String,
    pub created_at: String,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// Newest first.
#[derive(Serialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The URL of the next page.
    pub next: Option<String>,
}
