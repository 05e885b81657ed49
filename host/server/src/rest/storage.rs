use std::sync::Arc;

use axum::Json;
use serde::Deserialize;
use thenar_store::{Cleanup, ListedArtifact, Storage};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::Body;
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new().routes(routes!(get_storage)).routes(routes!(clean_up_storage))
}

/// The space used, and the artifacts that are past retention
#[utoipa::path(
    get,
    path = "/v1/storage",
    responses((status = 200, body = Storage), (status = "default", body = Refusal)),
)]
async fn get_storage(shared: State, client: Caller) -> Reply<Storage> {
    Ok(Json(
        shared.machine.store.storage.usage(shared.machine.config.retention_days, client.sees())?,
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CleanupRequest {
    /// From `expired` in /v1/storage.
    artifacts: Vec<ListedArtifact>,
}

/// Delete exactly these artifacts, if they are past retention and have these digests (operator)
#[utoipa::path(
    post,
    path = "/v1/storage/cleanup",
    request_body = CleanupRequest,
    responses((status = 200, body = Cleanup), (status = "default", body = Refusal)),
)]
async fn clean_up_storage(
    shared: State,
    client: Caller,
    Body(approved): Body<CleanupRequest>,
) -> Reply<Cleanup> {
    client.require_operator()?;
    let days = shared.machine.config.retention_days;
    Ok(Json(shared.machine.store.storage.clean_up(&approved.artifacts, days, &client.caller)?))
}
