//! Who may call: holders of keys or, with no keys, anyone but a foreign web page.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{MatchedPath, Request, State};
use axum::http::uri::Authority;
use axum::http::{Method, header};
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::{header_text, links, tiles};
use crate::service::Settings;
use crate::wire::{Code, Failure, Result};

/// By the first step of the path. These hold no data.
const OPEN_PATHS: [&str; 6] = ["healthz", "readyz", "openapi.yaml", "docs", "", "dashboard"];
/// All that a read-only key may call, so a new route is closed to it until it is listed.
const READING_ROUTES: [(Method, &str); 16] = [
    (Method::GET, "/metrics"),
    (Method::GET, "/v1/datasets"),
    (Method::GET, "/v1/datasets/{id}"),
    (Method::GET, "/v1/datasets/{id}/data"),
    (Method::POST, "/v1/datasets/{id}/variogram"),
    (Method::GET, "/v1/models"),
    (Method::GET, "/v1/models/{id}"),
    (Method::GET, tiles::ROUTE),
    (Method::POST, "/v1/models/{id}/predict"),
    (Method::POST, "/v1/models/{id}/simulate"),
    (Method::POST, "/v1/models/{id}/validate"),
    (Method::POST, "/v1/models/{id}/suggest"),
    (Method::POST, "/v1/comparisons"),
    (Method::GET, "/v1/jobs"),
    (Method::GET, "/v1/jobs/{id}"),
    (Method::GET, "/v1/jobs/{id}/result"),
];

/// Keys are held and compared as digests, so that not even their length shows in the timing.
pub struct Access {
    full: Vec<[u8; 32]>,
    read_only: Vec<[u8; 32]>,
    hosts: Vec<String>,
    pub(super) origins: Vec<String>,
}

fn digest(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

fn entries(list: &[String]) -> impl Iterator<Item = &str> {
    list.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty())
}

/// A path that is no route gets its 404.
fn only_reads(request: &Request) -> bool {
    let method = if request.method() == Method::HEAD { &Method::GET } else { request.method() };
    let is_listed = |route: &MatchedPath| READING_ROUTES.contains(&(method.clone(), route.as_str()));
    request.extensions().get().is_none_or(is_listed)
}

/// A browser sends such a request to another site only with that site's leave.
fn needs_preflight(request: &Request) -> bool {
    request.method() == Method::DELETE
        || request.headers().contains_key("prefer")
        || header_text(request.headers(), header::CONTENT_TYPE) == Some("application/json")
}

impl Access {
    /// Refuses settings that would open the service to strangers unawares.
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let access = Self {
            full: entries(&settings.api_keys).map(digest).collect(),
            read_only: entries(&settings.read_only_keys).map(digest).collect(),
            hosts: entries(&settings.allowed_hosts).map(str::to_lowercase).collect(),
            origins: entries(&settings.cors_origins)
                .map(|origin| origin.trim_end_matches('/').to_lowercase())
                .collect(),
        };
        anyhow::ensure!(
            access.has_keys() || settings.listen.ip().is_loopback() || settings.allow_unauthenticated,
            "{} can be reached from other machines; set KRIGED_API_KEYS, or pass --allow-unauthenticated",
            settings.listen
        );
        anyhow::ensure!(
            access.origins.iter().all(|origin| origin.contains("://")),
            "KRIGED_CORS_ORIGINS takes origins such as https://maps.example.org"
        );
        Ok(access)
    }

    fn has_keys(&self) -> bool {
        !(self.full.is_empty() && self.read_only.is_empty())
    }

    fn check_key(&self, request: &Request) -> Result<()> {
        let credentials = header_text(request.headers(), header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let key =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, key)| digest(key.trim()));
        let key = key.ok_or_else(|| {
            Failure::new(Code::MissingKey, "this server needs a key: send `Authorization: Bearer <key>`")
        })?;
        let is_among =
            |keys: &[[u8; 32]]| bool::from(keys.iter().fold(Choice::from(0), |found, known| found | known.ct_eq(&key)));
        match (is_among(&self.full), is_among(&self.read_only)) {
            (false, false) => Err(Failure::new(Code::UnknownKey, "the key is not known")),
            (false, true) if !only_reads(request) => Err(Failure::new(Code::ReadOnlyKey, "this key is read-only")),
            _ => Ok(()),
        }
    }

    /// No stranger can point such a name at this server.
    fn is_own_name(&self, site: &str) -> bool {
        let name = site.parse::<Authority>().map(|authority| authority.host().to_lowercase()).unwrap_or_default();
        name == "localhost" || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || self.hosts.contains(&name)
    }

    /// A proxy may replace `Host`, so that our own page's origin no longer matches it. Browsers then vouch for the
    /// page over HTTPS, where no name can be rebound, and otherwise by having sent the request at all.
    fn is_own_page_behind_proxy(&self, request: &Request, site: &str) -> bool {
        request.headers().get("sec-fetch-site").map_or_else(
            || links::is_proxied(request) && self.is_own_name(site) && needs_preflight(request),
            |relation| relation == "same-origin",
        )
    }

    /// A page elsewhere betrays itself by its origin or, if it has rebound its name to this address, by that name.
    fn check_site(&self, request: &Request) -> Result<()> {
        let headers = request.headers();
        let host = header_text(headers, header::HOST).unwrap_or("localhost");
        if !self.is_own_name(host) {
            return Err(Failure::new(
                Code::ForeignSite,
                "this server has no keys and does not answer to that host name; add it to KRIGED_ALLOWED_HOSTS",
            ));
        }
        let is_known = |origin: &str| {
            origin
                .split_once("://")
                .is_some_and(|(_, site)| site == host || self.is_own_page_behind_proxy(request, site))
                || self.origins.iter().any(|known| known == origin)
        };
        if !header_text(headers, header::ORIGIN).is_none_or(is_known) {
            return Err(Failure::new(
                Code::ForeignSite,
                "this server has no keys and takes no requests from other sites; add the origin to KRIGED_CORS_ORIGINS",
            ));
        }
        Ok(())
    }
}

pub async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Result<Response> {
    if !OPEN_PATHS.contains(&request.uri().path().split('/').nth(1).unwrap_or_default()) {
        if access.has_keys() { access.check_key(&request) } else { access.check_site(&request) }?;
    }
    Ok(next.run(request).await)
}
