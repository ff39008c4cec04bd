//! `/v1/names`.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use utoipa_axum::routes;

use super::posted::Posted;
use super::{App, Routes, listing};
use crate::store::Kind;
use crate::wire::{ModelReply, Promotion, Result};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(promote, delete_name))
}

/// Promote a model, or roll back
///
/// The name then stands for the model, which becomes one of its versions. If `if_current` does not hold, the reply is 409.
#[utoipa::path(put, path = "/v1/names/{name}", tag = "models", params(("name" = String, Path)),
    request_body = Promotion,
    responses((status = 200, description = "The model that the name now stands for", body = ModelReply)))]
async fn promote(State(service): App, Path(name): Path<String>, posted: Posted) -> Result<Response> {
    let id = service.promote(&name, posted.small_json()?).await?;
    listing::read(&service, Kind::Model, &id).await
}

/// Delete a name and its versions
///
/// A version that also has another name stays.
#[utoipa::path(delete, path = "/v1/names/{name}", tag = "models", params(("name" = String, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_name(State(service): App, Path(name): Path<String>) -> Result<StatusCode> {
    service.delete_name(&name).await.map(|()| StatusCode::NO_CONTENT)
}
