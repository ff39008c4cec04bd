//! The dashboard's files, which are built into the binary.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use crate::service::Service;
use crate::wire::{Failure, Result};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

#[derive(rust_embed::Embed)]
#[folder = "src/http/dashboard"]
struct Files;

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
        .route("/", get(async || file("index.html")))
        .route("/dashboard/{*name}", get(async |Path(name): Path<String>| file(&name)))
}

fn file(name: &str) -> Result<Response> {
    let file = Files::get(name).ok_or_else(|| Failure::not_found("file", name))?;
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, file.data.clone()).into_response())
}
