//! `/v1/datasets`.

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::access::header_text;
use super::listing::{self, Paging};
use super::posted::Posted;
use super::{App, Routes};
use crate::ops::{Operation, TableFormat};
use crate::store::Kind;
use crate::wire::{
    DatasetData, DatasetOptions, DatasetReply, DatasetRequest, Failure, Page, Result, VariogramReply, VariogramRequest,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_dataset, list_datasets))
        .routes(routes!(get_dataset, delete_dataset))
        .routes(routes!(get_dataset_data))
        .routes(routes!(variogram))
}

/// Store a table
#[utoipa::path(post, path = "/v1/datasets", tag = "datasets", params(DatasetOptions),
    request_body(content((DatasetRequest = "application/json"), (String = "text/csv"))),
    responses((status = 201, description = "The table is stored", body = DatasetReply)))]
async fn create_dataset(
    State(service): App,
    Query(options): Query<DatasetOptions>,
    posted: Posted,
) -> Result<Response> {
    let format = match posted.media_type.as_str() {
        "application/json" => TableFormat::Json,
        "text/csv" | "application/csv" => TableFormat::Csv,
        // What curl and other clients send when they are told nothing.
        "" | "text/plain" | "application/octet-stream" | "application/x-www-form-urlencoded" => {
            if posted.body.trim_ascii_start().starts_with(b"{") { TableFormat::Json } else { TableFormat::Csv }
        }
        other => {
            return Err(Failure::new(
                415,
                format!(
                    "`{other}` is not a format that this server reads; send JSON, or CSV with `curl --data-binary`"
                ),
            ));
        }
    };
    posted.submit(&service, Operation::Upload { format, options }).await
}

/// List datasets
#[utoipa::path(get, path = "/v1/datasets", tag = "datasets", params(Paging),
    responses((status = 200, description = "Newest first", body = Page<DatasetReply>)))]
async fn list_datasets(State(service): App, Query(paging): Query<Paging>) -> Result<Response> {
    listing::list(&service, Kind::Dataset, &paging).await
}

/// Describe a dataset
#[utoipa::path(get, path = "/v1/datasets/{id}", tag = "datasets", params(("id" = String, Path)),
    responses((status = 200, description = "The dataset", body = DatasetReply)))]
async fn get_dataset(State(service): App, Path(id): Path<String>) -> Result<Response> {
    listing::read(&service, Kind::Dataset, &id).await
}

/// Delete a dataset
///
/// While a model uses it, the reply is 409.
#[utoipa::path(delete, path = "/v1/datasets/{id}", tag = "datasets", params(("id" = String, Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_dataset(State(service): App, Path(id): Path<String>) -> Result<StatusCode> {
    service.delete(Kind::Dataset, &id).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Format {
    /// Comes before the `Accept` header.
    #[param(inline)]
    format: Option<TableFormat>,
}

/// Read a dataset's values
#[utoipa::path(get, path = "/v1/datasets/{id}/data", tag = "datasets", params(("id" = String, Path), Format),
    responses((status = 200, description = "The values", content((DatasetData = "application/json"), (String = "text/csv")))))]
async fn get_dataset_data(
    State(service): App,
    Path(id): Path<String>,
    Query(query): Query<Format>,
    headers: HeaderMap,
    posted: Posted,
) -> Result<Response> {
    let accepts_csv = header_text(&headers, header::ACCEPT).is_some_and(|accepted| accepted.starts_with("text/csv"));
    let format = query.format.unwrap_or(if accepts_csv { TableFormat::Csv } else { TableFormat::Json });
    posted.submit(&service, Operation::Download { dataset: service.resolve(Kind::Dataset, &id).await?, format }).await
}

/// Compute a variogram, and fit a kernel to it
#[utoipa::path(post, path = "/v1/datasets/{id}/variogram", tag = "datasets", params(("id" = String, Path)), request_body = VariogramRequest,
    responses((status = 200, description = "The variogram", body = VariogramReply)))]
async fn variogram(State(service): App, Path(id): Path<String>, posted: Posted) -> Result<Response> {
    posted.submit(&service, Operation::Variogram { dataset: service.resolve(Kind::Dataset, &id).await? }).await
}
