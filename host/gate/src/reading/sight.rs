//! What of a screen one skill may see.

use std::sync::Arc;

use serde_json::json;
use thenar_core::{Capability, Decision, Effect, Error, Result, apps, code, locked};
use thenar_policy::{Policy, is_system_dialog};
use thenar_screen::{Screen, Sight, Snapshot};

use crate::approval;
use crate::authority::denial;
use crate::reading::known_fields;
use crate::reading::snapshots::{self, Freshness};
use crate::state::call::Call;
use crate::state::screen_cache::Observation;

/// Whether the skill may see this app's windows. `beneath` is the app under a system dialog.
pub(crate) fn shows(
    call: &Call<'_>,
    policy: &Policy,
    snapshot: &Snapshot,
    beneath: Option<&str>,
    app: &str,
) -> bool {
    let authority = call.authority;
    let is_readable = |app: &str| {
        let decision =
            authority.decide_by(policy, &authority.request_on(snapshot, Capability::Observe, app));
        call.reads.permits(decision.effect, Capability::Observe, app)
    };
    let is_over_own_app = || {
        is_system_dialog(app)
            && beneath.is_some_and(|beneath| authority.covers(beneath) && is_readable(beneath))
    };
    (authority.covers_on(snapshot, app) || is_over_own_app()) && is_readable(app)
}

/// The screen as this skill may see it.
pub(crate) fn sight_of(call: &Call<'_>, seen: &Observation) -> Result<Arc<Screen>> {
    let policy = call.policy()?;
    if let Some((screen, shaped_by)) = &*locked(call.sight)
        && Arc::ptr_eq(&screen.snapshot, &seen.snapshot)
        && Arc::ptr_eq(shaped_by, &policy)
    {
        return Ok(screen.clone());
    }
    let shows = |app: &str| shows(call, &policy, &seen.snapshot, seen.beneath.as_deref(), app);
    let sight = Sight {
        shows: &shows,
        mask: &call.task.redactor.mask,
        redact: call.task.services.config.redact,
    };
    let mut screen = Screen::new(seen.snapshot.clone(), &sight);
    // A suite chooses its credentials. One that reads "order" must not hide "Place order" from policy.
    if !call.task.suite.credentials.is_empty() {
        let sight = Sight { mask: &call.task.secrets_mask, ..sight };
        screen.judged_as = Some(Box::new(Screen::new(seen.snapshot.clone(), &sight)));
    }
    let screen = Arc::new(screen);
    *locked(call.sight) = Some((screen.clone(), policy));
    Ok(screen)
}

/// Policy's decision on reading the app in front. The audit log gets each refusal once for a task.
pub(crate) fn judge_reading(
    call: &mut Call<'_>,
    capability: Capability,
    snapshot: &Snapshot,
) -> Result<Decision> {
    let app = snapshot.app();
    let decision = call.authority.decide(&call.authority.request_on(snapshot, capability, app))?;
    if decision.effect == Effect::Deny && call.reads.note_denial(capability, app) {
        let detail = json!({
            "action": capability, "app": app,
            "effect": decision.effect, "rule": decision.rule, "error": code::POLICY_DENIED,
        });
        call.store().audit.append(&call.authority.actor(), "decision", detail)?;
    }
    Ok(decision)
}

/// Like [`sight_of`], for a screen that the guest is about to learn of.
pub(crate) fn reveal(call: &mut Call<'_>, seen: &Observation) -> Result<Arc<Screen>> {
    let screen = sight_of(call, seen)?;
    if !screen.in_scope && call.authority.covers_on(&seen.snapshot, seen.snapshot.app()) {
        judge_reading(call, Capability::Observe, &seen.snapshot)?;
    }
    known_fields::watch_passwords(call, &screen, None)?;
    let owners = screen.content().map(|(_, element)| &element.package);
    for package in owners.chain(screen.toasts.iter().map(|toast| &toast.package)) {
        let is_settings_page = seen.snapshot.from_settings && package == screen.app();
        let app = if is_settings_page { apps::SETTINGS } else { package };
        let is_nobodys = is_system_dialog(app) || Some(app) == call.reads.launcher.as_deref();
        if !is_nobodys && !call.reads.apps_read.contains(app) {
            call.reads.apps_read.insert(app.into());
        }
    }
    Ok(screen)
}

/// The screen now, asking first if a rule says so.
pub(crate) async fn screen(call: &mut Call<'_>, freshness: Freshness) -> Result<Arc<Screen>> {
    let seen = snapshots::read(call, freshness).await?;
    let app = seen.snapshot.app();
    if sight_of(call, &seen)?.in_scope || !call.authority.covers_on(&seen.snapshot, app) {
        return reveal(call, &seen);
    }
    let decision = call.authority.decide(&call.authority.request_on(
        &seen.snapshot,
        Capability::Observe,
        app,
    ))?;
    if decision.effect != Effect::Ask || call.reads.is_approved(Capability::Observe, app) {
        return reveal(call, &seen);
    }
    approval::ask_to_read(call, Capability::Observe, app, &decision).await?;
    let seen = snapshots::read(call, Freshness::New).await?;
    reveal(call, &seen)
}

/// Why the skill may not use a screen that is out of its sight. It does not say whose that is.
pub(crate) fn refusal(call: &Call<'_>, snapshot: &Snapshot) -> Error {
    let authority = call.authority;
    let app = snapshot.app();
    let Some(granted) = authority.skills().find(|granted| !granted.covers_on(snapshot, app)) else {
        return match authority.decide(&authority.request_on(snapshot, Capability::Observe, app)) {
            Ok(decision) => denial("reading the app in front", &decision),
            Err(error) => error,
        };
    };
    let skill = &granted.skill;
    let error =
        Error::new(code::OUT_OF_SCOPE, format!("the screen is outside the apps of {}", skill.name));
    if snapshot.is_locked() {
        return error.hint("The phone is locked or its screen is off. Unlock it.");
    }
    let how = skill.how_to_allow("others", "apps");
    error
        .hint(format!("It may use only: {}. Open one of those first. {how}", skill.apps.join(", ")))
}

/// The hierarchy and the windows are read one after the other, and another app can come between the
/// two.
pub(crate) fn check_focus(call: &Call<'_>, screen: &Screen) -> Result<()> {
    let focus = screen.snapshot.windows.focus.as_ref().map_or("", |focus| &focus.package);
    if focus.is_empty()
        || focus == screen.app()
        || shows(call, &*call.policy()?, &screen.snapshot, None, focus)
    {
        return Ok(());
    }
    Err(Error::new(code::SCREEN_CHANGED, "another app is coming to the front").hint("Look again."))
}

/// The screen now, which must be one that the skill may use.
pub(crate) async fn own_screen(call: &mut Call<'_>, freshness: Freshness) -> Result<Arc<Screen>> {
    let screen = screen(call, freshness).await?;
    if !screen.in_scope {
        return Err(refusal(call, &screen.snapshot));
    }
    check_focus(call, &screen)?;
    Ok(screen)
}
