//! The live picture and sound.

use std::time::Duration;

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::{Error, code};
use thenar_machine::DeviceCall;

use crate::http::extract::{Body, Id};
use crate::http::reply::{Caller, Reply, State};

const CHECK_ACCESS_EVERY: Duration = Duration::from_millis(500);

pub(super) async fn glance(shared: State, client: Caller, Id(id): Id) -> Reply<Value> {
    Ok(Json(client.call(&shared, Some(id), DeviceCall::Glance).await?))
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Description {
    sdp: String,
}

/// Answers a browser's offer, and streams to it for as long as its session or token lasts.
pub(super) async fn watch(
    shared: State,
    client: Caller,
    Id(id): Id,
    Body(offer): Body<Description>,
) -> Reply<Description> {
    let device = client.operated_device(&shared, id)?;
    if shared.site.kind().is_lab() {
        return Err(Error::new(code::UNSUPPORTED, "video does not cross a lab's broker").into());
    }
    let device = shared.machine.services.devices.find(Some(&device)).await?;
    let (sdp, viewer) =
        shared.streams.answer(&device, &offer.sdp, &shared.machine.config.live).await?;
    tokio::spawn(async move {
        let access_ends = async {
            while !client.is_revoked(&shared) && !shared.closing.is_cancelled() {
                tokio::time::sleep(CHECK_ACCESS_EVERY).await;
            }
        };
        viewer.serve(access_ends).await;
    });
    Ok(Json(Description { sdp }))
}
