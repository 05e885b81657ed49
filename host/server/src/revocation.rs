//! Cancels a revoked token's tasks in a lab. The store cancels only those on this machine.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use thenar_core::Result;
use thenar_store::{Filter, Topic};

use crate::shared::Shared;

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(crate) async fn cancel_tasks_of(shared: &Shared, token: &str) -> Result<()> {
    // A listing for each status would miss a task that changes its status between two of them.
    let filter = Filter { caller: Some(token), ..Filter::default() };
    for task in shared.site.list_tasks(&filter, None, u32::MAX).await? {
        if !task.status.is_final() {
            shared.site.tasks().cancel(&task.id).await?;
        }
    }
    Ok(())
}

/// A token stays in `known` until its tasks have been cancelled.
async fn cancel_for_revoked(shared: &Shared, known: &mut BTreeSet<String>) -> Result<()> {
    let tokens = shared.machine.store.tokens.list()?;
    let valid: BTreeSet<String> = tokens.into_iter().map(|token| token.id).collect();
    known.extend(valid.iter().cloned());
    for revoked in &*known - &valid {
        cancel_tasks_of(shared, &revoked).await?;
        known.remove(&revoked);
    }
    Ok(())
}

/// Notices the tokens that another process revokes, as `thenar token revoke` does.
pub(crate) async fn watch(shared: Arc<Shared>) {
    let mut changes = shared.machine.store.journal.subscribe(Topic::Control);
    let mut known = BTreeSet::new();
    loop {
        match cancel_for_revoked(&shared, &mut known).await {
            Ok(()) => changes.changed().await,
            Err(error) => {
                tracing::warn!(code = %error.code, "a revoked token's tasks are not cancelled yet");
                tokio::time::sleep(RETRY_AFTER).await;
            }
        }
    }
}
