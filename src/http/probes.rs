//! Probes, metrics, and the API's own description.

use std::sync::LazyLock;

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{App, Routes, observe, openapi_yaml};
use crate::wire::Result;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(healthz)).routes(routes!(readyz)).routes(routes!(metrics)).routes(routes!(openapi))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

const HEALTHY: Json<Health> = Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") });

/// Whether the process is alive
#[utoipa::path(get, path = "/healthz", tag = "service", security(()),
    responses((status = 200, description = "It is", body = Health)))]
async fn healthz() -> Json<Health> {
    HEALTHY
}

/// Whether the database answers and takes writes
#[utoipa::path(get, path = "/readyz", tag = "service", security(()),
    responses((status = 200, description = "It does", body = Health)))]
async fn readyz(State(service): App) -> Result<Json<Health>> {
    service.store.check().await.map(|()| HEALTHY)
}

/// Prometheus metrics
#[utoipa::path(get, path = "/metrics", tag = "service",
    responses((status = 200, description = "The text exposition format", body = String, content_type = "text/plain")))]
async fn metrics(State(service): App) -> impl IntoResponse {
    service.measure().await;
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], observe::recorder().render())
}

/// This description
#[utoipa::path(get, path = "/openapi.yaml", tag = "service", security(()),
    responses((status = 200, description = "OpenAPI 3.1", body = Object, content_type = "application/yaml")))]
async fn openapi() -> impl IntoResponse {
    static TEXT: LazyLock<String> = LazyLock::new(openapi_yaml);
    ([(header::CONTENT_TYPE, "application/yaml")], TEXT.as_str())
}
