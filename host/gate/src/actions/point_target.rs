//! Taps on a place, not an element: a point in a screenshot, or what the vision model found.

use std::sync::Arc;

use serde_json::json;
use thenar_config::Endpoint;
use thenar_core::text::{quote, shorten};
use thenar_core::{Action, Capability, ElementInfo, Error, Result, code};
use thenar_device::Input;
use thenar_policy::Control;
use thenar_screen::{MAX_SIDE, Point, Rect, Refs, Role, Screen};

use crate::actions::plan::{Plan, PlannedInput};
use crate::reading::pictures::{self, LAST_PICTURE};
use crate::reading::pixels::stale;
use crate::reading::snapshots::Freshness;
use crate::reading::{sight, view};
use crate::state::call::Call;
use crate::state::screen_cache::PictureFrame;

/// Models shrink a larger picture, and then count in pixels that the host does not know.
const MODEL_SIDE: u32 = 1_260;
const MAX_DESCRIPTION: usize = 500;
/// A place is another once this share of its surroundings looks otherwise. Less than that allows
/// for a cursor.
const MAX_CHANGE: f64 = 0.08;
/// Starts the identity behind a ref to what the model found.
const LOCATED: &str = "spot:";

/// A tap on `point`, once a new picture shows the same there as the frame does.
async fn plan_press_at(
    call: &mut Call<'_>,
    frame: &PictureFrame,
    point: Point,
    action: &Action,
) -> Result<Plan> {
    let screen = sight::own_screen(call, Freshness::New).await?;
    if screen.app() != frame.app || pictures::window_of(&screen) != frame.window {
        return Err(stale("the page in that picture"));
    }
    if !screen.is_free_at(point) {
        let message = "that point is outside the app's window, \
                       or the keyboard or another window lies over it";
        return Err(Error::new(code::TARGET_COVERED, message));
    }
    let now = pictures::print_of(call, &screen).await?;
    let reach = frame.print.width.min(frame.print.height) / 18;
    let surroundings = Rect::new(point.x, point.y, point.x + 1, point.y + 1).grown(reach, reach);
    if frame.print.change_in(&now, surroundings) > MAX_CHANGE {
        return Err(stale("what the picture showed at that point"));
    }
    let pressed = screen.pressed_with(screen.element_at(point), Some(point));
    let is_named = |index: &usize| {
        screen.elements[*index].name().is_some() && screen.elements[*index].role != Role::Opaque
    };
    let element = pressed.iter().copied().find(is_named).or(pressed.first().copied());
    let input = if matches!(action, Action::Tap { long: true, .. }) {
        Input::LongPress(point)
    } else {
        Input::Tap(point)
    };
    let mut plan = Plan::on_screen(
        call,
        &screen,
        action.capability(),
        element,
        &pressed,
        PlannedInput::Single(input),
    );
    // The description can add a reason to ask, and never takes one away.
    if let Some((_, description)) = &frame.found {
        plan.request
            .pressed
            .push(Control { labels: vec![description.clone()], ..Control::default() });
    }
    Ok(plan)
}

/// `x` and `y` are in the pixels of the picture, or with none of the caller's last.
pub(crate) async fn plan_point(
    call: &mut Call<'_>,
    action: &Action,
    x: u32,
    y: u32,
    picture: Option<&str>,
) -> Result<Plan> {
    let frame = pictures::stored_frame(call, picture.unwrap_or(LAST_PICTURE))?;
    let Some(frame) = frame.filter(|frame| frame.found.is_none()) else {
        let which = if picture.is_some() { " with that id" } else { "" };
        return Err(Error::new(
            code::NOT_FOUND,
            format!("this device has no recent screenshot{which}"),
        )
        .hint("Take one with ui.screenshot."));
    };
    let (width, height) = frame.size;
    if x >= width || y >= height {
        return Err(Error::invalid(format!(
            "({x}, {y}) is outside the picture, which is {width} by {height}"
        )));
    }
    let scaled = |at: u32, size: u32, whole: i32| {
        ((f64::from(at) + 0.5) * f64::from(whole) / f64::from(size)) as i32
    };
    let point =
        Point { x: scaled(x, width, frame.print.width), y: scaled(y, height, frame.print.height) };
    plan_press_at(call, &frame, point, action).await
}

