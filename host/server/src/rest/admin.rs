use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use serde::Serialize;
use thenar_store::Token;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::Id;
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::revocation;
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(list_tokens))
        .routes(routes!(revoke_token))
        .routes(routes!(reset_budget))
}

#[derive(Serialize, ToSchema)]
struct Tokens {
    tokens: Vec<Token>,
}

/// The tokens, without their text (operator)
#[utoipa::path(
    get,
    path = "/v1/tokens",
    responses((status = 200, body = Tokens), (status = "default", body = Refusal)),
)]
async fn list_tokens(shared: State, client: Caller) -> Reply<Tokens> {
    client.require_operator()?;
    Ok(Json(Tokens { tokens: shared.machine.store.tokens.list()? }))
}

/// Make a token stop working, and cancel its tasks (operator)
#[utoipa::path(
    delete,
    path = "/v1/tokens/{id}",
    params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = Refusal)),
)]
async fn revoke_token(shared: State, client: Caller, Id(id): Id) -> Result<StatusCode, Refusal> {
    client.require_operator()?;
    shared.machine.store.tokens.revoke(&id, &client.caller)?;
    if shared.site.kind().is_lab() {
        revocation::cancel_tasks_of(&shared, &id).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Start counting a client's actions and seconds again (operator)
#[utoipa::path(
    post,
    path = "/v1/budgets/{client}/reset",
    params(("client" = String, Path)),
    responses((status = 204), (status = "default", body = Refusal)),
)]
async fn reset_budget(shared: State, client: Caller, Id(whose): Id) -> Result<StatusCode, Refusal> {
    client.require_operator()?;
    shared.machine.store.budgets.reset(Some(&whose), &client.caller)?;
    Ok(StatusCode::NO_CONTENT)
}
