//! `openapi.yaml`: the routes' own descriptions, plus the rules that hold for all of them.

use utoipa::OpenApi;
use utoipa::PartialSchema;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, Required, ResponseBuilder};

use super::{Routes, probes, resources};
use crate::wire::{Failure, Job};

#[derive(OpenApi)]
#[openapi(
    info(description = "Gaussian-process regression and kriging. A request that computes waits up to 30 s for its result, \
        and then answers 202 with a job. Errors are RFC 9457 problem details. A key is needed only if the server has any."),
    components(schemas(Failure, Job)),
    security((), ("key" = [])),
)]
struct Api;

pub fn openapi_yaml() -> String {
    let mut api = Routes::with_openapi(Api::openapi()).merge(resources()).merge(probes::routes()).into_openapi();
    api.info.license = None;
    api.components
        .get_or_insert_default()
        .add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    for (path, item) in &mut api.paths.paths {
        let reads_wait = path.ends_with("/result") || path.ends_with("/data");
        if let Some(post) = &mut item.post {
            add_header(post, "Idempotency-Key", "A request repeated with the same key gets the first one's result.");
        }
        for operation in item.post.iter_mut().chain(item.get.iter_mut().filter(|_| reads_wait)) {
            add_header(operation, "Prefer", "`respond-async` gives a job at once, and `wait=N` waits N seconds.");
            add_response(operation, "202", "The work goes on as a job, at the `Location`", "application/json", "Job");
        }
        for operation in [&mut item.get, &mut item.post, &mut item.delete].into_iter().flatten() {
            add_response(operation, "default", "Why the request failed", "application/problem+json", "Problem");
        }
    }
    api.to_yaml().expect("the description is plain data")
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
