//! Whether one condition holds on one screen. An absence holds only where the thing could have been
//! seen.

use thenar_core::{Result, apps, code};
use thenar_screen::{Condition, Role, Snapshot};

use crate::reading::settings_pages::is_settings;
use crate::reading::{app_names, sight, view};
use crate::state::call::Call;
use crate::state::screen_cache::Observation;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Holds,
    False,
    /// The host cannot know, for this reason.
    Unknown(&'static str),
}

fn is_of_app(snapshot: &Snapshot, app: &str) -> bool {
    apps::same(app, snapshot.app()) || apps::same(app, apps::SETTINGS) && is_settings(snapshot)
}

async fn is_in_front(call: &mut Call<'_>, name: &str, seen: &Observation) -> Result<bool> {
    match app_names::package_named(call, name).await {
        Ok(app) => Ok(is_of_app(&seen.snapshot, &app)
            || seen.beneath.as_deref().is_some_and(|beneath| apps::same(&app, beneath))),
        Err(error) if error.is(code::APP_NOT_FOUND) || error.is(code::OUT_OF_SCOPE) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Whether the task saw the condition's target in this very window, before it went.
fn saw_it_here(call: &Call<'_>, condition: &Condition, seen: &Observation) -> Result<bool> {
    for earlier in &call.screens.history {
        if earlier.snapshot.windows.focus == seen.snapshot.windows.focus
            && !sight::sight_of(call, earlier)?.matches(&condition.target).exact.is_empty()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Why it proves nothing that the target is not on this screen.
fn doubt_about_absence(
    call: &Call<'_>,
    condition: &Condition,
    seen: &Observation,
    expected_app: Option<&str>,
) -> Result<Option<&'static str>> {
    let snapshot = &seen.snapshot;
    if let Some(reason) = sight::sight_of(call, seen)?.blind_spot() {
        return Ok(Some(reason));
    }
    if seen.beneath.is_some() {
        return Ok(Some("a system dialog hides the app"));
    }
    if condition.target.wants_ocr()
        && snapshot.pixels.as_ref().is_none_or(|pixels| pixels.lack.is_some())
    {
        return Ok(Some("the screen's pixels could not be read"));
    }
    let reason = if snapshot.is_dialog() && !condition.names_page() {
        "a dialog hides the page. To mean the dialog, add title="
    } else if condition.app().is_some() {
        return Ok(None);
    } else if snapshot.is_launcher() {
        "the home screen is in front. To mean that, add app="
    } else if snapshot.app() == "com.android.systemui" {
        "the notification shade or another system window is in front. To mean that, add app="
    } else if expected_app.is_some_and(|app| !is_of_app(snapshot, app)) {
        "another app has come to the front. To mean that one, add app="
    } else {
        return Ok(None);
    };
    Ok(if saw_it_here(call, condition, seen)? { None } else { Some(reason) })
}

/// `expected_app` is the app in which something that is said to be absent would have shown.
pub(crate) async fn verdict(
    call: &mut Call<'_>,
    condition: &Condition,
    seen: &Observation,
    expected_app: Option<&str>,
) -> Result<Verdict> {
    let screen = sight::sight_of(call, seen)?;
    let mut condition = condition.clone();
    view::bind_ref(call, &mut condition.target)?;
    if condition.is_label_on(&screen) {
        return Ok(Verdict::Holds);
    }
    if !condition.holds(&screen, &seen.opened_by) {
        return Ok(Verdict::False);
    }
    if let Some(name) = condition.app()
        && !is_in_front(call, name, seen).await?
    {
        return Ok(Verdict::False);
    }
    if !condition.is_absence() {
        return Ok(Verdict::Holds);
    }
    Ok(doubt_about_absence(call, &condition, seen, expected_app)?
        .map_or(Verdict::Holds, Verdict::Unknown))
}

/// Whether the condition matches only filled fields, in a task that has typed. A field may have cut
/// or changed what it was given, so its text is not compared.
pub(crate) fn is_only_a_draft(
    call: &Call<'_>,
    condition: &Condition,
    seen: &Observation,
) -> Result<bool> {
    let screen = sight::sight_of(call, seen)?;
    let mut target = condition.target.clone();
    view::bind_ref(call, &mut target)?;
    let is_draft = |index: &usize| {
        let element = &screen.elements[*index];
        call.actions.may_have_typed && element.role == Role::Field && !element.value.is_empty()
    };
    let matches = screen.matches(&target).exact;
    Ok(!matches.is_empty() && matches.iter().all(is_draft))
}

/// Whether the host saw the condition false on a screen of the skill's own, or before it came to
/// one.
pub(crate) async fn was_false(call: &mut Call<'_>, condition: &Condition) -> Result<bool> {
    if let Some(first) = call.screens.first_app.clone() {
        let began_in_other_app = match condition.app() {
            Some(name) => app_names::package_named(call, name)
                .await
                .is_ok_and(|app| !apps::same(&app, &first)),
            None => false,
        };
        if began_in_other_app || !call.authority.covers(&first) {
            return Ok(true);
        }
    }
    for (place, seen) in call.screens.history.clone().into_iter().enumerate() {
        // Leaving the app and coming back makes every condition "turn" true, and proves nothing.
        let is_telling = place == 0 && call.screens.first_app.is_none()
            || sight::sight_of(call, &seen)?.in_scope;
        if is_telling && verdict(call, condition, &seen, None).await? == Verdict::False {
            return Ok(true);
        }
    }
    Ok(false)
}
