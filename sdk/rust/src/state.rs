//! The phone's own state. Each gives a report, whose fields `wit/` lists.

use crate::apps::report;
use crate::{Result, Value, host};

#[track_caller]
pub fn device_info() -> Result<Value> {
    report(host::info::device_info())
}

/// Turns the display on, and dismisses a lock screen that has no credential.
#[track_caller]
pub fn wake() -> Result<Value> {
    report(host::state::wake())
}

/// The newest come first.
#[track_caller]
pub fn list_notifications(app: Option<&str>, limit: u32) -> Result<Value> {
    report(host::notifications::list_notifications(app, limit))
}

#[track_caller]
pub fn open_notification(id: &str) -> Result<Value> {
    report(host::notifications::open_notification(id))
}

#[track_caller]
pub fn read_clipboard() -> Result<Value> {
    report(host::clipboard::read_clipboard())
}

#[track_caller]
pub fn set_clipboard(text: &str) -> Result<Value> {
    report(host::state::set_clipboard(text))
}

/// With `restore`, it is put back when the outermost task ends. Only `language` takes an `app`.
#[track_caller]
pub fn set_state(name: &str, value: &str, app: Option<&str>, restore: bool) -> Result<Value> {
    report(host::state::set_state(name, value, app, restore))
}

/// `file` names one in the operator's folders.
#[track_caller]
pub fn add_media(file: &str, restore: bool) -> Result<Value> {
    report(host::media::add_media(file, restore))
}
