//! Write thenar skills in Rust. Each function is one call to the host; `wit/` documents them in
//! full.
//!
//! ```no_run
//! use thenar_sdk::{self as phone, Result, Value, json};
//!
//! phone::skills! { "local.battery" => battery }
//!
//! fn battery(_input: Value) -> Result<Value> {
//!     phone::open_app("settings", true)?;
//!     let page = phone::tap("Battery")?;
//!     phone::finish_verify(&["title=Battery"])?;
//!     Ok(json!({ "view": page.screen.view }))
//! }
//! ```

mod apps;
mod export;
mod gestures;
mod state;
mod values;

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "skill", pub_export_macro: true });
}

use std::time::Duration;

pub use apps::*;
use bindings::thenar::skill as host;
#[doc(hidden)]
pub use export::run;
pub use gestures::*;
pub use host::screenshot::Picture;
pub use host::swipe::Collection;
pub use host::types::{Bounds, Change, Element, Failure, Screen};
pub use serde_json::{Value, json};
pub use state::*;
pub use values::{label, plain, quote, terms};

pub type Result<T> = std::result::Result<T, Failure>;

/// A target for the field that has the focus.
pub const FOCUSED_FIELD: &str = "role=field focused=true";

/// Notes on a failure which line of the skill made the call.
#[track_caller]
fn traced<T>(result: Result<T>) -> Result<T> {
    let place = std::panic::Location::caller();
    result.map_err(|failure| failure.at(place))
}

/// The screen now.
#[track_caller]
pub fn look() -> Result<Screen> {
    traced(host::observe::look())
}

/// The screen now, with a view of only what changed `since` a hash, with bounds, or after `skip`
/// lines.
#[track_caller]
pub fn look_with(since: Option<&str>, bounds: bool, skip: u32) -> Result<Screen> {
    traced(host::observe::look_with(since, bounds, skip))
}

/// The exact matches, else the partial ones, else none.
#[track_caller]
pub fn find(target: &str) -> Result<Vec<Element>> {
    traced(host::observe::find(target))
}

/// Whether an element matches exactly.
#[track_caller]
pub fn exists(target: &str) -> Result<bool> {
    Ok(find(target)?.iter().any(|element| !element.is_partial()))
}

#[track_caller]
pub fn wait_until(condition: &str, timeout: Duration) -> Result<Screen> {
    traced(host::observe::wait_until(condition, timeout.as_millis().try_into().unwrap_or(u32::MAX)))
}

#[track_caller]
pub fn tap(target: &str) -> Result<Change> {
    traced(host::tap::tap_element(target))
}

#[track_caller]
pub fn long_press(target: &str) -> Result<Change> {
    traced(host::tap::long_press(target))
}

/// Moves a finger in `direction`, across `percent` of the screen or of the element `within`.
#[track_caller]
pub fn swipe(direction: &str, within: Option<&str>, percent: u32) -> Result<Change> {
    traced(host::swipe::swipe(direction, within, percent))
}

/// Shows more of what lies in `direction`.
#[track_caller]
pub fn scroll(direction: &str, within: Option<&str>) -> Result<Change> {
    traced(host::swipe::scroll(direction, within))
}

/// Where and how far to look for a target.
#[derive(Clone, Copy, Debug)]
pub struct Search<'a> {
    pub direction: Option<&'a str>,
    pub within: Option<&'a str>,
    pub max_scrolls: u32,
}

impl Default for Search<'_> {
    fn default() -> Self {
        Self { direction: None, within: None, max_scrolls: 20 }
    }
}

/// Scrolls until `target` can be pressed.
#[track_caller]
pub fn scroll_to(target: &str, search: Search<'_>) -> Result<Change> {
    traced(host::swipe::scroll_to(target, search.direction, search.within, search.max_scrolls))
}

/// Scrolls to the end of a list, gathering what matches `target`.
#[track_caller]
pub fn collect(target: &str, search: Search<'_>) -> Result<Collection> {
    traced(host::swipe::collect(target, search.direction, search.within, search.max_scrolls))
}

/// Replaces what a field holds.
#[track_caller]
pub fn type_text(target: &str, text: &str) -> Result<Change> {
    traced(host::text::type_text(target, text))
}

/// Adds to the end of what a field holds.
#[track_caller]
pub fn append_text(target: &str, text: &str) -> Result<Change> {
    traced(host::text::append_text(target, text))
}

/// Has the host type a secret that the manifest names.
#[track_caller]
pub fn type_secret(target: &str, name: &str) -> Result<Change> {
    traced(host::text::type_secret(target, name))
}

#[track_caller]
pub fn press_key(key: &str) -> Result<Change> {
    traced(host::keys::press_key(key))
}

/// With `from_start` the app opens on its first page, not where it was left.
#[track_caller]
pub fn open_app(app: &str, from_start: bool) -> Result<Change> {
    traced(host::launch::open_app(app, from_start))
}

#[track_caller]
pub fn open_settings(panel: &str) -> Result<Change> {
    traced(host::launch::open_settings(panel))
}

/// Has the host check `conditions` on a fresh screen. Gives whether the task is verified.
#[track_caller]
pub fn finish_verify(conditions: &[&str]) -> Result<bool> {
    traced(host::verify::finish_verify(
        &conditions.iter().map(ToString::to_string).collect::<Vec<_>>(),
    ))
}

#[track_caller]
pub fn screenshot(max_side: Option<u32>, marks: bool) -> Result<Picture> {
    traced(host::screenshot::capture(max_side, marks))
}

/// The screen now, with the text that OCR finds.
#[track_caller]
pub fn read_text(bounds: bool) -> Result<Screen> {
    traced(host::vision::read_text(bounds))
}

/// Where the operator's vision model sees what is described.
#[track_caller]
pub fn locate(description: &str) -> Result<Element> {
    traced(host::vision::locate(description))
}

/// In the pixels of that picture, or else of the caller's last one.
#[track_caller]
pub fn tap_point(x: u32, y: u32, picture: Option<&str>) -> Result<Change> {
    traced(host::point::tap_point(x, y, picture))
}

/// Runs a skill that the manifest names in `calls`, and gives its output.
#[track_caller]
pub fn call(skill: &str, input: Value) -> Result<Value> {
    let output = traced(host::call::call_skill(skill, &input.to_string()))?;
    serde_json::from_str(&output).map_err(|cause| Failure::new("SKILL_FAILED", cause.to_string()))
}

/// How many of the task's actions may have paid.
#[track_caller]
pub fn payments() -> Result<u32> {
    traced(host::history::payments())
}

/// Adds a line to the task's log.
pub fn log(message: &str) {
    host::log::write("info", message);
}
