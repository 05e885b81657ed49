//! The last runs of `thenar test` on this data folder.

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::extract::Id;
use crate::http::reply::{Reply, State};

/// What a list shows of a run.
#[derive(Serialize, Deserialize)]
pub(super) struct Outline {
    #[serde(default)]
    id: String,
    started_at: String,
    duration_ms: u64,
    complete: bool,
    cases: Vec<CaseOutline>,
}

#[derive(Serialize, Deserialize)]
struct CaseOutline {
    file: String,
    status: String,
}

pub(super) async fn list(shared: State) -> Json<Vec<Outline>> {
    let runs = &shared.machine.store.suite_runs;
    // A new run may remove an old one meanwhile.
    let outline = |id: String| runs.get(&id).ok().map(|run| Outline { id, ..run });
    Json(runs.ids().into_iter().filter_map(outline).collect())
}

pub(super) async fn one(shared: State, Id(id): Id) -> Reply<Value> {
    Ok(Json(shared.machine.store.suite_runs.get(&id)?))
}
