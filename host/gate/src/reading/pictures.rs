//! Screenshots. Each one that leaves the gate passes [`masked`], which paints over every app that
//! policy has not allowed and nobody has approved.

use std::sync::Arc;

use thenar_core::{Capability, Decision, Effect, Error, Picture, Result, ScreenshotOptions, code};
use thenar_screen::{Encoded, Image, MAX_SIDE, Print, Refs, Screen, Snapshot};

use crate::approval;
use crate::authority::denial;
use crate::reading::pixels::{in_background, screenshot_of};
use crate::reading::snapshots::Freshness;
use crate::reading::{sight, view};
use crate::state::call::Call;
use crate::state::screen_cache::{LastEvidence, PictureFrame};
use crate::task::Evidence;

pub(crate) const EVIDENCE_SIDE: u32 = 1_000;
const MIN_SIDE: u32 = 16;
/// The name under which a caller's latest screenshot is found.
pub(crate) const LAST_PICTURE: &str = "last";

pub(crate) fn window_of(screen: &Screen) -> String {
    screen.snapshot.windows.focus.as_ref().map(|focus| focus.window.clone()).unwrap_or_default()
}

pub(crate) fn store_frame(call: &Call<'_>, name: &str, frame: &PictureFrame) -> Result<()> {
    let key = view::storage_key(call, &format!("frame {name}"));
    call.store().screens.keep_view(&key, &serde_json::json!(frame).to_string())
}

pub(crate) fn stored_frame(call: &Call<'_>, name: &str) -> Result<Option<PictureFrame>> {
    let kept = call.store().screens.view(&view::storage_key(call, &format!("frame {name}")))?;
    Ok(kept.and_then(|json| serde_json::from_str(&json).ok()))
}

/// The apps on the screen that the skill may see, each with policy's decision on picturing it.
fn visible_apps(call: &Call<'_>, snapshot: &Snapshot) -> Result<Vec<(String, Decision)>> {
    let policy = call.policy()?;
    let beneath = call.screens.current.as_ref().and_then(|seen| seen.beneath.as_deref());
    let mut visible = Vec::new();
    for app in snapshot.packages() {
        if sight::shows(call, &policy, snapshot, beneath, app) {
            let request = call.authority.request_on(snapshot, Capability::Screenshot, app);
            visible.push((app.to_owned(), call.authority.decide_by(&policy, &request)));
        }
    }
    Ok(visible)
}

async fn masked_to(
    call: &mut Call<'_>,
    screen: &Arc<Screen>,
    shown: Vec<(String, Decision)>,
) -> Result<Image> {
    let png = screenshot_of(call, &screen.snapshot).await?;
    let screen = screen.clone();
    in_background(move || screen.masked(&png, &|app| shown.iter().any(|(own, _)| own == app))).await
}

/// A screenshot of `screen`, which the phone must still show.
pub(crate) async fn masked(call: &mut Call<'_>, screen: &Arc<Screen>) -> Result<Image> {
    let mut apps = visible_apps(call, &screen.snapshot)?;
    // A yes to a picture of the app in front covers the other windows that the same rule asks
    // about.
    let approved_front = apps.iter().find(|(app, _)| {
        app == screen.app() && call.reads.is_approved(Capability::Screenshot, app)
    });
    let approved_rule = approved_front.map(|(_, decision)| decision.rule.clone());
    apps.retain(|(app, decision)| {
        call.reads.permits(decision.effect, Capability::Screenshot, app)
            || decision.effect == Effect::Ask && approved_rule.as_ref() == Some(&decision.rule)
    });
    masked_to(call, screen, apps).await
}

/// What the display looks like now, to be compared with a frame. No picture leaves the gate by it,
/// so it needs no approval.
pub(crate) async fn print_of(call: &mut Call<'_>, screen: &Arc<Screen>) -> Result<Print> {
    let mut apps = visible_apps(call, &screen.snapshot)?;
    apps.retain(|(_, decision)| decision.effect != Effect::Deny);
    Ok(Print::of(&masked_to(call, screen, apps).await?))
}

