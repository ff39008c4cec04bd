//! `openapi.yaml`: the routes' own descriptions, plus the rules that hold for all of them.

use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::schema::{AnyOfBuilder, ArrayBuilder, OneOf, Schema};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{
    Content, KnownFormat, ObjectBuilder, Ref, RefOr, Required, ResponseBuilder, SchemaFormat, Server, Type,
};
use utoipa::{OpenApi, PartialSchema};

use super::{Routes, probes, resources, tiles};
use crate::wire::{Failure, Format, Job};

#[derive(OpenApi)]
#[openapi(
    info(description = "Gaussian-process regression and kriging. A request that computes waits up to 30 s for its \
        result, and then answers 202 with a job. Errors are RFC 9457 problem details. A key is needed only if the \
        server has any."),
    components(schemas(Failure, Job)),
    security((), ("key" = [])),
)]
struct Api;

pub fn openapi_yaml() -> String {
    let mut api = Routes::with_openapi(Api::openapi()).merge(resources()).merge(probes::routes()).into_openapi();
    api.info.license = None;
    // Relative to this description, and so right under any path prefix.
    api.servers = Some(vec![Server::new(".")]);
    let components = api.components.get_or_insert_default();
    components.add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let per_target = components.schemas.iter_mut().filter(|(name, _)| name.starts_with("PerTarget"));
    per_target.for_each(|(_, schema)| allow_nulls_in_list(schema));
    let tile = api.paths.paths.remove(tiles::ROUTE);
    api.paths.paths.extend(tile.map(|item| (format!("{}.png", tiles::ROUTE), item)));
    for (path, item) in &mut api.paths.paths {
        let reads_wait = path.ends_with("/result") || path.ends_with("/data");
        for operation in [&mut item.get, &mut item.post].into_iter().flatten() {
            add_formats(operation, path);
        }
        item.get.iter_mut().filter(|_| path.ends_with("/result")).for_each(type_results);
        if let Some(post) = &mut item.post {
            add_header(post, "Idempotency-Key", "A request repeated with the same key gets the first one's result.");
        }
        for operation in item.post.iter_mut().chain(item.get.iter_mut().filter(|_| reads_wait)) {
            add_header(operation, "Prefer", "`respond-async` gives a job at once, and `wait=N` waits N seconds.");
            add_response(operation, "202", "The work goes on as a job, at the `Location`", "application/json", "Job");
        }
        for operation in [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten() {
            add_response(operation, "default", "Why the request failed", "application/problem+json", "Problem");
        }
    }
    api.to_yaml().expect("the description is plain data")
}

/// The derived schema of a generic type loses its `Option`s. A parameter may itself be a list, so both forms may match.
fn allow_nulls_in_list(schema: &mut RefOr<Schema>) {
    let RefOr::T(Schema::OneOf(OneOf { items, description, .. })) = schema.clone() else { return };
    let Some(one) = items.last() else { return };
    let entry = AnyOfBuilder::new().item(one.clone()).item(ObjectBuilder::new().schema_type(Type::Null));
    let either = AnyOfBuilder::new().item(one.clone()).item(ArrayBuilder::new().items(entry));
    *schema = either.description(description).into();
}

/// A generated client tries them in turn, so those that require the most come first.
fn type_results(operation: &mut Operation) {
    let results = ["Validation", "Comparison", "Variogram", "Suggestions", "DatasetData", "Estimates"];
    for (status, names) in [("200", &results[..]), ("201", &["Model", "Dataset"])] {
        let Some(RefOr::T(reply)) = operation.responses.responses.get_mut(status) else { continue };
        let any = names.iter().fold(AnyOfBuilder::new(), |any, name| any.item(Ref::from_schema_name(*name)));
        reply.content.insert("application/json".into(), Content::new(Some(Schema::AnyOf(any.build()))).into());
    }
}

fn add_header(operation: &mut Operation, name: &str, description: &str) {
    let header = ParameterBuilder::new().name(name).parameter_in(ParameterIn::Header).required(Required::False);
    operation
        .parameters
        .get_or_insert_default()
        .push(header.description(Some(description)).schema(Some(String::schema())).build().into());
}

fn add_response(operation: &mut Operation, status: &str, description: &str, media_type: &str, schema: &str) {
    let response = ResponseBuilder::new()
        .description(description)
        .content(media_type, Content::new(Some(Ref::from_schema_name(schema))));
    operation.responses.responses.insert(status.into(), response.build().into());
}

/// The bodies that are files, and so have no type of ours.
fn add_formats(operation: &mut Operation, path: &str) {
    let file =
        || ObjectBuilder::new().schema_type(Type::String).format(Some(SchemaFormat::KnownFormat(KnownFormat::Binary)));
    let is_table = path.ends_with("/data") || path.ends_with("/validate");
    if let Some(RefOr::T(reply)) = operation.responses.responses.get_mut("200")
        && (is_table || ["/predict", "/simulate", "/result"].iter().any(|end| path.ends_with(end)))
    {
        for format in Format::ALL
            .into_iter()
            .skip(1)
            .filter(|&format| !is_table || !(format.is_raster() || format == Format::Geojson))
        {
            let schema = if format == Format::Geojson { ObjectBuilder::new() } else { file() };
            reply.content.insert(format.essence().into(), Content::new(Some(schema)).into());
        }
    }
    if let Some(RefOr::T(body)) = operation.request_body.as_mut().filter(|_| path == "/v1/datasets") {
        body.content.insert("application/octet-stream".into(), Content::new(Some(file())).into());
        body.content.insert(
            "multipart/form-data".into(),
            Content::new(Some(ObjectBuilder::new().property("file", file()).required("file"))).into(),
        );
    }
}
