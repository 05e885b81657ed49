//! Evidence for a bug report.

use serde::Deserialize;
use thenar_sdk::{self as phone, Result, Value};

phone::skills! {
    "device.logs" => logs,
    "device.performance" => |_: Value| phone::measure(),
    "device.bundle" => |input: Bundle| phone::capture_bundle(input.app.as_deref()),
    "device.record" => record,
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
