//! The keys of those commands that have several.

use thenar_core::{Direction, Key, LaunchArgument, Press};

use super::command::{Command, Condition, Launch, ScreenshotCheck, ScrollSearch, Swipe, Tap};
use super::fields::Fields;
use super::selector::Selector;
use super::yaml::{Kind, Node, Parsed};

const DIRECTIONS: &str = "UP, DOWN, LEFT or RIGHT";
/// Taps that are further apart than this many milliseconds make no double tap.
const DOUBLE_TAP_GAP: i32 = 300;
const MAX_TAPS: i32 = 1_000;

const KEYS: [(&str, Key); 14] = [
    ("enter", Key::Enter),
    ("backspace", Key::Delete),
    ("back", Key::Back),
    ("home", Key::Home),
    ("escape", Key::Escape),
    ("tab", Key::Tab),
    ("volume up", Key::VolumeUp),
    ("volume down", Key::VolumeDown),
    ("remote dpad up", Key::Up),
    ("remote dpad down", Key::Down),
    ("remote dpad left", Key::Left),
    ("remote dpad right", Key::Right),
    ("remote dpad center", Key::Center),
    ("remote menu", Key::Menu),
];

pub fn key(fields: &mut Fields<'_>) -> Parsed<Key> {
    let given = fields.required("key")?;
    let name = given.to_lowercase().replace(['_', '-'], " ");
    let found = KEYS.iter().find(|(known, _)| *known == name);
    found.map(|(_, key)| *key).ok_or_else(|| {
        let known = KEYS.map(|(name, _)| name).join(", ");
        fields.problem(&format!("{given} is not supported. These keys are: {known}"))
    })
}

pub fn selector_under(fields: &mut Fields<'_>, key: &'static str) -> Parsed<Option<Selector>> {
    fields.take(key).map(|node| Selector::read(key, node)).transpose()
}

/// Maestro takes `optional` on a command's main selector as on the command.
pub fn has_optional_selector(node: &Node) -> bool {
    let inner = node.map("").unwrap_or_default().iter();
    let mut selectors =
        inner.filter(|(key, _)| ["visible", "notVisible", "element", "from"].contains(&&**key));
    selectors.any(|(_, selector)| {
        Fields::new("", selector, None)
            .is_ok_and(|mut fields| fields.is_set("optional").unwrap_or(false))
    })
}

pub fn condition(fields: &mut Fields<'_>, key: &'static str) -> Parsed<Condition> {
    let Some(node) = fields.take(key) else { return Ok(Condition::default()) };
    let mut fields = Fields::new(key, node, None)?;
    let is_for_other_platform =
        match fields.text("platform")?.map(|name| name.to_lowercase()).as_deref() {
            None | Some("android") => false,
            Some("ios" | "web") => true,
            Some(_) => return Err(fields.problem("takes the platform Android, iOS or Web")),
        };
    let condition = Condition {
        is_for_other_platform,
        truth: fields.text("true")?,
        visible: selector_under(&mut fields, "visible")?,
        not_visible: selector_under(&mut fields, "notVisible")?,
    };
    fields.take("label");
    fields.take("optional");
    fields.finish()?;
    Ok(condition)
}

pub fn extended_wait(fields: &mut Fields<'_>) -> Parsed<Command> {
    let visible = selector_under(fields, "visible")?;
    let not_visible = selector_under(fields, "notVisible")?;
    if visible.is_none() && not_visible.is_none() {
        return Err(fields.problem("needs visible or notVisible"));
    }
    let condition = Condition { visible, not_visible, ..Condition::default() };
    Ok(Command::Assert { condition, timeout: fields.number_template("timeout")? })
}

pub fn tap(fields: &mut Fields<'_>, mut press: Press) -> Parsed<Command> {
    let selector = Selector::take(fields)?;
    let point = fields.text("point")?;
    let repeat = fields.number("repeat")?.unwrap_or(1).clamp(1, MAX_TAPS).unsigned_abs();
    let delay = fields.number("delay")?.unwrap_or(100);
    // The host waits for the screen in its own way, and never taps a second time unasked.
    for key in ["retryTapIfNoChange", "waitUntilVisible", "waitToSettleTimeoutMs"] {
        fields.take(key);
    }
    let mut times = 1;
    match press {
        Press::Tap if repeat == 2 && delay <= DOUBLE_TAP_GAP => press = Press::DoubleTap,
        Press::Tap => times = repeat,
        Press::DoubleTap | Press::Long => {}
    }
    if selector.is_empty() && point.is_none() {
        return Err(fields.problem("names no view. Give it text, an id or a point"));
    }
    Ok(Command::Tap(Tap { selector, point, press, times }))
}

