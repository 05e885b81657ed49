//! Where a task stands still for a person who has taken the phone over.

use thenar_core::Result;
use thenar_device::{Hold, taken_over};

use crate::state::call::Call;

/// Among the notes of a task that a person may have helped.
pub const TAKEOVER_NOTE: &str =
    "A person took the phone over during this task. What they did is not among its steps.";

/// Whether the task may use the phone now. If it may, it holds the input lock.
pub(crate) async fn try_lock_input(call: &mut Call<'_>) -> Result<bool> {
    let state = call
        .task
        .services
        .takeovers
        .lock_for_task(&call.lease.input_lock, &call.task.device)
        .await?;
    if !state.open && call.lease.last_takeover != state.number {
        call.lease.last_takeover = state.number;
        call.screens.forget_after_takeover();
        call.task.add_note(TAKEOVER_NOTE.into());
    }
    Ok(!state.open)
}

async fn wait_for_release(call: &mut Call<'_>) -> Result<()> {
    if call.lease.hold == Hold::Borrowed {
        return Err(taken_over(&call.task.device));
    }
    tracing::info!("paused while a person has the phone");
    call.task.add_note(TAKEOVER_NOTE.into());
    call.task.store_paused()?;
    let mut changes = call.task.services.takeovers.subscribe();
    while !try_lock_input(call).await? {
        changes.changed().await;
    }
    call.task.store_running(None)
}

/// Comes before each use of the phone. It waits out a takeover, except between an action's intent
/// and its result.
pub(crate) async fn checkpoint(call: &mut Call<'_>) -> Result<()> {
    if call.lease.input_lock.is_held() && call.task.control.is_acting() {
        return Ok(());
    }
    if !try_lock_input(call).await? {
        wait_for_release(call).await?;
    }
    call.task.follow_policy().await
}
