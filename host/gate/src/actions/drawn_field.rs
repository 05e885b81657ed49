//! Typing where the tree has no field. Only the keyboard shows that a tap has reached one.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::text::quote;
use thenar_core::{Capability, Error, Result, code};
use thenar_device::{Command, Input, Privacy, Typing};
use thenar_policy::Guard;
use thenar_screen::{Element, Point, Role, Screen, ocr_key};
use tokio::time::{Instant, sleep};

use crate::actions::plan::{Plan, PlannedInput, send, touch_point};
use crate::actions::read_back::Field;
use crate::actions::typing::{
    TextSource, check_no_value_in_link, may_take_instead, read_elsewhere,
};
use crate::reading::controls::control;
use crate::reading::sight;
use crate::reading::snapshots::{self, Aftermath};
use crate::stages::Journaled;
use crate::state::call::Call;
use crate::state::verifier::Proof;

/// What a drawn field holds beyond the text that was read there is not known, so this much more is
/// deleted.
const UNSEEN_CHARS: usize = 60;
/// A keyboard that has to start first comes well after the app has come to rest.
const KEYBOARD_WITHIN: Duration = Duration::from_millis(1_500);

fn is_sensitive(call: &Call<'_>, plan: &Plan) -> Result<bool> {
    Ok(call.authority.guards(&plan.request)?.contains(&Guard::SensitiveField))
}

pub(crate) fn plan_drawn_text(
    call: &Call<'_>,
    screen: &Arc<Screen>,
    index: usize,
    source: TextSource<'_>,
) -> Result<Plan> {
    let TextSource::Given(text) = source else {
        return Err(Error::new(
            code::POLICY_DENIED,
            "a secret is typed only into a field that the tree shows",
        )
        .hint("OCR could misread it there, and then it would not be hidden."));
    };
    if text.len() > 1_000 || !text.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
        return Err(Error::new(
            code::UNSUPPORTED_TEXT,
            "a drawn field takes up to 1,000 characters of printable ASCII",
        ));
    }
    let mut point = touch_point(call, screen, index)?;
    // A keyboard that is up already would prove nothing.
    if screen.snapshot.windows.keyboard == Some(true) {
        point = None;
    }
    let input = point.map_or(PlannedInput::UnderKeyboard, |point| PlannedInput::DrawnText {
        point,
        text: text.into(),
    });
    // It may be a button after all, so it is judged as one too.
    let pressed = screen.pressed_with(Some(index), point);
    let mut plan = Plan::on_screen(call, screen, Capability::Text, Some(index), &pressed, input);
    let own = screen.elements[index].bounds;
    let is_caption = |other: &Element| {
        other.ocr
            && other.bounds.top < own.top
            && other.bounds.grown(0, own.height() * 3).overlaps(own)
    };
    let captions = screen
        .content()
        .filter(|(_, other)| is_caption(other))
        .filter_map(|(_, other)| other.name());
    let mut field = control(screen, index);
    field.labels.extend(captions.map(Into::into));
    plan.request.field = Some(field);
    plan.request.read_elsewhere = read_elsewhere(call, screen.app(), text);
    check_no_value_in_link(call, text)?;
    if is_sensitive(call, &plan)? {
        call.task.hide_password(text)?;
    } else {
        call.task.redactor.clear(text);
    }
    Ok(plan)
}

/// Whether the screen shows the text in, or near, the place that was tapped.
fn shows_text(screen: &Screen, tapped: &Element, text: &str) -> bool {
    let near = tapped.bounds.grown(screen.snapshot.display().width(), tapped.bounds.height() * 3);
    screen.content().any(|(index, other)| {
        let shown = screen.raw_text(index);
        if other.ocr {
            // The cursor can be read as a stroke.
            other.bounds.overlaps(near) && ocr_key(shown.trim_end_matches('|')) == ocr_key(text)
        } else {
            other.focused && other.role == Role::Field && shown == text
        }
    })
}

async fn keyboard_comes(call: &Call<'_>) -> Result<bool> {
    let deadline = Instant::now() + KEYBOARD_WITHIN;
    while Instant::now() < deadline {
        sleep(KEYBOARD_WITHIN / 10).await;
        if call.phone().windows().await?.keyboard == Some(true) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) async fn send_drawn_text(
    call: &mut Call<'_>,
    step: &mut Journaled,
    plan: &Plan,
    target: Field,
    point: Point,
    text: &str,
) -> Result<Aftermath> {
    let before = &target.screen;
    let element = &before.elements[target.index];
    let is_sensitive = is_sensitive(call, plan)?;
    send(call, step, Command::Input(Input::Tap(point)), Some(element)).await?;
    let mut seen = snapshots::settle(call, Some(before)).await?.seen;
    if seen.snapshot.windows.keyboard != Some(true) && keyboard_comes(call).await? {
        seen = snapshots::settle(call, None).await?.seen;
    }
    let tapped = sight::sight_of(call, &seen)?;
    // Many engines hand the typing to a native field.
    let native = tapped.focused().filter(|index| tapped.elements[*index].role == Role::Field);
    let is_acceptable =
        native.is_none_or(|field| is_sensitive || may_take_instead(call, plan, &tapped, field));
    if seen.snapshot.windows.keyboard != Some(true)
        || tapped.app() != before.app()
        || !is_acceptable
    {
        let message = "the text was tapped, but no keyboard came up for it, so nothing was typed";
        return Err(Error::new(code::SCREEN_CHANGED, message));
    }
    let old = match native {
        Some(field) => tapped.raw_text(field).chars().count(),
        None => element.describe().chars().count() + UNSEEN_CHARS,
    };
    call.screens.current = None;
    let privacy = if is_sensitive { Privacy::Private } else { Privacy::Open };
    let typing = Typing { text: text.into(), old, at_once: false, has_free_centre: false, privacy };
    send(call, step, Command::Input(Input::Text(typing)), Some(element)).await?;
    let aftermath = snapshots::settle(call, Some(&tapped)).await?;
    if text.is_empty() {
        return Ok(aftermath);
    }
    if shows_text(&*sight::reveal(call, &aftermath.seen)?, element, text) {
        let condition =
            format!("{} shows what was typed, as OCR reads it", quote(&element.describe()));
        call.note_confirmed(condition, Proof::Counts);
    } else if !is_sensitive {
        return Err(Error::new(
            code::NOT_VERIFIED,
            "the text was sent, but OCR does not read it there",
        ));
    }
    Ok(aftermath)
}
