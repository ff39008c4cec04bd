//! `/v1/models/{id}/tiles`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use axum::extract::{Path, Query, RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use utoipa_axum::routes;

use super::{App, Routes, header_text, reply};
use crate::geo::Tile;
use crate::ops::Operation;
use crate::service::Submission;
use crate::store::Kind;
use crate::wire::{Failure, Result, TileStyle};

/// The router cannot match a suffix, so the description's path is set apart from it.
pub const ROUTE: &str = "/v1/models/{id}/tiles/{z}/{x}/{y}";
/// A map cannot follow a job.
const WAIT: Duration = Duration::from_secs(3600);

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_tile))
}

/// Draw a web-map tile
///
/// For Leaflet, MapLibre and QGIS. The header `Kriged-Range` gives the ends of the colour scale.
#[utoipa::path(get, path = "/v1/models/{id}/tiles/{z}/{x}/{y}", tag = "models",
    params(
        ("id" = String, Path, example = "glacier"),
        ("z" = u32, Path, example = 5), ("x" = u32, Path, example = 12), ("y" = u32, Path, example = 7), TileStyle),
    responses(
        (status = 200, description = "256 × 256 pixels, in viridis", content_type = "image/png"),
        (status = 304, description = "The `ETag` still holds")))]
async fn get_tile(
    State(service): App,
    Path((id, z, x, y)): Path<(String, u32, u32, String)>,
    Query(style): Query<TileStyle>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response> {
    let tile = y.strip_suffix(".png").and_then(|y| Tile::new(z, x, y.parse().ok()?));
    let tile = tile.ok_or_else(|| Failure::not_found("tile", &format!("{z}/{x}/{y}")))?;
    let model = service.resolve(Kind::Model, &id).await?;
    let mut hasher = DefaultHasher::new();
    (&model, z, x, y, query, env!("CARGO_PKG_VERSION")).hash(&mut hasher);
    let tag = format!("\"{:x}\"", hasher.finish());
    let is_fresh = header_text(&headers, header::IF_NONE_MATCH).is_some_and(|known| known.contains(&tag));
    // An id never changes its meaning, but a name may.
    let caching = [
        (header::ETAG, tag),
        (header::CACHE_CONTROL, if id == model { "private, max-age=86400" } else { "private, no-cache" }.into()),
    ];
    if is_fresh {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    let submission = Submission {
        operation: Operation::Tile { model, tile, style },
        body: Default::default(),
        wait: Some(WAIT),
        idempotency: None,
    };
    let response = reply::answer(service.submit(submission).await?)?;
    Ok(((response.status() == StatusCode::OK).then_some(caching), response).into_response())
}
