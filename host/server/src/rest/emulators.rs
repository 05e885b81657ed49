use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use thenar_fleet::DestroyReason;
use thenar_store::Emulator;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::{Body, Id};
use crate::http::reply::{Caller, Refusal, Reply, State, to_completion};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(list_emulators, create_emulator))
        .routes(routes!(get_emulator, destroy_emulator))
        .routes(routes!(start_emulator))
        .routes(routes!(stop_emulator))
        .routes(routes!(recover_emulator))
}

#[derive(Serialize, ToSchema)]
struct Emulators {
    emulators: Vec<Emulator>,
    capacity: usize,
}

/// The private phones (operator)
#[utoipa::path(
    get,
    path = "/v1/emulators",
    responses((status = 200, body = Emulators), (status = "default", body = Refusal)),
)]
async fn list_emulators(shared: State, client: Caller) -> Reply<Emulators> {
    client.require_operator()?;
    Ok(Json(Emulators {
        emulators: shared.machine.fleet.registry.list().await?,
        capacity: shared.machine.config.emulators.capacity,
    }))
}

/// One private phone, by its id or its key (operator)
#[utoipa::path(
    get,
    path = "/v1/emulators/{id}",
    params(("id" = String, Path)),
    responses((status = 200, body = Emulator), (status = "default", body = Refusal)),
)]
async fn get_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    // Listing them brings each one's state up to date.
    shared.machine.fleet.registry.list().await?;
    Ok(Json(shared.machine.fleet.registry.get(&id)?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewEmulator {
    key: Option<String>,
    #[schema(example = "virtual")]
    template: Option<String>,
}

/// Make a private phone that never expires, without starting it (operator)
#[utoipa::path(
    post,
    path = "/v1/emulators",
    request_body = NewEmulator,
    responses((status = 201, body = Emulator), (status = "default", body = Refusal)),
)]
async fn create_emulator(
    shared: State,
    client: Caller,
    Body(new): Body<NewEmulator>,
) -> Result<(StatusCode, Json<Emulator>), Refusal> {
    client.require_operator()?;
    let made = to_completion(async move {
        shared
            .machine
            .fleet
            .create(new.key.as_deref(), new.template.as_deref(), &client.caller)
            .await
    });
    Ok((StatusCode::CREATED, made.await?))
}

/// Start it, and answer once Android is up (operator)
#[utoipa::path(
    post,
    path = "/v1/emulators/{id}/start",
    params(("id" = String, Path)),
    responses((status = 200, body = Emulator), (status = "default", body = Refusal)),
)]
async fn start_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    to_completion(async move { shared.machine.fleet.start(&id, &client.caller, &|_| {}).await })
        .await
}

/// Stop it, and keep its data (operator)
#[utoipa::path(
    post,
    path = "/v1/emulators/{id}/stop",
    params(("id" = String, Path)),
    responses((status = 200, body = Emulator), (status = "default", body = Refusal)),
)]
async fn stop_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    to_completion(async move { shared.machine.fleet.stop(&id, &client.caller).await }).await
}

/// Adopt an interrupted one if it proves to be up, and else leave it stopped (operator)
#[utoipa::path(
    post,
    path = "/v1/emulators/{id}/recover",
    params(("id" = String, Path)),
    responses((status = 200, body = Emulator), (status = "default", body = Refusal)),
)]
async fn recover_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    to_completion(async move { shared.machine.fleet.recover(&id, &client.caller).await }).await
}

/// Stop it, revoke its tokens and delete its data (operator)
#[utoipa::path(
    delete,
    path = "/v1/emulators/{id}",
    params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = Refusal)),
)]
async fn destroy_emulator(
    shared: State,
    client: Caller,
    Id(id): Id,
) -> Result<StatusCode, Refusal> {
    client.require_operator()?;
    to_completion(async move {
        shared.machine.fleet.destroy(&id, &client.caller, DestroyReason::Asked).await
    })
    .await
    .map(|_| StatusCode::NO_CONTENT)
}
