//! Listing the notifications of a skill's apps, and opening one. The skill never sees the shade,
//! which shows every app's.

use std::sync::Arc;

use serde_json::{Value, json};
use thenar_core::text::{fold, quote, shorten};
use thenar_core::{Capability, Decision, Effect, Error, Result, apps, code};
use thenar_device::{Command, Input, Notification};
use thenar_policy::{Control, Guard, Policy, Request};
use thenar_screen::{Element, Point, Reach, Rect, Role, Screen};

use crate::device_ops::confirmation::ChangeReport;
use crate::device_ops::phone_facts::masked;
use crate::device_ops::prepared::{Job, PreparedOp, to_json};
use crate::reading::{app_names, snapshots, view};
use crate::stages::Journaled;
use crate::state::call::Call;
use crate::state::verifier::Proof;

const MAX_LISTED: u32 = 100;
const MAX_CHARS: usize = 1_000;
const SHADE: &str = "com.android.systemui";

/// The phone's own key can hold a phone number or an address.
fn id_of(notification: &Notification) -> String {
    format!("n_{}", &thenar_core::sha256(&notification.key)[..8])
}

fn decide(call: &Call<'_>, policy: &Policy, app: &str) -> Decision {
    let request = Request {
        guard: Some(Guard::Notifications),
        ..call.task.request(Capability::Notifications, app)
    };
    call.authority.decide_by(policy, &request)
}

/// Those of the apps that the skill may read, and for which `is_wanted` accepts policy's decision.
async fn readable(
    call: &Call<'_>,
    is_wanted: impl Fn(&str, Decision) -> bool + Sync,
) -> Result<Vec<Notification>> {
    let policy = call.policy()?;
    let is_readable = |app: &str| {
        let reading =
            call.authority.decide_by(&policy, &call.task.request(Capability::Observe, app));
        call.authority.covers(app)
            && call.reads.permits(reading.effect, Capability::Observe, app)
            && is_wanted(app, decide(call, &policy, app))
    };
    call.phone().notifications(&is_readable).await
}

/// The lines by which its row is known in the shade.
fn first_lines(notification: &Notification) -> Vec<String> {
    let lines = [&notification.title, &notification.text]
        .map(|text| fold(text.lines().next().unwrap_or_default()));
    lines.into_iter().filter(|line| !line.is_empty()).collect()
}

pub(crate) async fn prepare_list(
    call: &mut Call<'_>,
    app: Option<&str>,
    limit: u32,
) -> Result<PreparedOp> {
    if !(1..=MAX_LISTED).contains(&limit) {
        return Err(Error::invalid(format!("limit must be from 1 to {MAX_LISTED}")));
    }
    let app = match app {
        Some(name) => app_names::package_named(call, name).await?,
        None => String::new(),
    };
    let doing =
        format!("read the notifications of {}", if app.is_empty() { "its apps" } else { &app });
    Ok(PreparedOp::new(Job::ListNotifications { limit: limit as usize }, &app, doing)
        .guarded_by(Guard::Notifications))
}

pub(crate) async fn list(call: &mut Call<'_>, app: &str, limit: usize) -> Result<Value> {
    // An app that has a stricter rule of its own than the one that was answered is left out.
    let answered = decide(call, &*call.policy()?, app).rule;
    let is_allowed = |own: &str, decision: Decision| {
        (app.is_empty() || own == app)
            && (decision.effect == Effect::Allow
                || decision.effect == Effect::Ask && decision.rule == answered)
    };
    let all = readable(call, is_allowed).await?;
    let mut listed = Vec::new();
    for notification in all.iter().take(limit) {
        call.reads.apps_read.insert(notification.app.clone());
        listed.push(json!({
            "id": id_of(notification),
            "app": notification.app,
            "title": masked(call, &notification.title, MAX_CHARS),
            "text": masked(call, &notification.text, MAX_CHARS),
            "posted_ms": notification.posted_ms,
        }));
    }
    // Where that is all that was asked for, the host has seen it done.
    if call.proof_of_unchanged() == Proof::Counts {
        call.verifier.set_host_check(
            0,
            "the phone has listed its notifications".into(),
            Proof::Counts,
        );
    }
    Ok(json!({"total": all.len(), "notifications": listed}))
}

