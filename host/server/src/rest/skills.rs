use std::sync::Arc;

use axum::Json;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Serialize;

use thenar_core::Task;
use thenar_engine::SkillInfo;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::tasks::{Invocation, run_and_answer};
use crate::http::extract::{Body, Id};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(list_skills))
        .routes(routes!(get_skill))
        .routes(routes!(invoke_skill))
}

#[derive(Serialize, ToSchema)]
struct Skills {
    /// Each one's part of its manifest, with `package`, `version`, `origin` and `digest`.
    #[schema(value_type = Vec<Object>)]
    skills: Vec<SkillInfo>,
}

/// The skills, with their input schemas and permissions
#[utoipa::path(
    get,
    path = "/v1/skills",
    responses((status = 200, body = Skills), (status = "default", body = Refusal)),
)]
async fn list_skills(shared: State) -> Reply<Skills> {
    Ok(Json(Skills {
        skills: shared.machine.catalog.skills()?.iter().map(|entry| entry.info()).collect(),
    }))
}

/// One skill
#[utoipa::path(
    get,
    path = "/v1/skills/{name}",
    params(("name" = String, Path, example = "ui.tap")),
    responses((status = 200, body = Object), (status = "default", body = Refusal)),
)]
async fn get_skill(shared: State, Id(name): Id) -> Reply<SkillInfo> {
    Ok(Json(shared.machine.catalog.skill(&name)?.info()))
}

/// Run a skill and wait for it
#[utoipa::path(
    post,
    path = "/v1/skills/{name}/invoke",
    request_body = Invocation,
    params(
        ("name" = String, Path, example = "ui.observe"),
        ("Idempotency-Key" = Option<String>, Header, nullable = false)
    ),
    responses(
        (status = 200, description = "The task has ended, well or not", body = Task),
        (status = 202, description = "It waits for a person", body = Task),
        (status = "default", body = Refusal),
    ),
)]
async fn invoke_skill(
    shared: State,
    client: Caller,
    Id(name): Id,
    headers: HeaderMap,
    Body(invocation): Body<Invocation>,
) -> Result<Response, Refusal> {
    run_and_answer(&shared, invocation.request(&shared, &client, Some(name), &headers)?).await
}
