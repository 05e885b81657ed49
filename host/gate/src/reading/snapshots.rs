//! Reading the whole screen from the phone, before anything is cut from a skill's sight.

use std::sync::Arc;

use thenar_core::{Error, Outcome, Result};
use thenar_screen::{Screen, Snapshot};

use crate::pause;
use crate::reading::pixels::{self, Moment};
use crate::reading::{known_fields, settings_pages};
use crate::state::call::Call;
use crate::state::screen_cache::Observation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// The last screen serves if it is young and the windows are the same.
    Recent,
    New,
}

/// The screen after input.
pub(crate) struct Aftermath {
    pub seen: Observation,
    /// False if it was still changing when the wait ended.
    pub at_rest: bool,
}

/// Adds what the host knows of the screen and the phone does not tell.
async fn annotate(call: &mut Call<'_>, mut snapshot: Snapshot) -> Result<Arc<Snapshot>> {
    snapshot.from_settings = settings_pages::is_from_settings(call, &snapshot).await?;
    known_fields::recall_placeholders(call, &mut snapshot)?;
    let front = snapshot.app().to_owned();
    for toast in &mut snapshot.toasts {
        toast.is_unrelated = toast.package != front && !call.actions.apps.contains(&toast.package);
    }
    Ok(Arc::new(snapshot))
}

fn remember(call: &mut Call<'_>, snapshot: Arc<Snapshot>) -> Observation {
    if let Some(recorder) = call.recorder {
        recorder.saw(call.task, &snapshot);
    }
    call.screens.add(snapshot)
}

/// Where a whole read costs less than this probe, it is not made, and the answer is no.
async fn has_same_windows(call: &mut Call<'_>, last: &Observation) -> Result<bool> {
    if call.session().abilities().checks_target {
        return Ok(false);
    }
    Ok(call.phone().windows().await? == last.snapshot.windows)
}

pub(crate) async fn read(call: &mut Call<'_>, freshness: Freshness) -> Result<Observation> {
    pause::checkpoint(call).await?;
    if freshness == Freshness::Recent
        && let Some(last) = call.screens.fresh()
        && (call.screens.was_just_probed() || has_same_windows(call, &last).await?)
    {
        call.session().check_connection()?;
        return Ok(last);
    }
    let snapshot = call.session().read().await?;
    let mut snapshot = annotate(call, snapshot).await?;
    pixels::add_pixels(call, &mut snapshot, Moment::Now).await?;
    // A page that came by itself was opened by no tap.
    if call
        .screens
        .history
        .last()
        .is_some_and(|seen| seen.snapshot.windows.focus != snapshot.windows.focus)
    {
        call.screens.opened_by.clear();
    }
    Ok(remember(call, snapshot))
}

async fn wait_for_rest(call: &mut Call<'_>, before: Option<&Snapshot>) -> Result<Aftermath> {
    let reads_moving_screens = call.session().abilities().reads_moving_screens;
    let mut tree = call.session().settle(before).await?;
    let mut snapshot = annotate(call, tree.snapshot).await?;
    let digest_before =
        before.and_then(|before| before.pixels.as_ref()).map(|pixels| pixels.digest.as_str());
    let moment = Moment::AfterInput { digest_before };
    let mut pixels_rest = pixels::add_pixels(call, &mut snapshot, moment).await?;
    // A window, such as the keyboard, came while the pixels were watched.
    if !pixels_rest && call.phone().windows().await? != snapshot.windows {
        tree = call.session().settle(None).await?;
        snapshot = annotate(call, tree.snapshot).await?;
        pixels_rest = pixels::add_pixels(call, &mut snapshot, moment).await?;
    }
    // An empty tree looks like one that is still loading.
    let at_rest =
        pixels_rest && (tree.at_rest || !reads_moving_screens && snapshot.pixels.is_some());
    let seen = remember(call, snapshot);
    if !at_rest {
        call.screens.current = None;
    }
    Ok(Aftermath { seen, at_rest })
}

/// Reads the screen after input. `before` is the screen that the input was aimed at.
pub(crate) async fn settle(call: &mut Call<'_>, before: Option<&Screen>) -> Result<Aftermath> {
    wait_for_rest(call, before.map(|screen| &*screen.snapshot)).await.map_err(|error| {
        let message = format!("the input was sent, but then {}", error.message);
        // A read that fails leaves no doubt about the input.
        Error { message, ..error }.outcome(Outcome::Failed)
    })
}
