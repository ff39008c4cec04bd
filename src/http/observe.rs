//! A span, a log line and metrics for each request.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing::Instrument;

use super::{header_text, reply};

/// Requests quicker than this that change nothing are logged at the debug level: there may be thousands a second.
const NOTABLE: Duration = Duration::from_millis(100);

pub fn recorder() -> &'static PrometheusHandle {
    static HANDLE: LazyLock<PrometheusHandle> = LazyLock::new(|| {
        let builder = PrometheusBuilder::new().set_buckets(&[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 600.0]);
        let handle = builder.and_then(PrometheusBuilder::install_recorder).expect("this is the only recorder");
        // Samples pile up until they are folded into their buckets.
        let upkeep = handle.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(Duration::from_secs(5));
                upkeep.run_upkeep();
            }
        });
        handle
    });
    &HANDLE
}

pub async fn observe(request: Request, next: Next) -> Response {
    let (since, uri, method) = (Instant::now(), request.uri().clone(), request.method().clone());
    let route = request.extensions().get::<MatchedPath>().map_or("unknown", MatchedPath::as_str).to_owned();
    let id = header_text(request.headers(), "x-request-id");
    let span = tracing::info_span!("request", id, %method, path = uri.path());
    let response = reply::as_problem(next.run(request).instrument(span.clone()).await).await;
    let (status, elapsed) = (response.status().as_u16(), since.elapsed());
    span.in_scope(|| match status {
        200 if elapsed < NOTABLE => tracing::debug!(status, ?elapsed),
        _ => tracing::info!(status, ?elapsed),
    });
    // Labels come from closed sets, so that no caller can add series.
    let method = ["GET", "POST", "PUT", "DELETE"].into_iter().find(|known| method == *known).unwrap_or("other");
    let labels = [("route", route.clone()), ("method", method.into()), ("status", status.to_string())];
    metrics::counter!("kriged_requests_total", &labels).increment(1);
    metrics::histogram!("kriged_request_seconds", "route" => route).record(elapsed);
    response
}