pub(crate) async fn prepare_open(call: &mut Call<'_>, id: &str) -> Result<PreparedOp> {
    call.authority.require(Capability::Notifications)?;
    let known = readable(call, |_, decision| decision.effect != Effect::Deny).await?;
    let Some(notification) = known.into_iter().find(|own| id_of(own) == id) else {
        return Err(Error::new(
            code::NOT_FOUND,
            format!("there is no notification {}", quote(&shorten(id, 40))),
        )
        .hint("List them, and give one's id."));
    };
    if call.phone().windows().await?.locked == Some(true) {
        return Err(Error::new(code::LOCKED, "the phone is locked").hint("Use device.wake first."));
    }
    // The shade does not say whose a row is, so only its words tell it from another app's.
    let lines = first_lines(&notification);
    let is_alike =
        |other: &&Notification| lines.iter().all(|line| first_lines(other).contains(line));
    if call.phone().notifications(&|_| true).await?.iter().filter(is_alike).count() > 1 {
        return Err(Error::new(code::TARGET_AMBIGUOUS, "another notification has the same words"));
    }
    let labels = [&notification.title, &notification.text].map(|text| masked(call, text, 200));
    let app = notification.app.clone();
    // Its words are left out: the caller reads the question too, even if the answer is no.
    let doing = format!("open a notification of {app}");
    Ok(PreparedOp {
        also: vec![Capability::Notifications, Capability::Launch],

        pressed: vec![Control { labels: labels.into(), ..Control::default() }],
        ..PreparedOp::new(Job::OpenNotification(notification), &app, doing)
            .guarded_by(Guard::Notifications)
    })
}

/// Where the one row that has the notification's words can be tapped.
fn point_on_row(shade: &Screen, notification: &Notification) -> Option<Point> {
    let lines = first_lines(notification);
    let says = |bounds: Rect| {
        lines.iter().all(|line| {
            shade
                .content()
                .any(|(_, inner)| inner.is_named(line) && bounds.contains(inner.bounds.centre()))
        })
    };
    // Tiles and a notification's own buttons are narrower than a row.
    let display = shade.snapshot.display();
    let least_width = display.width().min(display.height()) * 2 / 3;
    let is_row = |element: &Element| {
        element.package == SHADE
            && element.role == Role::Button
            && element.bounds.width() > least_width
    };
    let rows: Vec<(usize, &Element)> =
        shade.content().filter(|(_, row)| is_row(row) && says(row.bounds)).collect();
    let &(row, smallest) = rows.iter().min_by_key(|(_, row)| row.bounds.area())?;
    // A group's row holds those of its notifications. Any other match is another notification.
    if !rows.iter().all(|(_, other)| other.bounds.contains(smallest.bounds.centre())) {
        return None;
    }
    match shade.reach(row) {
        Reach::At(point) => Some(point),
        Reach::UnderKeyboard | Reach::Covered => None,
    }
}

async fn whole_screen(call: &mut Call<'_>) -> Result<Screen> {
    Ok(Screen::whole(Arc::new(call.session().settle(None).await?.snapshot)))
}

pub(crate) async fn open(
    call: &mut Call<'_>,
    step: &mut Journaled,
    notification: &Notification,
) -> Result<()> {
    step.send(call.session(), &Command::OpenShade).await?;
    let shade = whole_screen(call).await?;
    let Some(point) = point_on_row(&shade, notification) else {
        step.send(call.session(), &Command::CloseShade).await?;
        return Err(Error::new(
            code::TARGET_NOT_FOUND,
            "the shade does not show that notification by its words",
        )
        .hint("It may lie in a closed group, or further down. Open its app instead."));
    };
    step.send(call.session(), &Command::Input(Input::Tap(point))).await?;
    if whole_screen(call).await?.app() == SHADE {
        step.send(call.session(), &Command::CloseShade).await?;
        return Err(Error::new(
            code::NOT_VERIFIED,
            "the notification was tapped, and opened nothing",
        ));
    }
    Ok(())
}

pub(crate) async fn confirm_opened(call: &mut Call<'_>, app: &str) -> Result<Value> {
    let aftermath = snapshots::settle(call, None).await?;
    if apps::same(aftermath.seen.snapshot.app(), app) {
        call.note_confirmed(format!("the notification has opened {app}"), Proof::Counts);
    }
    Ok(to_json(ChangeReport::new(view::change_after_input(call, None, &aftermath)?, None)))
}
