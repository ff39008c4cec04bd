//! The format of a reply: from the query, or else from `Accept`.

use axum::extract::rejection::QueryRejection;
use axum::extract::{FromRequestParts, Query};
use axum::http::header;
use axum::http::request::Parts;
use serde::Deserialize;
use utoipa::IntoParams;

use super::access::header_text;
use crate::wire::Format;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct FormatQuery {
    /// Comes before the `Accept` header. `geotiff` and `png` need a grid.
    #[param(inline)]
    format: Option<Format>,
}

pub struct Accepted(pub Format);

impl<S: Sync> FromRequestParts<S> for Accepted {
    type Rejection = QueryRejection;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, QueryRejection> {
        let Query(FormatQuery { format }) = Query::try_from_uri(&head.uri)?;
        let offers = header_text(&head.headers, header::ACCEPT).unwrap_or_default().split(',').filter_map(|offer| {
            let mut parts = offer.split(';').map(str::trim);
            let name = parts.next()?;
            let format = Format::ALL
                .into_iter()
                .find(|format| format.essence().eq_ignore_ascii_case(name))
                .or((name == "*/*").then_some(Format::Json))?;
            Some((
                format,
                parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0f64)
                    - if name == "*/*" { 1e-4 } else { 0.0 },
            ))
        });
        let best = offers
            .filter(|(_, quality)| *quality > 0.0)
            .reduce(|best, offer| if offer.1 > best.1 { offer } else { best });
        Ok(Self(format.or(best.map(|(format, _)| format)).unwrap_or_default()))
    }
}
