use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use thenar_store::Emulator;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::{Body, Id};
use super::{Caller, Refusal, Reply, State, whole};
use crate::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    let router = OpenApiRouter::new()
        .routes(routes!(list_emulators, create_emulator))
        .routes(routes!(get_emulator, destroy_emulator));
    router.routes(routes!(start_emulator)).routes(routes!(stop_emulator)).routes(routes!(recover_emulator))
}

#[derive(Serialize, ToSchema)]
struct Emulators {
    emulators: Vec<Emulator>,
    capacity: usize,
}

/// The private phones (operator)
#[utoipa::path(get, path = "/v1/emulators", responses((status = 200, body = Emulators), (status = "default", body = Refusal)))]
async fn list_emulators(shared: State, client: Caller) -> Reply<Emulators> {
    client.require_operator()?;
    Ok(Json(Emulators {
        emulators: shared.engine.emulators().await?,
        capacity: shared.engine.config.emulators.capacity,
    }))
}

/// One private phone, by its id or its key (operator)
#[utoipa::path(get, path = "/v1/emulators/{id}", params(("id" = String, Path)), responses((status = 200, body = Emulator), (status = "default", body = Refusal)))]
async fn get_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    // Listing them brings each one's state up to date.
    shared.engine.emulators().await?;
    Ok(Json(shared.engine.emulator(&id)?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewEmulator {
    key: Option<String>,
    #[schema(example = "virtual")]
    template: Option<String>,
}

/// Make a private phone that never expires, without starting it (operator)
#[utoipa::path(post, path = "/v1/emulators", request_body = NewEmulator, responses((status = 201, body = Emulator), (status = "default", body = Refusal)))]
async fn create_emulator(
    shared: State,
    client: Caller,
    Body(new): Body<NewEmulator>,
) -> Result<(StatusCode, Json<Emulator>), Refusal> {
    client.require_operator()?;
    let made = whole(async move {
        shared.engine.create_emulator(new.key.as_deref(), new.template.as_deref(), &client.caller).await
    });
    Ok((StatusCode::CREATED, made.await?))
}

/// Start it, and answer once Android is up (operator)
#[utoipa::path(post, path = "/v1/emulators/{id}/start", params(("id" = String, Path)), responses((status = 200, body = Emulator), (status = "default", body = Refusal)))]
async fn start_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    whole(async move { shared.engine.start_emulator(&id, &client.caller, &|_| {}).await }).await
}

/// Stop it, and keep its data (operator)
#[utoipa::path(post, path = "/v1/emulators/{id}/stop", params(("id" = String, Path)), responses((status = 200, body = Emulator), (status = "default", body = Refusal)))]
async fn stop_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    whole(async move { shared.engine.stop_emulator(&id, &client.caller).await }).await
}

/// Adopt an interrupted one if it proves to be up, and else leave it stopped (operator)
#[utoipa::path(post, path = "/v1/emulators/{id}/recover", params(("id" = String, Path)), responses((status = 200, body = Emulator), (status = "default", body = Refusal)))]
async fn recover_emulator(shared: State, client: Caller, Id(id): Id) -> Reply<Emulator> {
    client.require_operator()?;
    whole(async move { shared.engine.recover_emulator(&id, &client.caller).await }).await
}

/// Stop it, revoke its tokens and delete its data (operator)
#[utoipa::path(delete, path = "/v1/emulators/{id}", params(("id" = String, Path)), responses((status = 204), (status = "default", body = Refusal)))]
async fn destroy_emulator(shared: State, client: Caller, Id(id): Id) -> Result<StatusCode, Refusal> {
    client.require_operator()?;
    whole(async move { shared.engine.destroy_emulator(&id, &client.caller, "destroy").await })
        .await
        .map(|_| StatusCode::NO_CONTENT)
}
