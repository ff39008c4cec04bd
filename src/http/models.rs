//! `/v1/models` and `/v1/comparisons`.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Response;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::listing::{self, NamedPaging};
use super::negotiation::FormatQuery;
use super::posted::Posted;
use super::{App, Routes};
use crate::ops::Operation;
use crate::store::Kind;
use crate::wire::{
    AppendRequest, Comparison, ComparisonRequest, Estimates, Format, ModelReply, ModelSpec, Page, PredictRequest,
    Result, SimulateRequest, SuggestRequest, Suggestions, ValidateReply, ValidateRequest,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_model, list_models))
        .routes(routes!(get_model, delete_model))
        .routes(routes!(predict))
        .routes(routes!(simulate))
        .routes(routes!(validate))
        .routes(routes!(suggest))
        .routes(routes!(append))
        .routes(routes!(compare))
}

#[expect(dead_code, reason = "only for the description")]
#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
struct Reference {
    /// A model's id, or a name, which means its current version.
    #[param(example = "demo")]
    id: String,
}

/// Fit and store a model
#[utoipa::path(post, path = "/v1/models", tag = "models", request_body = ModelSpec,
    responses((status = 201, description = "The model is fitted and durably stored", body = ModelReply)))]
async fn create_model(State(service): App, posted: Posted) -> Result<Response> {
    posted.submit(&service, Operation::Fit).await
}

/// List models
#[utoipa::path(get, path = "/v1/models", tag = "models", params(NamedPaging),
    responses((status = 200, description = "Newest first", body = Page<ModelReply>)))]
async fn list_models(State(service): App, Query(paging): Query<NamedPaging>) -> Result<Response> {
    listing::list(&service, Kind::Model, paging).await
}

/// Describe a model
#[utoipa::path(get, path = "/v1/models/{id}", tag = "models", params(Reference),
    responses((status = 200, description = "The model", body = ModelReply)))]
async fn get_model(State(service): App, Path(id): Path<String>) -> Result<Response> {
    listing::read(&service, Kind::Model, &id).await
}

/// Delete a model
///
/// A dataset that came with it goes too, unless another model uses that.
#[utoipa::path(delete, path = "/v1/models/{id}", tag = "models", params(Reference),
    responses((status = 204, description = "Deleted")))]
async fn delete_model(State(service): App, Path(id): Path<String>) -> Result<StatusCode> {
    service.delete(Kind::Model, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Predict at points, a dataset, a grid or regions
#[utoipa::path(post, path = "/v1/models/{id}/predict", tag = "models", params(Reference, FormatQuery),
    request_body = PredictRequest,
    responses((status = 200, description = "The outputs that were asked for", body = Estimates)))]
async fn predict(State(service): App, Path(id): Path<String>, format: Format, posted: Posted) -> Result<Response> {
    posted.ask(&service, &id, |model| Operation::Predict { model, format }).await
}

/// Draw joint simulations
#[utoipa::path(post, path = "/v1/models/{id}/simulate", tag = "models", params(Reference, FormatQuery),
    request_body = SimulateRequest,
    responses((status = 200, description = "The outputs that were asked for", body = Estimates)))]
async fn simulate(State(service): App, Path(id): Path<String>, format: Format, posted: Posted) -> Result<Response> {
    posted.ask(&service, &id, |model| Operation::Simulate { model, format }).await
}

/// Score a model on rows that it has not seen
#[utoipa::path(post, path = "/v1/models/{id}/validate", tag = "models", params(Reference, FormatQuery),
    request_body = ValidateRequest,
    responses((status = 200, description = "Predictions and scores", body = ValidateReply)))]
async fn validate(State(service): App, Path(id): Path<String>, format: Format, posted: Posted) -> Result<Response> {
    posted.ask(&service, &id, |model| Operation::Validate { model, format }).await
}

/// Say where to measure next
#[utoipa::path(post, path = "/v1/models/{id}/suggest", tag = "models", params(Reference), request_body = SuggestRequest,
    responses((status = 200, description = "The places, in the order in which they were picked", body = Suggestions)))]
async fn suggest(State(service): App, Path(id): Path<String>, posted: Posted) -> Result<Response> {
    posted.ask(&service, &id, |model| Operation::Suggest { model }).await
}

/// Append rows
///
/// By name, this extends the current version, after all fits and appends that were asked for earlier. By the id of a
/// version that is no longer current, the reply is 409.
#[utoipa::path(post, path = "/v1/models/{id}/rows", tag = "models", params(Reference), request_body = AppendRequest,
    responses((status = 201, description = "The new model is durably stored", body = ModelReply)))]
async fn append(State(service): App, Path(id): Path<String>, posted: Posted) -> Result<Response> {
    posted.submit(&service, Operation::Append { model: id }).await
}

/// Rank models of one dataset and target
#[utoipa::path(post, path = "/v1/comparisons", tag = "models", request_body = ComparisonRequest,
    responses((status = 200, description = "The best model first", body = Comparison)))]
async fn compare(State(service): App, posted: Posted) -> Result<Response> {
    posted.submit(&service, Operation::Compare).await
}
