use std::sync::Arc;

use axum::Json;
use serde::Deserialize;
use thenar_planner::{Criteria, Draft, ProviderStatus, Score};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::{Body, Id};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(get_provider_status))
        .routes(routes!(compile_goal))
        .routes(routes!(evaluate_task))
}

/// The state of the planner's model, with no secret
#[utoipa::path(
    get,
    path = "/v1/model-provider/status",
    responses((status = 200, body = ProviderStatus), (status = "default", body = Refusal)),
)]
async fn get_provider_status(shared: State) -> Json<ProviderStatus> {
    Json(ProviderStatus::probe(&shared.machine.config.model).await)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct GoalRequest {
    #[schema(example = "turn on dark theme")]
    goal: String,
}

/// Draft a goal's assumptions and acceptance, for a person to confirm. Nothing runs
#[utoipa::path(
    post,
    path = "/v1/goals/compile",
    request_body = GoalRequest,
    responses((status = 200, body = Draft), (status = "default", body = Refusal)),
)]
async fn compile_goal(shared: State, Body(request): Body<GoalRequest>) -> Reply<Draft> {
    Ok(Json(thenar_planner::compile(&shared.machine.engine, &request.goal).await?))
}

/// Score a task that has ended, from the journal and its last screen
#[utoipa::path(
    post,
    path = "/v1/tasks/{id}/evaluate",
    params(("id" = String, Path)),
    request_body = Option<Criteria>,
    responses((status = 200, body = Score), (status = "default", body = Refusal)),
)]
async fn evaluate_task(
    shared: State,
    client: Caller,
    Id(id): Id,
    Body(criteria): Body<Criteria>,
) -> Reply<Score> {
    shared.check_not_lab()?;
    Ok(Json(thenar_planner::evaluate(
        &shared.machine.engine,
        &client.task(&shared, &id).await?,
        &criteria,
    )?))
}