/// A masked screenshot that fits `max_side`, with the refs in `marks` drawn on it.
pub(crate) async fn encoded(
    call: &mut Call<'_>,
    screen: Arc<Screen>,
    max_side: u32,
    marks: Refs,
) -> Result<(Encoded, PictureFrame)> {
    let image = masked(call, &screen).await?;
    in_background(move || {
        let picture = screen.picture(&image, max_side, &marks)?;
        let frame = PictureFrame {
            app: screen.app().into(),
            window: window_of(&screen),
            size: (picture.width, picture.height),
            print: Print::of(&image),
            found: None,
        };
        Ok((picture, frame))
    })
    .await
}

fn store(call: &Call<'_>, picture: &Encoded) -> Result<Picture> {
    let artifacts = &call.store().artifacts;
    let artifact = artifacts.add(
        &call.task.id,
        &call.authority.own_task,
        picture.media_type,
        &picture.bytes,
    )?;
    Ok(Picture {
        artifact: artifact.id,
        media_type: artifact.media_type,
        width: picture.width,
        height: picture.height,
    })
}

/// Ends well if policy, and a person if need be, lets the app be pictured. Gives whether a person
/// was asked.
pub(crate) async fn get_permission(call: &mut Call<'_>, snapshot: &Snapshot) -> Result<bool> {
    let decision = sight::judge_reading(call, Capability::Screenshot, snapshot)?;
    if decision.effect == Effect::Deny {
        return Err(denial("a screenshot", &decision));
    }
    if call.reads.permits(decision.effect, Capability::Screenshot, snapshot.app()) {
        return Ok(false);
    }
    approval::ask_to_read(call, Capability::Screenshot, snapshot.app(), &decision).await?;
    Ok(true)
}

/// The screen now, once it may be pictured.
pub(crate) async fn screen_to_picture(call: &mut Call<'_>) -> Result<Arc<Screen>> {
    call.budget.count_picture()?;
    screen_to_compare(call).await
}

/// The same for a picture that is not stored, and so is not counted.
pub(crate) async fn screen_to_compare(call: &mut Call<'_>) -> Result<Arc<Screen>> {
    call.screens.require_probe();
    let screen = sight::own_screen(call, Freshness::Recent).await?;
    if !get_permission(call, &screen.snapshot).await? {
        return Ok(screen);
    }
    let now = sight::own_screen(call, Freshness::Recent).await?;
    if now.app() != screen.app() {
        return Err(Error::new(
            code::SCREEN_CHANGED,
            "another app came to the front during the approval",
        ));
    }
    Ok(now)
}

pub(crate) async fn capture(call: &mut Call<'_>, options: ScreenshotOptions) -> Result<Picture> {
    let screen = screen_to_picture(call).await?;
    let marks = if options.marks { view::refs(call, &screen)? } else { Refs::new() };
    let (image, frame) =
        encoded(call, screen, options.max_side.unwrap_or(MAX_SIDE).max(MIN_SIDE), marks).await?;
    let picture = store(call, &image)?;
    store_frame(call, &picture.artifact, &frame)?;
    store_frame(call, LAST_PICTURE, &frame)?;
    Ok(picture)
}

/// The id of a picture of the screen after a step, if the task keeps such pictures. Evidence is not
/// worth stopping a task for, so where policy would ask, it is left out unless that is answered.
pub(crate) async fn evidence(call: &mut Call<'_>) -> Result<Option<String>> {
    if call.task.evidence == Evidence::None {
        return Ok(None);
    }
    let Some(seen) = call.screens.current.clone() else { return Ok(None) };
    let screen = sight::sight_of(call, &seen)?;
    if !screen.in_scope {
        return Ok(None);
    }
    let decision = sight::judge_reading(call, Capability::Screenshot, &seen.snapshot)?;
    if !call.reads.permits(decision.effect, Capability::Screenshot, screen.app()) {
        if decision.effect == Effect::Deny
            || !approval::is_given_in_advance(call, screen.app(), &decision)
        {
            call.task.add_note(format!("Some steps have no picture, because {}.", decision.reason));
            return Ok(None);
        }
        approval::ask_to_read(call, Capability::Screenshot, screen.app(), &decision).await?;
    }
    let (image, _) = encoded(call, screen.clone(), EVIDENCE_SIDE, Refs::new()).await?;
    let artifact = store(call, &image)?.artifact;
    call.screens.last_evidence =
        Some(LastEvidence { screen_hash: screen.hash.clone(), artifact: artifact.clone() });
    Ok(Some(artifact))
}
