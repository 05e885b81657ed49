use std::sync::Arc;

use axum::Json;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use thenar_core::{Error, Task};
use thenar_device::DeviceInfo;
use thenar_machine::{DeviceCall, DeviceList};
use thenar_readiness::{Inspection, Readiness};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::http::extract::{Body, Id, Query};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::shared::Shared;

pub(super) fn routes() -> OpenApiRouter<Arc<Shared>> {
    OpenApiRouter::new()
        .routes(routes!(get_readiness))
        .routes(routes!(list_devices))
        .routes(routes!(get_device))
        .routes(routes!(observe_device))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Which {
    device: Option<String>,
}

/// What works, and how to fix what does not
#[utoipa::path(
    get,
    path = "/v1/readiness",
    params(Which),
    responses((status = 200, body = Readiness), (status = "default", body = Refusal)),
)]
async fn get_readiness(shared: State, client: Caller, Query(which): Query<Which>) -> Reply<Value> {
    Ok(Json(client.call(&shared, which.device, DeviceCall::Readiness).await?))
}

#[derive(Serialize, ToSchema)]
struct Devices {
    devices: Vec<DeviceInfo>,
    /// Why an adb server could not be asked.
    problems: Vec<Error>,
}

/// The phones that this token may use
#[utoipa::path(
    get,
    path = "/v1/devices",
    responses((status = 200, body = Devices), (status = "default", body = Refusal)),
)]
async fn list_devices(shared: State, client: Caller) -> Reply<Devices> {
    let DeviceList { devices, problems } = client.devices(&shared).await?;
    Ok(Json(Devices { devices, problems }))
}

/// Facts about one phone
#[utoipa::path(
    get,
    path = "/v1/devices/{id}",
    params(("id" = String, Path, example = "virtual")),
    responses((status = 200, body = Inspection), (status = "default", body = Refusal)),
)]
async fn get_device(shared: State, client: Caller, Id(id): Id) -> Reply<Value> {
    Ok(Json(client.call(&shared, Some(id), DeviceCall::Facts).await?))
}

/// Run ui.observe. The body is that skill's input
#[utoipa::path(
    post,
    path = "/v1/devices/{id}/observe",
    params(("id" = String, Path, example = "virtual")),
    request_body = Option<Object>,
    responses(
        (status = 200, body = Task),
        (status = 202, description = "It waits for a person", body = Task),
        (status = "default", body = Refusal),
    ),
)]
async fn observe_device(
    shared: State,
    client: Caller,
    Id(id): Id,
    Body(input): Body<Map<String, Value>>,
) -> Result<Response, Refusal> {
    let request = client.request(
        &shared,
        shared.machine.catalog.skill("ui.observe")?,
        input.into(),
        Some(id),
    )?;
    super::tasks::run_and_answer(&shared, request).await
}
