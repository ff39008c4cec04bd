//! The format of a reply: from the query, or else from `Accept`.

use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use serde::Deserialize;
use utoipa::IntoParams;

use super::header_text;
use crate::wire::Format;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FormatQuery {
    /// Comes before the `Accept` header. `geotiff` and `png` need a grid.
    #[param(inline)]
    format: Option<Format>,
}

impl<S: Sync + Send> FromRequestParts<S> for Format {
    type Rejection = QueryRejection;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, QueryRejection> {
        Query::try_from_uri(&head.uri).map(|Query(FormatQuery { format })| chosen(format, &head.headers))
    }
}

/// JSON, unless something else that we write is preferred.
pub fn chosen(named: Option<Format>, headers: &HeaderMap) -> Format {
    let offers = header_text(headers, header::ACCEPT).unwrap_or_default().split(',').filter_map(|offer| {
        let mut parts = offer.split(';').map(str::trim);
        let name = parts.next()?;
        let format = Format::ALL.into_iter().find(|format| format.essence().eq_ignore_ascii_case(name))?;
        Some((format, parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0)))
    });
    let best = offers
        .filter(|(_, quality)| *quality > 0.0f64)
        .reduce(|best, offer| if offer.1 > best.1 { offer } else { best });
    named.or(best.map(|(format, _)| format)).unwrap_or_default()
}
