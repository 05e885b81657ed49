use std::sync::Arc;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use thenar_core::Artifact;
use thenar_engine::Comparison;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::{Body, Id};
use super::{Caller, Refusal, Reply, State};
use crate::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new().routes(routes!(get_artifact)).routes(routes!(artifact_content)).routes(routes!(compare))
}

/// An artifact's type, size and digest
#[utoipa::path(get, path = "/v1/artifacts/{id}", params(("id" = String, Path)), responses((status = 200, body = Artifact), (status = "default", body = Refusal)))]
async fn get_artifact(shared: State, client: Caller, Id(id): Id) -> Reply<Artifact> {
    Ok(Json(client.artifact(&shared, &id)?))
}

/// An artifact's bytes
#[utoipa::path(get, path = "/v1/artifacts/{id}/content", params(("id" = String, Path)), responses((status = 200, content_type = "*/*"), (status = "default", body = Refusal)))]
async fn artifact_content(shared: State, client: Caller, Id(id): Id) -> Result<Response, Refusal> {
    let artifact = client.artifact(&shared, &id)?;
    let content = shared.engine.store.artifact_content(&artifact)?;
    Ok(([(header::CONTENT_TYPE, artifact.media_type)], content).into_response())
}

/// The ids of two artifacts from device.performance.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Snapshots {
    before: String,
    after: String,
}

/// Compare two performance snapshots of one device
#[utoipa::path(post, path = "/v1/performance/compare", request_body = Snapshots, responses((status = 200, body = Comparison), (status = "default", body = Refusal)))]
async fn compare(shared: State, client: Caller, Body(ids): Body<Snapshots>) -> Reply<Comparison> {
    Ok(Json(shared.engine.compare(&client.artifact(&shared, &ids.before)?, &client.artifact(&shared, &ids.after)?)?))
}
