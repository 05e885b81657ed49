use std::sync::Arc;

use axum::body::Bytes;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::Value;
use thenar_gate::Gesture;
use thenar_machine::DeviceCall;
use thenar_store::Takeover;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::{Body, Id};
use crate::http::reply::{Caller, Refusal, Reply, State, to_completion};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(take_over_device))
        .routes(routes!(release_device))
        .routes(routes!(get_frame))
        .routes(routes!(send_input))
}

/// Take a phone from the agents, and answer once none reads, records or acts on it (operator)
#[utoipa::path(
    post,
    path = "/v1/devices/{id}/takeover",
    params(("id" = String, Path)),
    responses((status = 200, body = Takeover), (status = "default", body = Refusal)),
)]
async fn take_over_device(shared: State, client: Caller, Id(id): Id) -> Reply<Value> {
    to_completion(async move { client.call(&shared, Some(id), DeviceCall::TakeOver).await }).await
}

/// Give it back (operator)
#[utoipa::path(
    post,
    path = "/v1/devices/{id}/release",
    params(("id" = String, Path)),
    responses((status = 204), (status = "default", body = Refusal)),
)]
async fn release_device(shared: State, client: Caller, Id(id): Id) -> Result<StatusCode, Refusal> {
    client.call(&shared, Some(id), DeviceCall::Release).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The display now, unmasked (operator)
#[utoipa::path(
    get,
    path = "/v1/devices/{id}/frame",
    params(("id" = String, Path, example = "virtual")),
    responses(
        (
            status = 200,
            content_type = "image/png",
            headers(
                (
                    "Thenar-Frame" = Option<String>,
                    description = "During a takeover, the reference that one input may spend"
                )
            )
        ),
        (status = "default", body = Refusal),
    ),
)]
async fn get_frame(shared: State, client: Caller, Id(id): Id) -> Result<Response, Refusal> {
    let device = client.operated_device(&shared, id)?;
    let frame = shared.site.frame(&device).await?;
    let reference = frame.reference.map(|reference| [("thenar-frame", reference)]);
    let window = frame.window.map(|window| [("thenar-window", window)]);
    Ok(([(header::CONTENT_TYPE, "image/png")], reference, window, Bytes::from_owner(frame.png))
        .into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct FrameInput {
    /// The Thenar-Frame of the picture that it is aimed at.
    frame: String,
    input: Gesture,
}

/// Send one input during a takeover. It is never sent again (operator)
#[utoipa::path(
    post,
    path = "/v1/devices/{id}/input",
    params(("id" = String, Path)),
    request_body = FrameInput,
    responses((status = 204), (status = "default", body = Refusal)),
)]
async fn send_input(
    shared: State,
    client: Caller,
    Id(id): Id,
    Body(aimed): Body<FrameInput>,
) -> Result<StatusCode, Refusal> {
    let input = DeviceCall::Input { frame: aimed.frame, gesture: aimed.input };
    let sent = to_completion(async move { client.call(&shared, Some(id), input).await });
    sent.await.map(|_| StatusCode::NO_CONTENT)
}
