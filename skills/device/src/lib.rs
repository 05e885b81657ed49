//! The phone's own state, and evidence for a bug report.

use serde::Deserialize;
use thenar_sdk::{self as phone, Failure, Result, Value, json};

phone::skills! {
    "device.logs" => logs,
    "device.performance" => |_: Value| phone::measure(),
    "device.bundle" => |input: Bundle| phone::capture_bundle(input.app.as_deref()),
    "device.record" => record,
    "device.info" => |_: Value| phone::device_info(),
    "device.wake" => |_: Value| phone::wake(),
    "device.notifications" => notifications,
    "device.clipboard" => clipboard,
    "device.set" => set,
    "device.add_media" => |input: Media| phone::add_media(&input.file, input.restore),
}

#[derive(Deserialize)]
struct Logs {
    app: Option<String>,
    level: String,
    lines: u32,
}

fn logs(input: Logs) -> Result<Value> {
    phone::capture_logs(input.app.as_deref(), &input.level, input.lines)
}

#[derive(Deserialize)]
struct Bundle {
    app: Option<String>,
}

#[derive(Deserialize)]
struct Record {
    action: String,
    video: bool,
    audio: bool,
    #[serde(default)]
    seconds: u32,
    id: Option<String>,
}

fn record(input: Record) -> Result<Value> {
    match input.action.as_str() {
        "start" => phone::start_recording(input.video, input.audio, input.seconds),
        "stop" => phone::stop_recording(input.id.as_deref()),
        _ => phone::list_recordings(),
    }
}

#[derive(Deserialize)]
struct Notifications {
    app: Option<String>,
    limit: u32,
    open: Option<String>,
}

fn notifications(input: Notifications) -> Result<Value> {
    match input.open {
        Some(id) => phone::open_notification(&id),
        None => phone::list_notifications(input.app.as_deref(), input.limit),
    }
}

fn clipboard(input: Value) -> Result<Value> {
    input["text"].as_str().map_or_else(phone::read_clipboard, phone::set_clipboard)
}

/// Airplane mode comes last, since it can cut the way to the phone.
const STATES: [&str; 6] =
    ["dark_mode", "font_scale", "orientation", "language", "location", "airplane_mode"];

fn set(input: Value) -> Result<Value> {
    let mut done = std::collections::BTreeMap::new();
    for name in STATES.into_iter().filter(|name| !input[name].is_null()) {
        let value = input[name].as_str().map_or_else(|| input[name].to_string(), Into::into);
        let app = if name == "language" { input["app"].as_str() } else { None };
        phone::set_state(name, &value, app, input["restore"] == true)?;
        done.insert(name, input[name].clone());
    }
    if done.is_empty() {
        return Err(Failure::new("INVALID_ARGUMENT", "device.set needs something to set")
            .with_hint(format!("Give one or more of: {}.", STATES.join(", "))));
    }
    Ok(json!(done))
}

#[derive(Deserialize)]
struct Media {
    file: String,
    #[serde(default)]
    restore: bool,
}
