//! What goes on now.

use std::collections::BTreeMap;

use axum::Json;
use serde::Serialize;
use thenar_core::{Approval, Task};
use thenar_engine::{Evidence, Patience, Request};
use thenar_gate::InspectedScreen;
use thenar_store::{ApprovalFilter, Takeover};

use crate::http::extract::Id;
use crate::http::reply::{Caller, Reply, State, to_completion};

const MAX_APPROVALS: u32 = 200;

#[derive(Serialize)]
pub(super) struct Activity {
    /// The one that the server was started with.
    device: Option<String>,
    approvals: Vec<Approval>,
    takeovers: Vec<Takeover>,
    /// Those that have not ended, without their steps.
    tasks: Vec<Task>,
    /// The name of each token, by its id.
    callers: BTreeMap<String, String>,
}

pub(super) async fn now(shared: State) -> Reply<Activity> {
    let store = &shared.machine.store;
    store.journal.recover()?;
    let approvals = store.approvals.list(ApprovalFilter::Pending, None, MAX_APPROVALS)?;
    let takeovers = store.takeovers.list()?;
    Ok(Json(Activity {
        device: shared.device.clone(),
        approvals,
        takeovers,
        tasks: store.journal.open_tasks(None)?,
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
        let task = shared.machine.tasks.start(request).await?;
        started.push(Started { meaning: scene.meaning, task, refusal: scene.refusal });
    }
    Ok(Json(started))
}

pub(super) async fn elements(shared: State, client: Caller, Id(id): Id) -> Reply<InspectedScreen> {
    let device = client.operated_device(&shared, id)?;
    to_completion(async move {
        thenar_gate::inspect_screen(&shared.machine.services, &device, &client.caller).await
    })
    .await
}

pub(super) async fn target_in_place(shared: State, client: Caller, Id(id): Id) -> Reply<bool> {
    let question = shared.machine.store.approvals.get(&id)?.request;
    client.operated_device(&shared, question.device.clone())?;
    to_completion(async move {
        thenar_gate::is_target_in_place(&shared.machine.services, &question, &client.caller).await
    })
    .await
}
