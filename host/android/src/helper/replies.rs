//! What the helper answers.

use serde::Deserialize;
use serde_json::Value;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Outcome, Result, code};
use thenar_device::TARGET_MOVED;
use thenar_screen::{ReportedWindow, Toast};

use super::{CRASHED, fault};
use crate::apps::is_leak_canary;
use crate::stock;

/// The text of `dumpsys window`, and of its section on windows.
#[derive(Deserialize)]
pub(crate) struct WindowManagerDump {
    pub whole: String,
    pub windows: String,
}

#[derive(Deserialize)]
pub(crate) struct ReportedScreen {
    pub windows: Vec<ReportedWindow>,
    pub toasts: Vec<Toast>,
    pub window_manager: Option<WindowManagerDump>,
}

#[derive(Deserialize)]
pub(crate) struct ScreenReply {
    pub screen: ReportedScreen,
    /// Only a request that waited says so.
    #[serde(default)]
    pub at_rest: bool,
}

#[derive(Deserialize)]
pub(super) struct ClipboardReply {
    pub text: String,
}

#[derive(Deserialize)]
struct App {
    package: String,
    activity: String,
    label: String,
}

#[derive(Deserialize)]
pub(super) struct AppsReply {
    apps: Vec<App>,
}

impl AppsReply {
    /// Android gives an activity that has no label its class's name.
    pub fn labels(self) -> Vec<(String, String)> {
        let is_named = |app: &App| app.label != app.activity && !is_leak_canary(&app.activity);
        self.apps.into_iter().filter(is_named).map(|app| (app.label, app.package)).collect()
    }
}

fn screen_changed(why: &str) -> Error {
    Error::new(code::SCREEN_CHANGED, format!("the input was held back, because {why}"))
        .hint("Look again.")
        .outcome(Outcome::Rejected)
}

/// An error after which the target may be looked for again.
pub(crate) fn target_moved(why: &str) -> Error {
    screen_changed(why).detail(TARGET_MOVED, true)
}

/// Fails if the reply is a refusal.
pub(super) fn check(reply: &Value) -> Result<()> {
    let Some(refusal) = reply.get("error") else { return Ok(()) };
    let message = shorten(&one_line(refusal["message"].as_str().unwrap_or_default()), 200);
    // What does not deny that input was sent leaves it in doubt.
    let has_sent_nothing = refusal["may_have_sent"] == false;
    let known = if has_sent_nothing { Outcome::Rejected } else { Outcome::Failed };
    let unsure = if has_sent_nothing { Outcome::Rejected } else { Outcome::Unknown };
    Err(match refusal["code"].as_str().unwrap_or_default() {
        "conflict" => stock::conflict(),
        "window_changed" => screen_changed("another window has come to the front").outcome(known),
        "element_changed" => target_moved("its target changed after it was judged").outcome(known),
        "unknown_screen" => target_moved("the helper has been started again"),
        "injection_denied" => stock::injection_refused().outcome(known),
        "not_injected" => stock::input_not_taken(),
        "needs_clipboard" => Error::new(
            code::UNSUPPORTED_TEXT,
            "this field takes more than ASCII only from the clipboard, which other apps can read",
        )
        .hint("Type it on the phone itself.")
        .outcome(known),
        "unreadable" => stock::unreadable(&message).outcome(known),
        "unavailable" => Error::new(code::ANDROID_REFUSED, message).outcome(known),
        _ => fault(format_args!("failed: {message}")).detail(CRASHED, true).outcome(unsure),
    })
}
