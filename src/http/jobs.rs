//! `/v1/jobs`.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use tokio::time::Instant;
use utoipa_axum::routes;

use super::listing::{self, Paging};
use super::{App, Routes, posted, reply};
use crate::service::describe;
use crate::wire::{Job, Page, Result};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_jobs)).routes(routes!(get_job, cancel_job)).routes(routes!(get_job_result))
}

/// List jobs
#[utoipa::path(get, path = "/v1/jobs", tag = "jobs", params(Paging),
    responses((status = 200, description = "Newest first", body = Page<Job>)))]
async fn list_jobs(State(service): App, Query(paging): Query<Paging>) -> Result<Response> {
    let (before, fetched) = paging.window()?;
    let records = service.store.jobs(&before, fetched).await?;
    let jobs = records.iter().map(|record| describe(record).map(|job| (job.id.clone(), job)));
    Ok(listing::page(jobs.collect::<Result<_>>()?, fetched, "/v1/jobs?"))
}

/// Read a job's status and progress
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "The job", body = Job)))]
async fn get_job(State(service): App, Path(id): Path<String>) -> Result<Json<Job>> {
    describe(&service.store.job(&id).await?).map(Json)
}

/// Cancel a job
///
/// A job that has already ended stays as it is.
#[utoipa::path(delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "The job as it now stands", body = Job)))]
async fn cancel_job(State(service): App, Path(id): Path<String>) -> Result<Json<Job>> {
    service.store.cancel_job(&service.store.job(&id).await?.lease.job).await?;
    get_job(State(service), Path(id)).await
}

/// Wait for a job's result
///
/// Gives what the request itself would have given, errors included. A cancelled job gives 409.
#[utoipa::path(get, path = "/v1/jobs/{id}/result", tag = "jobs", params(("id" = String, Path)),
    responses(
        (status = 200, description = "The result", body = Object),
        (status = 201, description = "The model or dataset that the job stored", body = Object)))]
async fn get_job_result(State(service): App, Path(id): Path<String>, headers: HeaderMap) -> Result<Response> {
    let deadline = Instant::now() + posted::wait(&headers).unwrap_or_default();
    reply::answer(service.result(&id, deadline).await?)
}
