//! What a step may say.

use serde_json::{Map, Value};
use thenar_core::Capability::{self, *};
use thenar_core::{Error, Result};

pub(super) struct Verb {
    pub name: &'static str,
    /// The built-in skill that it stands for. Empty for one that only holds other steps.
    pub skill: &'static str,
    pub capabilities: &'static [Capability],
    required_keys: &'static [&'static str],
    optional_keys: &'static [&'static str],
}

const fn verb(
    name: &'static str,
    skill: &'static str,
    capabilities: &'static [Capability],
    required_keys: &'static [&'static str],
    optional_keys: &'static [&'static str],
) -> Verb {
    Verb { name, skill, capabilities, required_keys, optional_keys }
}

static VERBS: [Verb; 30] = [
    verb("open", "app.open", &[Launch], &[], &["resume"]),
    verb("open_settings", "settings.open", &[Launch], &[], &[]),
    verb("tap", "ui.tap", &[Tap], &[], &["seconds", "count"]),
    verb("long_press", "ui.tap", &[Tap], &[], &["seconds"]),
    verb("type", "ui.type", &[Text], &[], &["into", "append", "submit", "seconds"]),
    verb("secret", "ui.type", &[Text], &[], &["into", "submit", "seconds"]),
    verb("key", "ui.key", &[Keys], &[], &[]),
    verb("swipe", "ui.swipe", &[Swipe], &[], &["within"]),
    verb("scroll", "ui.scroll", &[Swipe], &[], &["within"]),
    verb("scroll_to", "ui.scroll", &[Swipe, Observe], &[], &["within"]),
    verb("set", "ui.set", &[Gesture], &["percent"], &["seconds"]),
    verb("drag", "ui.drag", &[Gesture], &["to"], &["seconds"]),
    verb("pinch", "ui.pinch", &[Gesture], &[], &["within"]),
    verb("stroke", "ui.swipe", &[Gesture], &[], &["duration_ms"]),
    verb("wait", "ui.wait", &[Observe], &[], &["seconds"]),
    verb("expect", "ui.wait", &[Observe], &[], &["seconds"]),
    verb("read", "ui.find", &[Observe], &["as"], &["line", "all", "seconds"]),
    verb("info", "device.info", &[Info], &["as"], &[]),
    verb("wake", "device.wake", &[State], &[], &[]),
    verb("notifications", "device.notifications", &[Notifications], &["as"], &["app"]),
    verb("open_notification", "device.notifications", &[Notifications, Tap], &[], &[]),
    verb("clipboard", "device.clipboard", &[Clipboard], &["as"], &[]),
    verb("set_clipboard", "device.clipboard", &[State], &[], &[]),
    verb("set_state", "device.set", &[State], &["to"], &["app", "restore"]),
    verb("add_media", "device.add_media", &[Media], &[], &["restore"]),
    verb("call", "", &[Call], &[], &["input", "as"]),
    verb("repeat", "", &[], &["steps"], &["until"]),
    verb("for_each", "", &[], &["as", "steps"], &[]),
    verb("retry", "", &[], &["steps"], &[]),
    verb("include", "", &[], &["steps"], &[]),
];

/// Any step may have `when`. With no other verb, it holds steps of its own.
static WHEN: Verb = verb("when", "", &[], &["steps"], &["seconds"]);

fn example(verb: &str) -> &'static str {
    match verb {
        "set" => r#"{ set = "Volume", percent = 50 }"#,
        "drag" => r#"{ drag = "Milk", to = "Bread" }"#,
        "set_state" => r#"{ set_state = "dark_mode", to = "on" }"#,
        "read" => r#"{ read = "id=total", as = "total" }"#,
        "info" => r#"{ info = true, as = "phone" }"#,
        "clipboard" => r#"{ clipboard = true, as = "copied" }"#,
        "notifications" => r#"{ notifications = 1, as = "newest" }"#,
        "when" => r#"{ when = "Cookies", steps = [{ tap = "Reject" }] }"#,
        "for_each" => r#"{ for_each = "{rows}", as = "row", steps = [{ tap = "{row}" }] }"#,
        "retry" => r#"{ retry = 2, steps = [{ tap = "Refresh" }, { expect = "Done" }] }"#,
        _ => r#"{ repeat = 3, steps = [{ scroll = "down" }] }"#,
    }
}

impl Verb {
    /// The verb of a step with these keys, which must be all that it needs and takes.
    pub fn of(fields: &Map<String, Value>) -> Result<&'static Self> {
        let verbs: Vec<&'static Self> =
            VERBS.iter().filter(|verb| fields.contains_key(verb.name)).collect();
        let verb = match verbs.as_slice() {
            [only] => *only,
            [] if fields.contains_key(WHEN.name) => &WHEN,
            [] => {
                let names = VERBS.each_ref().map(|verb| verb.name);
                let first_key = fields.keys().next().map_or("", String::as_str);
                return Err(Error::invalid("this step does nothing").suggest(first_key, names));
            }
            [one, other, ..] => {
                return Err(Error::invalid(format!(
                    "this step has both {} and {}",
                    one.name, other.name
                ))
                .hint("Make them two steps."));
            }
        };
        let name = verb.name;
        if let Some(key) = verb.required_keys.iter().find(|key| !fields.contains_key(**key)) {
            return Err(Error::invalid(format!("{name} needs {key}"))
                .hint(format!("For example: {}", example(name))));
        }
        if fields.contains_key("else") && !fields.contains_key(WHEN.name) {
            return Err(Error::invalid("else needs when"));
        }
        let known =
            [&["optional", "when", "else"], verb.required_keys, verb.optional_keys].concat();
        match fields.keys().find(|key| key.as_str() != name && !known.contains(&key.as_str())) {
            Some(key) => {
                Err(Error::invalid(format!("{name} does not take {key}")).suggest(key, known))
            }
            None => Ok(verb),
        }
    }
}
