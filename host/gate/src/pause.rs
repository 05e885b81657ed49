//! Where a task stands still for a person who has taken the phone over.

use thenar_core::{Capability, Error, Result, apps, code};
use thenar_device::{Device, Hold, taken_over};
use thenar_policy::{Request, is_system_dialog};

use crate::services::Services;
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
        call.lease.was_interrupted = true;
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
    // The person's own typing may need the helper, and only one can run.
    call.session().release().await;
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

/// Notes which app the tasks that wait for this takeover were meant for.
pub async fn note_app_in_front(services: &Services, device: &Device) -> Result<()> {
    // A phone that does not answer can still be taken over.
    let Ok(windows) = device.phone.windows().await else { return Ok(()) };
    let front = windows.focus.map(|focus| focus.package);
    match front.filter(|app| !app.is_empty() && !is_system_dialog(app)).or(windows.beneath) {
        Some(app) => services.store.takeovers.note_app(services.takeovers.state(device)?, &app),
        None => Ok(()),
    }
}

pub(crate) fn meant_for_another_app() -> Error {
    Error::new(
        code::SCREEN_CHANGED,
        "another app has come to the front while this action waited, so it was not sent",
    )
    .hint("Open the app that it is meant for, and try again.")
}

/// After a takeover, refuses input that would land in another app than was in front before. That
/// lasts until the skill opens an app, finds itself in the same one, or has waited for something
/// to show.
pub(crate) fn check_same_app(call: &mut Call<'_>, request: &Request) -> Result<()> {
    let opens_app = request.capability == Capability::Launch;
    if !call.lease.was_interrupted
        || !opens_app && !request.capability.presses()
        || is_system_dialog(&request.app)
    {
        return Ok(());
    }
    let takeovers = &call.store().takeovers;
    let before = takeovers.app(call.lease.last_takeover)?;
    if !opens_app && before.is_some_and(|app| !apps::same(&app, &request.app)) {
        return Err(meant_for_another_app());
    }
    call.lease.was_interrupted = false;
    // Tasks that are queued behind this one start from where it ends.
    takeovers.forget_app(call.lease.last_takeover)
}
