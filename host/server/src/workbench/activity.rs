//! What goes on now.

use axum::Json;
use serde::Serialize;
use thenar_core::{Approval, Task};
use thenar_engine::{Request, Survey};
use thenar_store::Takeover;

use crate::rest::extract::Id;
use crate::rest::{Caller, Reply, State, whole};

const MAX_APPROVALS: u32 = 200;

#[derive(Serialize)]
pub(super) struct Activity {
    /// The one that the server was started with.
    device: Option<String>,
    approvals: Vec<Approval>,
    takeovers: Vec<Takeover>,
    /// Those that have not ended, without their steps.
    tasks: Vec<Task>,
}

pub(super) async fn now(shared: State) -> Reply<Activity> {
    let store = &shared.engine.store;
    let (approvals, takeovers) = (store.approvals(true, None, MAX_APPROVALS)?, store.takeovers()?);
    Ok(Json(Activity { device: shared.device.clone(), approvals, takeovers, tasks: store.open_tasks(None)? }))
}

#[derive(Serialize)]
pub(super) struct Started {
    meaning: &'static str,
    task: String,
    refusal: Option<&'static str>,
}

pub(super) async fn demo(shared: State, client: Caller) -> Reply<Vec<Started>> {
    let mut started = Vec::new();
    for scene in shared.engine.demo(&client.caller)? {
        let task = shared.engine.start(Request { evidence: true, patient: true, ..scene.request }).await?;
        started.push(Started { meaning: scene.meaning, task, refusal: scene.refusal });
    }
    Ok(Json(started))
}

pub(super) async fn elements(shared: State, client: Caller, Id(id): Id) -> Reply<Survey> {
    let device = client.operated_device(&shared, id)?;
    whole(async move { shared.engine.survey(&device, &client.caller).await }).await
}