pub fn swipe(fields: &mut Fields<'_>) -> Parsed<Command> {
    let milliseconds = fields.number("duration")?.unwrap_or(400);
    fields.take("waitToSettleTimeoutMs");
    let direction = fields.parsed("direction", DIRECTIONS)?;
    let ends = fields.text("start")?.zip(fields.text("end")?);
    let swipe = match (direction, fields.take("from"), ends) {
        (Some(direction), None, None) => Swipe::Towards(direction),
        (Some(direction), Some(from), None) => {
            let point = Fields::new("from", from, Some("text"))?.text("point")?;
            Swipe::From { selector: Selector::read("from", from)?, point, direction }
        }
        (None, None, Some((start, end))) => Swipe::Between(start, end),
        _ => return Err(fields.problem("needs either a direction, or a start and an end")),
    };
    Ok(Command::Swipe { swipe, milliseconds })
}

pub fn scroll_search(fields: &mut Fields<'_>) -> Parsed<Command> {
    // The host scrolls at a speed that skips no row. Android gives only the visible part of a view.
    for key in ["speed", "visibilityPercentage", "waitToSettleTimeoutMs"] {
        fields.take(key);
    }
    Ok(Command::ScrollUntilVisible(ScrollSearch {
        selector: selector_under(fields, "element")?
            .ok_or_else(|| fields.problem("needs element"))?,
        direction: fields.parsed("direction", DIRECTIONS)?.unwrap_or(Direction::Down),
        timeout: fields.number_template("timeout")?,
        centres: fields.is_set("centerElement")?,
    }))
}

fn argument(name: &str, value: &Node) -> Parsed<LaunchArgument> {
    let Kind::Literal(written) = &value.kind else {
        return value.text(name).map(LaunchArgument::Text);
    };
    let flag = written.to_lowercase().parse().map(LaunchArgument::Flag).ok();
    let whole = written.parse().map(LaunchArgument::Whole).ok();
    let decimal = written.parse().map(LaunchArgument::Decimal).ok();
    Ok(flag.or(whole).or(decimal).unwrap_or_else(|| LaunchArgument::Text(written.clone())))
}

pub fn launch(fields: &mut Fields<'_>, own_app: &str) -> Parsed<Command> {
    fields.flag("clearKeychain")?;
    let mut arguments = Vec::new();
    if let Some(given) = fields.take("arguments") {
        for (name, value) in given.map("arguments")? {
            arguments.push((name.clone(), argument(name, value)?));
        }
    }
    Ok(Command::Launch(Launch {
        app: fields.text("appId")?.unwrap_or_else(|| own_app.into()),
        clear_state: fields.is_set("clearState")?,
        stop_first: fields.flag("stopApp")?.unwrap_or(true),
        permissions: fields.pairs("permissions")?,
        arguments,
    }))
}

pub fn screenshot_check(fields: &mut Fields<'_>) -> Parsed<Command> {
    let masks = fields.take("masks").map(|all| all.list("masks")).transpose()?.unwrap_or_default();
    Ok(Command::AssertScreenshot(ScreenshotCheck {
        path: fields.required("path")?,
        threshold: fields.number_template("thresholdPercentage")?,
        crop: selector_under(fields, "cropOn")?,
        masks: masks.iter().map(|mask| Selector::read("masks", mask)).collect::<Parsed<_>>()?,
    }))
}

pub fn travel(fields: &mut Fields<'_>) -> Parsed<Command> {
    let written =
        fields.take("points").map(|all| all.texts("points")).transpose()?.unwrap_or_default();
    let point = |text: &String| {
        let (latitude, longitude) = text.split_once(',')?;
        Some([latitude.trim().parse().ok()?, longitude.trim().parse().ok()?])
    };
    let metres_a_second = fields.parsed("speed", "a number")?.unwrap_or(4.0);
    match written.iter().map(point).collect::<Option<Vec<_>>>() {
        Some(points) if !points.is_empty() && metres_a_second > 0.0 => {
            Ok(Command::Travel { points, metres_a_second })
        }
        _ => Err(fields.problem("needs points such as \"52.52,13.40\", and a speed above 0")),
    }
}

/// `enabled` or `disabled`, as `device.set` says it.
pub fn switch_value(fields: &mut Fields<'_>) -> Parsed<String> {
    match fields.required("value")?.as_str() {
        "enabled" => Ok("on".into()),
        "disabled" => Ok("off".into()),
        _ => Err(fields.problem("takes enabled or disabled")),
    }
}

/// What `device.set` calls one of Maestro's orientations. It cannot turn the display upside down.
pub fn orientation(name: &str) -> Option<&'static str> {
    match name.to_lowercase().replace('_', "").as_str() {
        "portrait" => Some("portrait"),
        "landscapeleft" | "landscaperight" => Some("landscape"),
        _ => None,
    }
}
