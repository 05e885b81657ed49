//! The policy in force, and the audit log.

use axum::Json;
use serde::Serialize;
use serde_json::{Value, json};
use thenar_store::AuditEntry;

use crate::rest::extract::{Page, Query};
use crate::rest::{Reply, State};

pub(super) async fn policy(shared: State) -> Reply<Value> {
    let (policy, file) = (shared.engine.policy()?, shared.engine.store.home().join("policy.toml"));
    Ok(Json(policy.report(&file)))
}

#[derive(Serialize)]
pub(super) struct Entries {
    entries: Vec<AuditEntry>,
    next: Option<String>,
}

pub(super) async fn audit(shared: State, Query(page): Query<Page>) -> Reply<Entries> {
    let before = page.after.as_deref().and_then(|seq| seq.parse().ok()).unwrap_or(i64::MAX);
    let (entries, next) =
        page.cut(|limit| shared.engine.store.audit_entries(before, limit), |entry| entry.seq.to_string())?;
    Ok(Json(Entries { entries, next }))
}

pub(super) async fn verify(shared: State) -> Reply<Value> {
    let (head, entries) = tokio::task::block_in_place(|| shared.engine.store.verify_audit(None))?;
    Ok(Json(json!({"entries": entries, "head": head.hash})))
}
