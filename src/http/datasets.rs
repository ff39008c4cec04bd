//! `/v1/datasets`.

use std::num::NonZeroUsize;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Deserialize;
use serde_json::Value;
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::listing::{self, NamedPaging};
use super::negotiation;
use super::posted::{Posted, PostedFile};
use super::{App, Routes};
use crate::formats::plain_number;
use crate::ops::Operation;
use crate::store::Kind;
use crate::wire::{
    self, Code, DatasetData, DatasetOptions, DatasetReply, DatasetRequest, Failure, Format, Literal, Markers, Page,
    Result, VariogramReply, VariogramRequest,
};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_dataset, list_datasets))
        .routes(routes!(get_dataset, delete_dataset))
        .routes(routes!(get_dataset_data))
        .routes(routes!(variogram))
}

/// Store a table, features or a raster
///
/// The body is JSON, delimited text, Arrow, Parquet, a workbook, a GIS file or a raster, alone or as the file of a form.
#[utoipa::path(post, path = "/v1/datasets", tag = "datasets", params(DatasetOptions),
    request_body(content(
        (DatasetRequest = "application/json"),
        (String = "text/csv", example = "x,y\n0,0.1\n1,0.8\n"))),
    responses((status = 201, description = "The table is stored", body = DatasetReply)))]
async fn create_dataset(
    State(service): App,
    Query(query): Query<Vec<(String, String)>>,
    PostedFile { file, content_type, fields }: PostedFile,
) -> Result<Response> {
    options_of(&query).map_err(|failure| Failure::new(Code::MalformedRequest, failure.detail))?;
    // A form's fields are options, as in the query.
    let options = options_of(&[query, fields].concat())?;
    let claims_json = content_type.split(';').next().is_some_and(|essence| essence.trim().ends_with("json"));
    file.submit(&service, Operation::Upload { claims_json, options }).await
}

/// Only `nodata` adds up when it is repeated. Commas part its markers too, unless they are a number's own.
fn options_of(pairs: &[(String, String)]) -> Result<DatasetOptions> {
    let (markers, others): (Vec<_>, Vec<_>) = pairs.iter().partition(|(name, _)| name == "nodata");
    let value = |name: &str, text: &str| match text.parse::<bool>() {
        Ok(flag) if name == "inline" => Value::from(flag),
        _ => text.into(),
    };
    let given: Value = others.into_iter().map(|(name, text)| (name, value(name, text))).collect();
    let mut markers: Vec<Literal> = (markers.iter())
        .flat_map(|(_, text)| match plain_number(&text.replacen(',', ".", 1)) {
            Some(number) => vec![Literal::Number(number)],
            None => text.split(',').map(Literal::parse).collect(),
        })
        .collect();
    let nodata = if markers.len() > 1 { Some(Markers::Several(markers)) } else { markers.pop().map(Markers::One) };
    Ok(DatasetOptions { nodata, ..wire::parse(wire::to_json(&given).as_bytes())? })
}

/// List datasets
#[utoipa::path(get, path = "/v1/datasets", tag = "datasets", params(NamedPaging),
    responses((status = 200, description = "Newest first", body = Page<DatasetReply>)))]
async fn list_datasets(State(service): App, Query(paging): Query<NamedPaging>) -> Result<Response> {
    listing::list(&service, Kind::Dataset, paging).await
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
struct DataQuery {
    /// Comes before the `Accept` header. A dataset comes as JSON, CSV or Arrow.
    #[param(inline)]
    format: Option<Format>,
    /// At most this many rows, at even steps from the first.
    #[param(value_type = Option<usize>, minimum = 1)]
    sample: Option<NonZeroUsize>,
}

/// Read a dataset's values
#[utoipa::path(get, path = "/v1/datasets/{id}/data", tag = "datasets", params(("id" = String, Path), DataQuery),
    responses((status = 200, description = "The values", body = DatasetData)))]
async fn get_dataset_data(
    State(service): App,
    Path(id): Path<String>,
    Query(DataQuery { format, sample }): Query<DataQuery>,
    headers: HeaderMap,
    posted: Posted,
) -> Result<Response> {
    let (dataset, format) = (service.resolve(Kind::Dataset, &id).await?, negotiation::chosen(format, &headers));
    posted.submit(&service, Operation::Download { dataset, format, sample }).await
}

/// Compute a variogram, and fit a kernel to it
#[utoipa::path(post, path = "/v1/datasets/{id}/variogram", tag = "datasets", params(("id" = String, Path)),
    request_body = VariogramRequest,
    responses((status = 200, description = "The variogram", body = VariogramReply)))]
async fn variogram(State(service): App, Path(id): Path<String>, posted: Posted) -> Result<Response> {
    posted.submit(&service, Operation::Variogram { dataset: service.resolve(Kind::Dataset, &id).await? }).await
}
