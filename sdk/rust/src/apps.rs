//! Apps and diagnostics. Each gives a report, whose fields `wit/` lists.

use crate::{Failure, Result, Value, host, traced};

#[track_caller]
pub(crate) fn report(json: Result<String>) -> Result<Value> {
    serde_json::from_str(&traced(json)?)
        .map_err(|cause| Failure::new("SKILL_FAILED", cause.to_string()))
}

/// `filter` is part of an id. `kind` is `all`, `user` or `system`.
#[track_caller]
pub fn list_apps(filter: &str, kind: &str, limit: u32) -> Result<Value> {
    report(host::inspect::list_apps(filter, kind, limit))
}

#[track_caller]
pub fn inspect_app(app: &str) -> Result<Value> {
    report(host::inspect::inspect_app(app))
}

/// `apk` names a file in the operator's folders.
#[track_caller]
pub fn install_app(apk: &str) -> Result<Value> {
    report(host::install::install_app(apk))
}

#[track_caller]
pub fn stop_app(app: &str) -> Result<Value> {
    report(host::lifecycle::stop_app(app))
}

#[track_caller]
pub fn clear_data(app: &str) -> Result<Value> {
    report(host::lifecycle::clear_data(app))
}

#[track_caller]
pub fn uninstall_app(app: &str) -> Result<Value> {
    report(host::lifecycle::uninstall_app(app))
}

/// Stops the app and opens its first page.
#[track_caller]
pub fn cold_launch(app: &str) -> Result<Value> {
    report(host::setup::cold_launch(app))
}

#[track_caller]
pub fn open_link(app: &str, url: &str) -> Result<Value> {
    report(host::setup::open_link(app, url))
}

#[track_caller]
pub fn set_permission(app: &str, permission: &str, granted: bool) -> Result<Value> {
    report(host::setup::set_permission(app, permission, granted))
}

/// To `portrait` or `landscape`, until the outermost task ends.
#[track_caller]
pub fn rotate(orientation: &str) -> Result<Value> {
    report(host::setup::rotate(orientation))
}

#[track_caller]
pub fn capture_logs(app: Option<&str>, level: &str, lines: u32) -> Result<Value> {
    report(host::logs::capture_logs(app, level, lines))
}

#[track_caller]
pub fn measure() -> Result<Value> {
    report(host::metrics::measure())
}

#[track_caller]
pub fn capture_bundle(app: Option<&str>) -> Result<Value> {
    report(host::bundle::capture_bundle(app))
}

/// It goes on after the task, for `seconds` at most. 0 is the longest allowed.
#[track_caller]
pub fn start_recording(video: bool, audio: bool, seconds: u32) -> Result<Value> {
    report(host::recording::start_recording(video, audio, seconds))
}

/// With no id, the caller's latest.
#[track_caller]
pub fn stop_recording(id: Option<&str>) -> Result<Value> {
    report(host::recording::stop_recording(id))
}

#[track_caller]
pub fn list_recordings() -> Result<Value> {
    report(host::recording::list_recordings())
}
