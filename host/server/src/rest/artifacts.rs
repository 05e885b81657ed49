use std::sync::Arc;

use axum::Json;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use thenar_core::{Artifact, Error, code};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::Id;
use super::{Caller, Refusal, Reply, State};
use crate::Shared;
use crate::client::Client;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new().routes(routes!(get_artifact)).routes(routes!(artifact_content))
}

/// Another caller's artifact reads as one that does not exist.
fn own(shared: &Shared, client: &Client, id: &str) -> thenar_core::Result<Artifact> {
    let found =
        shared.engine.store.artifact(id).and_then(|artifact| client.task(shared, &artifact.task).map(|_| artifact));
    found.map_err(|error| {
        if error.is(code::NOT_FOUND) { Error::new(code::NOT_FOUND, "there is no such artifact") } else { error }
    })
}

/// An artifact's type, size and digest
#[utoipa::path(get, path = "/v1/artifacts/{id}", params(("id" = String, Path)), responses((status = 200, body = Artifact), (status = "default", body = Refusal)))]
async fn get_artifact(shared: State, client: Caller, Id(id): Id) -> Reply<Artifact> {
    Ok(Json(own(&shared, &client, &id)?))
}

/// An artifact's bytes
#[utoipa::path(get, path = "/v1/artifacts/{id}/content", params(("id" = String, Path)), responses((status = 200, content_type = "image/*"), (status = "default", body = Refusal)))]
async fn artifact_content(shared: State, client: Caller, Id(id): Id) -> Result<Response, Refusal> {
    let artifact = own(&shared, &client, &id)?;
    let content = shared.engine.store.artifact_content(&artifact)?;
    Ok(([(header::CONTENT_TYPE, artifact.media_type)], content).into_response())
}
