use std::sync::Arc;

use axum::Json;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::Response;
use futures::StreamExt;
use serde::Deserialize;
use thenar_core::{Artifact, Error};
use thenar_machine::Comparison;
use tower_http::services::ServeFile;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::{Body, Id};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(get_artifact))
        .routes(routes!(get_artifact_content))
        .routes(routes!(compare_performance))
}

/// Few enough reads of the file, and little memory for a reader that pauses.
const CHUNK_BYTES: usize = 256 << 10;

async fn serve_file(
    shared: &Shared,
    artifact: &Artifact,
    range: Option<&HeaderValue>,
) -> thenar_core::Result<Response> {
    let mut request = Request::new(());
    if let Some(range) = range {
        request.headers_mut().insert(header::RANGE, range.clone());
    }
    let mut file = ServeFile::new(shared.machine.store.artifacts.path(artifact))
        .with_buf_chunk_size(CHUNK_BYTES);
    let response =
        file.try_call(request).await.map_err(|cause| Error::storage(&artifact.id, cause))?;
    Ok(response.map(axum::body::Body::new))
}

/// Only the whole file can be checked against its digest, so a range gets a check of the size.
async fn range_or_whole(
    shared: &Shared,
    artifact: &Artifact,
    range: Option<&HeaderValue>,
) -> thenar_core::Result<Response> {
    let artifacts = &shared.machine.store.artifacts;
    if range.is_some() {
        artifacts.check_size(artifact)?;
        let response = serve_file(shared, artifact, range).await?;
        // A player seeks with one range. Any other kind may be answered with the whole.
        if response.status() == StatusCode::PARTIAL_CONTENT && artifact.bytes > 0 {
            return Ok(response);
        }
    }
    artifacts.check_digest(artifact)?;
    serve_file(shared, artifact, None).await
}

/// An artifact's type, size and digest
#[utoipa::path(
    get,
    path = "/v1/artifacts/{id}",
    params(("id" = String, Path)),
    responses((status = 200, body = Artifact), (status = "default", body = Refusal)),
)]
async fn get_artifact(shared: State, client: Caller, Id(id): Id) -> Reply<Artifact> {
    Ok(Json(client.artifact(&shared, &id).await?))
}

/// An artifact's bytes, or one Range of them
#[utoipa::path(
    get,
    path = "/v1/artifacts/{id}/content",
    params(("id" = String, Path)),
    responses(
        (status = 200, content_type = "*/*"),
        (status = 206, content_type = "*/*"),
        (status = "default", body = Refusal),
    ),
)]
async fn get_artifact_content(
    shared: State,
    client: Caller,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let artifact = client.readable_artifact(&shared, &id).await?;
    let mut response = range_or_whole(&shared, &artifact, headers.get(header::RANGE)).await?;
    response.headers_mut().remove(header::LAST_MODIFIED);
    if let Ok(media_type) = artifact.media_type.parse() {
        response.headers_mut().insert(header::CONTENT_TYPE, media_type);
    }
    // A takeover also ends a download that is under way.
    let may_go_on = move || {
        let shared = shared.clone();
        let client = client.clone();
        let task = artifact.task.clone();
        async move { client.check_may_download(&shared, &task).await.is_ok() }
    };
    Ok(response.map(|body| {
        let chunks = body.into_data_stream().take_while(move |_| may_go_on());
        axum::body::Body::from_stream(chunks)
    }))
}

/// The ids of two artifacts from device.performance.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ComparisonRequest {
    before: String,
    after: String,
}

/// Compare two performance snapshots of one device
#[utoipa::path(
    post,
    path = "/v1/performance/compare",
    request_body = ComparisonRequest,
    responses((status = 200, body = Comparison), (status = "default", body = Refusal)),
)]
async fn compare_performance(
    shared: State,
    client: Caller,
    Body(ids): Body<ComparisonRequest>,
) -> Reply<Comparison> {
    let before = client.readable_artifact(&shared, &ids.before).await?;
    let after = client.readable_artifact(&shared, &ids.after).await?;
    Ok(Json(thenar_machine::compare(&shared.machine.store.artifacts, &before, &after)?))
}