/// The only place where a picture leaves this machine.
async fn ask_model(call: &mut Call<'_>, description: &str) -> Result<PictureFrame> {
    let services = &call.task.services;
    let vision = &services.config.vision;
    let locator = match &services.locator {
        Some(locator) if vision.base_url.is_some() || vision.name.is_some() => locator,
        _ => {
            let fix = "The operator can set base_url and name under [vision] in config.toml. \
                       Screenshots then go to that server.";
            return Err(
                Error::new(code::MODEL_UNAVAILABLE, "no vision model is configured").hint(fix)
            );
        }
    };
    if !(1..=MAX_DESCRIPTION).contains(&description.trim().chars().count()) {
        return Err(Error::invalid(format!("a description is 1 to {MAX_DESCRIPTION} characters")));
    }
    let screen = pictures::screen_to_picture(call).await?;
    let (picture, mut frame) =
        pictures::encoded(call, screen, MODEL_SIDE.min(MAX_SIDE), Refs::new()).await?;
    let detail = json!({
        "app": frame.app,
        "server": vision.base_url.as_deref().map(Endpoint::shown),
        "sha256": thenar_core::sha256(&picture.bytes),
    });
    call.store().audit.append(&call.authority.actor(), "vision", detail)?;
    let masked_description = call.task.redactor.mask.apply(description);
    let Some([left, top, right, bottom]) =
        locator.locate(&services.config, &picture, &masked_description).await?
    else {
        let message = format!("the vision model does not see {}", quote(&shorten(description, 80)));
        return Err(Error::new(code::TARGET_NOT_FOUND, message));
    };
    let width = f64::from(frame.print.width);
    let height = f64::from(frame.print.height);
    let bounds =
        [left * width, top * height, right * width, bottom * height].map(|at| at.round() as i32);
    frame.found = Some((bounds, description.into()));
    Ok(frame)
}

async fn plan_found(call: &mut Call<'_>, frame: &PictureFrame, action: &Action) -> Result<Plan> {
    let [left, top, right, bottom] =
        frame.found.as_ref().map(|(bounds, _)| *bounds).unwrap_or_default();
    plan_press_at(call, frame, Rect::new(left, top, right, bottom).centre(), action).await
}

pub(crate) async fn locate(call: &mut Call<'_>, description: &str) -> Result<ElementInfo> {
    call.authority.require(Capability::Observe)?;
    let frame = ask_model(call, description).await?;
    let name = thenar_core::new_id("s");
    pictures::store_frame(call, &name, &frame)?;
    let number = call.store().screens.refs(call.device_name(), &[&format!("{LOCATED}{name}")])?[0];
    Ok(ElementInfo {
        target: format!("@e{number}"),
        role: "opaque".into(),
        // The description is the caller's word, not the screen's.
        labels: Vec::new(),
        text: String::new(),
        id: String::new(),
        states: vec!["vision".into()],
        partial: false,
        bounds: frame.found.map(|(bounds, _)| bounds).unwrap_or_default(),
    })
}

/// The plan for a tap on a ref from [`locate`]. `None` for any other target.
pub(crate) async fn plan_located(
    call: &mut Call<'_>,
    action: &Action,
    target: &str,
) -> Result<Option<Plan>> {
    let target = view::parse_target(call, target)?;
    let Some(name) = target.identity().and_then(|identity| identity.strip_prefix(LOCATED)) else {
        return Ok(None);
    };
    let frame =
        pictures::stored_frame(call, name)?.ok_or_else(|| stale("what the vision model found"))?;
    plan_found(call, &frame, action).await.map(Some)
}

/// Asks the model for a label that the tree and OCR both missed, but only where the tree is blind.
pub(crate) async fn plan_by_sight(
    call: &mut Call<'_>,
    action: &Action,
    screen: &Arc<Screen>,
    miss: Error,
) -> Result<Plan> {
    let config = &call.task.services.config;
    let target = view::parse_target(call, action.describe().1)?;
    let may_ask = miss.is(code::TARGET_NOT_FOUND)
        && config.locate.fallback
        && config.vision.base_url.is_some()
        && screen.is_blind();
    let label = match target.only_label() {
        Some(label) if may_ask => label,
        _ => return Err(miss),
    };
    // After an approval the tap is planned again, and must be the same tap.
    let frame = match call.screens.located.take() {
        Some((step, frame)) if step == call.budget.steps => frame,
        _ => ask_model(call, label)
            .await
            .map_err(|error| if error.is(code::TARGET_NOT_FOUND) { miss } else { error })?,
    };
    call.screens.located = Some((call.budget.steps, frame.clone()));
    plan_found(call, &frame, action).await
}
