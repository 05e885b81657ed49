use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_range_header::parse_range_header;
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
    OpenApiRouter::new()
        .routes(routes!(get_artifact))
        .routes(routes!(get_artifact_content))
        .routes(routes!(compare_performance))
}

/// An artifact's type, size and digest
#[utoipa::path(get, path = "/v1/artifacts/{id}", params(("id" = String, Path)), responses((status = 200, body = Artifact), (status = "default", body = Refusal)))]
async fn get_artifact(shared: State, client: Caller, Id(id): Id) -> Reply<Artifact> {
    Ok(Json(client.artifact(&shared, &id)?))
}

/// An artifact's bytes, or one Range of them
#[utoipa::path(get, path = "/v1/artifacts/{id}/content", params(("id" = String, Path)), responses((status = 200, content_type = "*/*"), (status = 206, content_type = "*/*"), (status = "default", body = Refusal)))]
async fn get_artifact_content(
    shared: State,
    client: Caller,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let artifact = client.artifact(&shared, &id)?;
    let content = shared.engine.store.artifact_content(&artifact)?;
    let about = [(header::CONTENT_TYPE, artifact.media_type), (header::ACCEPT_RANGES, "bytes".into())];
    // A player seeks with one range. Any other kind may be answered with the whole.
    let asked = headers.get(header::RANGE).and_then(|range| parse_range_header(range.to_str().ok()?).ok());
    Ok(match asked.and_then(|ranges| ranges.validate(content.len() as u64).ok()).as_deref() {
        Some([range]) if !content.is_empty() => {
            let (first, last) = (*range.start() as usize, *range.end() as usize);
            let place = [(header::CONTENT_RANGE, format!("bytes {first}-{last}/{}", content.len()))];
            (StatusCode::PARTIAL_CONTENT, about, place, Bytes::from(content).slice(first..=last)).into_response()
        }
        _ => (about, content).into_response(),
    })
}

/// The ids of two artifacts from device.performance.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ComparisonRequest {
    before: String,
    after: String,
}

/// Compare two performance snapshots of one device
#[utoipa::path(post, path = "/v1/performance/compare", request_body = ComparisonRequest, responses((status = 200, body = Comparison), (status = "default", body = Refusal)))]
async fn compare_performance(shared: State, client: Caller, Body(ids): Body<ComparisonRequest>) -> Reply<Comparison> {
    Ok(Json(shared.engine.compare(&client.artifact(&shared, &ids.before)?, &client.artifact(&shared, &ids.after)?)?))
}
