use std::sync::Arc;

use axum::Json;
use serde::Serialize;
use thenar_core::Approval;
use thenar_engine::Answer;
use thenar_store::ApprovalFilter;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::{Id, Page, Query};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(list_approvals))
        .routes(routes!(get_approval))
        .routes(routes!(approve_approval))
        .routes(routes!(deny_approval))
}

#[derive(Serialize, ToSchema)]
struct Approvals {
    approvals: Vec<Approval>,
    next: Option<String>,
}

/// What waits for an answer (operator)
#[utoipa::path(
    get,
    path = "/v1/approvals",
    params(Page),
    responses((status = 200, body = Approvals), (status = "default", body = Refusal)),
)]
async fn list_approvals(
    shared: State,
    client: Caller,
    Query(page): Query<Page>,
) -> Reply<Approvals> {
    client.require_operator()?;
    let count = page.fetch_count()?;
    let pending =
        shared.site.list_approvals(ApprovalFilter::Pending, page.after.as_deref(), count).await?;
    let (approvals, next) = page.cut(pending, |approval| approval.id.clone());
    Ok(Json(Approvals { approvals, next }))
}

/// One approval, answered or not (operator)
#[utoipa::path(
    get,
    path = "/v1/approvals/{id}",
    params(("id" = String, Path)),
    responses((status = 200, body = Approval), (status = "default", body = Refusal)),
)]
async fn get_approval(shared: State, client: Caller, Id(id): Id) -> Reply<Approval> {
    client.require_operator()?;
    Ok(Json(shared.site.approval(&id).await?))
}

/// Allow that one action (operator)
#[utoipa::path(
    post,
    path = "/v1/approvals/{id}/approve",
    params(("id" = String, Path)),
    responses((status = 200, body = Approval), (status = "default", body = Refusal)),
)]
async fn approve_approval(shared: State, client: Caller, Id(id): Id) -> Reply<Approval> {
    client.require_operator()?;
    Ok(Json(shared.site.tasks().decide(&id, Answer::Approve, &client.caller).await?))
}

/// Refuse it, which ends its task (operator)
#[utoipa::path(
    post,
    path = "/v1/approvals/{id}/deny",
    params(("id" = String, Path)),
    responses((status = 200, body = Approval), (status = "default", body = Refusal)),
)]
async fn deny_approval(shared: State, client: Caller, Id(id): Id) -> Reply<Approval> {
    client.require_operator()?;
    Ok(Json(shared.site.tasks().decide(&id, Answer::Deny, &client.caller).await?))
}
