//! Reading stored things: one, or a page of them.

use axum::Json;
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::IntoParams;

use super::{links, reply};
use crate::geo::Crs;
use crate::service::Service;
use crate::store::Kind;
use crate::wire::{Code, Failure, Page, Result};

const MAX_LIMIT: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// Left out, 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// Lists what is older than this id.
    #[param(value_type = Option<String>)]
    before: Option<uuid::Uuid>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct NamedPaging {
    /// Only those of this name, which for models are its versions.
    name: Option<String>,
    /// Left out, 100.
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<usize>,
    /// Lists what is older than this id.
    #[param(value_type = Option<String>)]
    before: Option<uuid::Uuid>,
}

impl Paging {
    /// The id to list from, and how many to fetch: one more than the page, to tell whether another follows.
    pub fn window(&self) -> Result<(String, usize)> {
        match self.limit.unwrap_or(100) {
            limit @ 1..=MAX_LIMIT => Ok((self.before.unwrap_or(uuid::Uuid::max()).to_string(), limit + 1)),
            _ => Err(Failure::new(Code::MalformedRequest, format!("`limit` is from 1 to {MAX_LIMIT}"))),
        }
    }
}

/// `items` come with their ids. `listing` is the path, and any query, up to where a parameter may follow.
pub fn page<T: Serialize>(mut items: Vec<(String, T)>, fetched: usize, listing: &str) -> Response {
    let has_more = items.len() == fetched;
    items.truncate(fetched - 1);
    let next = items
        .last()
        .filter(|_| has_more)
        .map(|(id, _)| links::to(&format!("{listing}limit={}&before={id}", fetched - 1)));
    Json(Page { items: items.into_iter().map(|(_, item)| item).collect(), next }).into_response()
}

pub async fn list(service: &Service, kind: Kind, NamedPaging { name, limit, before }: NamedPaging) -> Result<Response> {
    let (before, fetched) = Paging { limit, before }.window()?;
    let rows = service.store.list(kind, name.as_deref(), &before, fetched).await?.into_iter();
    let items =
        rows.map(|(id, reply)| Ok((id, RawValue::from_string(completed(kind, reply)).map_err(Failure::internal)?)));
    let named = name.map_or(String::new(), |name| format!("name={}&", utf8_percent_encode(&name, NON_ALPHANUMERIC)));
    Ok(page(items.collect::<Result<_>>()?, fetched, &format!("/v1/{}s?{named}", kind.name())))
}

pub async fn read(service: &Service, kind: Kind, reference: &str) -> Result<Response> {
    let id = service.store.resolve(kind, reference).await?;
    Ok(reply::json(completed(kind, service.store.reply(kind, &id).await?)))
}

/// Models of release 0.2.0 were stored without their `length_unit`.
fn completed(kind: Kind, reply: String) -> String {
    let with_unit = || {
        let mut model: Value = serde_json::from_str(&reply).ok()?;
        model["length_unit"] = Crs::parse(model["spec"]["crs"].as_str()?).ok()?.length_unit().into();
        Some(model.to_string())
    };
    let lacks_unit = kind == Kind::Model && reply.contains(r#""crs":"EPSG"#) && !reply.contains(r#""length_unit":"#);
    lacks_unit.then(with_unit).flatten().unwrap_or(reply)
}
