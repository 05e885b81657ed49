//! The policy in force, and the audit log.

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use thenar_store::AuditEntry;

use crate::http::extract::{Page, Query};
use crate::http::reply::{Reply, State};

pub(super) async fn policy(shared: State) -> Reply<Value> {
    let file = &shared.machine.policy;
    Ok(Json(json!(file.current()?.report(file.path()))))
}

#[derive(Serialize)]
pub(super) struct Entries {
    entries: Vec<AuditEntry>,
    next: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    limit: Option<u32>,
    after: Option<String>,
    #[serde(default)]
    search: String,
}

pub(super) async fn audit(shared: State, Query(wanted): Query<Wanted>) -> Reply<Entries> {
    let page = Page { limit: wanted.limit, after: wanted.after };
    let before = page.after.as_deref().and_then(|seq| seq.parse().ok()).unwrap_or(i64::MAX);
    let entries =
        shared.machine.store.audit.entries(&wanted.search, before, page.fetch_count()?)?;
    let (entries, next) = page.cut(entries, |entry| entry.seq.to_string());
    Ok(Json(Entries { entries, next }))
}

pub(super) async fn verify(shared: State) -> Reply<Value> {
    let (head, entries) = shared.machine.store.audit.verify(None)?;
    Ok(Json(json!({"entries": entries, "head": head.hash})))
}
