//! What goes on now.

use std::collections::BTreeMap;

use axum::Json;
use serde::Serialize;
use serde_json::Value;
use thenar_engine::{Evidence, Patience, Request};
use thenar_machine::DeviceCall;

use crate::http::extract::Id;
use crate::http::reply::{Caller, Reply, State, to_completion};

#[derive(Serialize)]
pub(super) struct Activity {
    /// The one that the server was started with.
    device: Option<String>,
    lab: bool,
    #[serde(flatten)]
    of_site: thenar_machine::Activity,
    /// The name of each token, by its id.
    callers: BTreeMap<String, String>,
}

pub(super) async fn now(shared: State) -> Reply<Activity> {
    let store = &shared.machine.store;
    Ok(Json(Activity {
        device: shared.device.clone(),
        lab: shared.site.kind().is_lab(),
        of_site: shared.site.activity().await?,
        callers: store.tokens.list()?.into_iter().map(|token| (token.id, token.name)).collect(),
    }))
}

#[derive(Serialize)]
pub(super) struct Started {
    meaning: &'static str,
    task: String,
    refusal: Option<&'static str>,
}

pub(super) async fn demo(shared: State, client: Caller) -> Reply<Vec<Started>> {
    let mut started = Vec::new();
    for scene in thenar_machine::demo(&shared.machine, &client.caller)? {
        let request = Request {
            evidence: Evidence::PictureOfEachStep,
            patience: Patience::Unlimited,
            ..scene.request
        };
        let task = shared.site.tasks().start(request).await?;
        started.push(Started { meaning: scene.meaning, task, refusal: scene.refusal });
    }
    Ok(Json(started))
}

pub(super) async fn elements(shared: State, client: Caller, Id(id): Id) -> Reply<Value> {
    to_completion(async move { client.call(&shared, Some(id), DeviceCall::Elements).await }).await
}

pub(super) async fn target_in_place(shared: State, client: Caller, Id(id): Id) -> Reply<Value> {
    let question = shared.site.approval(&id).await?.request;
    let device = Some(question.device.clone());
    let call = DeviceCall::IsTargetInPlace(Box::new(question));
    to_completion(async move { client.call(&shared, device, call).await }).await
}
