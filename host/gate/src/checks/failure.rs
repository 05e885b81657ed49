//! What a failure tells of itself: what stood where a condition looked, and the last screen.

use thenar_core::{Artifact, Capability, Effect, Error, Result};
use thenar_screen::{Bounds, Condition, Mismatch, Refs};
use thenar_store::Readers;

use crate::reading::snapshots::{self, Freshness};
use crate::reading::{pictures, sight, view};
use crate::state::call::Call;
use crate::state::screen_cache::Observation;

/// Adds what the screen shows in the condition's place, if the skill may know.
pub(crate) fn with_mismatch(
    call: &Call<'_>,
    error: Error,
    condition: &Condition,
    seen: &Observation,
) -> Result<Error> {
    let screen = sight::sight_of(call, seen)?;
    if !screen.in_scope || !call.authority.observes() {
        return Ok(error);
    }
    let mut condition = condition.clone();
    view::bind_ref(call, &mut condition.target)?;
    let Some(Mismatch { expected, saw }) = screen.mismatch(&condition) else { return Ok(error) };
    let message = format!("{}; expected {expected}, saw {saw}", error.message);
    Ok(Error { message, ..error }.detail("expected", expected).detail("saw", saw))
}

/// Keeps the view and a masked picture of the screen on which the task has failed. Nobody is asked,
/// so what would need approval is left out.
pub(crate) async fn keep_last_screen(call: &mut Call<'_>) -> Result<Vec<Artifact>> {
    let task = call.task;
    let config = &task.services.config;
    // A stopped task may have left a part of a secret showing, which no mask would know.
    let is_stopped = task.control.check_not_stopped().is_err();
    if config.tape_hours == 0 || call.screens.history.is_empty() || is_stopped {
        return Ok(Vec::new());
    }
    let seen = match call.screens.fresh() {
        Some(seen) => seen,
        None => snapshots::read(call, Freshness::New).await?,
    };
    let screen = sight::reveal(call, &seen)?;
    if !screen.in_scope {
        return Ok(Vec::new());
    }
    let readers = |capability| {
        if task.skill.skill.has(capability) { Readers::CallerToo } else { Readers::Operator }
    };
    let artifacts = &call.store().artifacts;
    let view = task.redactor.scrub(&screen.view(&Refs::new(), Bounds::Hidden));
    let mut kept = vec![artifacts.add_of_failure(
        &task.id,
        "text/plain",
        view.as_bytes(),
        readers(Capability::Observe),
    )?];

    let request = call.authority.request_on(&seen.snapshot, Capability::Screenshot, screen.app());
    let is_allowed = call.authority.decide(&request)?.effect == Effect::Allow;
    // Unlike a secret, a password that the app shows is not painted over.
    if is_allowed && !config.redact && !task.redactor.has_passwords() {
        let (picture, _) =
            pictures::encoded(call, screen, pictures::EVIDENCE_SIDE, Refs::new()).await?;
        kept.push(artifacts.add_of_failure(
            &task.id,
            picture.media_type,
            &picture.bytes,
            readers(Capability::Screenshot),
        )?);
    }
    Ok(kept)
}
