//! The HTTP interface: a router for each resource, behind the layers that every request passes.

mod access;
mod dashboard;
mod datasets;
mod jobs;
mod links;
mod listing;
mod models;
mod names;
mod negotiation;
mod observe;
mod openapi;
mod patience;
mod posted;
mod probes;
mod reply;
mod server;
mod tiles;

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::header::AsHeaderName;
use axum::http::{HeaderMap, HeaderValue, Method, Response, Version, header};
use axum::{Router, middleware};
use tower_http::CompressionLevel;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::CompressionLayer;
use tower_http::compression::predicate::{NotForContentType, Predicate, SizeAbove};
use tower_http::cors::{AllowHeaders, Any, CorsLayer};
use tower_http::decompression::RequestDecompressionLayer;
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::set_header::SetResponseHeaderLayer;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use access::Access;
pub use openapi::openapi_yaml;
pub use server::serve;

use crate::service::{Role, Service};

type App = axum::extract::State<Arc<Service>>;
type Routes = OpenApiRouter<Arc<Service>>;

fn header_text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn resources() -> Routes {
    datasets::routes().merge(models::routes()).merge(names::routes()).merge(tiles::routes()).merge(jobs::routes())
}

pub fn router(service: Arc<Service>, access: Access) -> anyhow::Result<Router> {
    let routes =
        if service.settings.role == Role::Worker { probes::routes() } else { probes::routes().merge(resources()) };
    let origins = access.origins.iter().map(|origin| origin.parse()).collect::<Result<Vec<HeaderValue>, _>>()?;
    let cors = CorsLayer::new()
        .allow_origin(origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any);
    observe::recorder();
    let reference =
        SwaggerUi::new("/docs").config(Config::from("../openapi.yaml").validator_url("none").try_it_out_enabled(true));
    Ok(Router::from(routes)
        .merge(dashboard::routes())
        .merge(reference)
        .with_state(service)
        .layer(RequestDecompressionLayer::new())
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn(links::relocate))
        .layer(middleware::from_fn_with_state(Arc::new(access), access::guard))
        .layer(middleware::from_fn(observe::observe))
        .layer(cors)
        .layer(
            CompressionLayer::new()
                .quality(CompressionLevel::Fastest)
                .compress_when(SizeAbove::new(4096).and(NotForContentType::IMAGES).and(Modest)),
        )
        .layer(SetResponseHeaderLayer::overriding(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .layer(middleware::map_request(without_gzip_for_http_10)))
}

/// A compressed reply has no length, and HTTP/1.0 has no other way to show that one was cut short.
async fn without_gzip_for_http_10(mut request: Request) -> Request {
    if request.version() < Version::HTTP_11 {
        request.headers_mut().remove(header::ACCEPT_ENCODING);
    }
    request
}

/// Digits only halve under gzip, so on a larger reply it costs more time than a local network saves.
#[derive(Clone)]
struct Modest;

impl Predicate for Modest {
    fn should_compress<B: HttpBody>(&self, response: &Response<B>) -> bool {
        response.body().size_hint().upper().is_some_and(|size| size <= 16 << 20)
    }
}
