//! Evidence for a bug report. A skill gets an artifact's id and a summary, never its content.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Capability, Crash, Effect, Error, Result, code, sha256};
use thenar_device::{LogExcerpt, LogQuery, LogScope};
use thenar_policy::Guard;
use thenar_screen::{Screen, redact};
use zip::write::SimpleFileOptions;

use crate::checks::crashes::MAX_CRASHES;
use crate::control::is_fatal;
use crate::device_ops::app_facts::app_state;
use crate::device_ops::prepared::{Job, PreparedOp, to_json};
use crate::reading::snapshots::Freshness;
use crate::reading::{app_names, pictures, sight};
use crate::state::call::Call;

const LEVELS: [&str; 6] = ["verbose", "debug", "info", "warn", "error", "fatal"];
const MAX_LINES: u32 = 10_000;
const MAX_LOG_BYTES: usize = 1 << 20;
const MAX_BUNDLE_BYTES: usize = 24 << 20;
/// What the manifest and the ZIP's own records may take.
const BUNDLE_SPARE: usize = 256 << 10;

/// A phone's metrics at one moment.
#[derive(Debug, Serialize, Deserialize)]
pub struct Metrics {
    pub device: String,
    pub taken_at: String,
    pub metrics: BTreeMap<String, f64>,
}

/// A summary, with the artifact that it is of.
#[derive(Serialize)]
struct Kept<T> {
    #[serde(flatten)]
    summary: T,
    artifact: String,
    bytes: u64,
}

#[derive(Serialize)]
struct LogSummary {
    lines: usize,
    truncated: bool,
    crashes: Vec<Crash>,
}

#[derive(Serialize)]
struct BundleSummary {
    files: Vec<&'static str>,
    /// Why, by name.
    missing: BTreeMap<&'static str, String>,
    crashes: Vec<Crash>,
}

#[derive(Serialize)]
struct BundledFile {
    name: &'static str,
    bytes: usize,
    sha256: String,
}

#[derive(Serialize)]
struct BundleManifest<'a> {
    format: u32,
    task: &'a str,
    created_at: String,
    model: &'a str,
    android: &'a str,
    app: Option<&'a str>,
    files: Vec<BundledFile>,
    missing: &'a BTreeMap<&'static str, String>,
    crashes: &'a [Crash],
}

fn pretty(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(value).unwrap_or_default()
}

fn zipped(files: &[(&str, Vec<u8>)]) -> zip::result::ZipResult<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, SimpleFileOptions::default())?;
        zip.write_all(content)?;
    }
    Ok(zip.finish()?.into_inner())
}

fn clean(call: &Call<'_>, text: &str) -> String {
    redact(&call.task.redactor.scrub(text))
}

fn keep(
    call: &Call<'_>,
    media_type: &str,
    content: &[u8],
    summary: impl Serialize,
) -> Result<Value> {
    let artifact =
        call.store().artifacts.add(&call.task.id, &call.authority.own_task, media_type, content)?;
    Ok(to_json(Kept { summary, artifact: artifact.id, bytes: artifact.bytes }))
}

/// For keeping `what` of one app, or with none of every app.
async fn prepare_report(
    call: &mut Call<'_>,
    job: Job,
    app: Option<&str>,
    what: &str,
) -> Result<PreparedOp> {
    call.budget.check_room_for_report()?;
    let Some(name) = app else {
        call.authority.check_covers("", "the whole phone's log")?;
        return Ok(PreparedOp::new(job, "", format!("keep {what} of every app")));
    };
    let app = app_names::package_named(call, name).await?;
    Ok(PreparedOp::new(job, &app, format!("keep {what} of {app}")))
}

pub(crate) async fn prepare_log(
    call: &mut Call<'_>,
    app: Option<&str>,
    level: &str,
    lines: u32,
) -> Result<PreparedOp> {
    let Some(lowest) = LEVELS.iter().position(|known| *known == level) else {
        return Err(Error::unknown(code::INVALID_ARGUMENT, "level", level, LEVELS));
    };
    if !(1..=MAX_LINES).contains(&lines) {
        return Err(Error::invalid(format!("lines must be from 1 to {MAX_LINES}")));
    }
    let what = format!("the last {lines} log lines, {level} and above,");
    Ok(prepare_report(call, Job::KeepLog { level: lowest, lines }, app, &what)
        .await?
        .guarded_by(Guard::Logs))
}

pub(crate) async fn prepare_bundle(call: &mut Call<'_>, app: Option<&str>) -> Result<PreparedOp> {
    let what = "a screenshot, the screen's text, metrics and the log";
    Ok(prepare_report(call, Job::KeepBundle, app, what).await?.guarded_by(Guard::Bundle))
}

/// Of one app, or with none of all that policy does not hide.
async fn read_log(call: &Call<'_>, app: &str, level: usize, lines: u32) -> Result<LogExcerpt> {
    let policy = call.policy()?;
    let is_hidden = |app: &str| {
        let denies = |capability| {
            call.authority.decide_by(&policy, &call.task.request(capability, app)).effect
                == Effect::Deny
        };
        denies(Capability::Observe) || denies(Capability::Logs)
    };
    let query = LogQuery {
        scope: if app.is_empty() { LogScope::AllBut(&is_hidden) } else { LogScope::App(app) },
        level,
        max_lines: lines as usize,
        max_bytes: MAX_LOG_BYTES,
        clean: &|text| clean(call, text),
    };
    let mut log = call.phone().log(&query).await?;
    log.crashes.drain(..log.crashes.len().saturating_sub(MAX_CRASHES));
    for crash in &mut log.crashes {
        crash.summary =
            crash.summary.take().map(|text| shorten(&one_line(&clean(call, &text)), 200));
    }
    Ok(log)
}

pub(crate) async fn keep_log(
    call: &mut Call<'_>,
    app: &str,
    level: usize,
    lines: u32,
) -> Result<Value> {
    call.budget.reports += 1;
    let LogExcerpt { text, lines, truncated, crashes } = read_log(call, app, level, lines).await?;
    keep(call, "text/plain", text.as_bytes(), LogSummary { lines, truncated, crashes })
}

async fn read_metrics(call: &Call<'_>) -> Result<Metrics> {
    let metrics = call
        .phone()
        .metrics()
        .await?
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .collect();
    Ok(Metrics { device: call.device_name().into(), taken_at: thenar_core::now(), metrics })
}

pub(crate) async fn keep_metrics(call: &Call<'_>) -> Result<Value> {
    let metrics = read_metrics(call).await?;
    keep(call, "application/json", &pretty(&metrics), &metrics)
}

/// For one app's bundle, the screen must be that app's.
async fn screen_for_bundle(call: &mut Call<'_>, app: &str) -> Result<Arc<Screen>> {
    let screen = sight::own_screen(call, Freshness::New).await?;
    if !app.is_empty() && screen.app() != app && !thenar_policy::is_system_dialog(screen.app()) {
        return Err(Error::new(code::OUT_OF_SCOPE, format!("{app} is not in front")));
    }
    Ok(screen)
}

async fn picture_for_bundle(call: &mut Call<'_>, screen: Result<Arc<Screen>>) -> Result<Vec<u8>> {
    let screen = screen?;
    pictures::get_permission(call, &screen.snapshot).await?;
    pictures::masked(call, &screen).await?.png()
}

pub(crate) async fn keep_bundle(call: &mut Call<'_>, app: &str) -> Result<Value> {
    call.budget.reports += 1;
    let screen = screen_for_bundle(call, app).await;
    let picture = picture_for_bundle(call, screen.clone()).await;
    let log = read_log(call, app, 0, MAX_LINES).await;
    let crashes = log.as_ref().map(|log| log.crashes.clone()).unwrap_or_default();
    let mut parts = vec![
        ("logs.txt", log.map(|log| log.text.into_bytes())),
        ("performance.json", read_metrics(call).await.map(|metrics| pretty(&metrics))),
    ];
    if !app.is_empty() {
        parts.push(("app.json", app_state(call.phone(), app).await.map(|state| pretty(&state))));
    }
    parts.push((
        "hierarchy.xml",
        screen.map(|screen| screen.to_xml(|text| clean(call, text)).into_bytes()),
    ));
    parts.push(("screenshot.png", picture));

    let mut files = Vec::new();
    let mut missing = BTreeMap::new();
    let mut room = MAX_BUNDLE_BYTES - BUNDLE_SPARE;
    for (name, part) in parts {
        match part {
            Ok(content) if content.len() <= room => {
                room -= content.len();
                files.push((name, content));
            }
            Ok(_) => {
                missing.insert(
                    name,
                    format!("it would take the bundle past {} MiB", MAX_BUNDLE_BYTES >> 20),
                );
            }
            Err(error) if is_fatal(&error) => return Err(error),
            Err(error) => {
                missing.insert(name, clean(call, &error.message));
            }
        }
    }
    let identity = &call.task.device.identity;
    let manifest = BundleManifest {
        format: 1,
        task: &call.task.id,
        created_at: thenar_core::now(),
        model: &identity.model,
        android: &identity.android,
        app: Some(app).filter(|app| !app.is_empty()),
        files: files
            .iter()
            .map(|(name, content)| BundledFile {
                name,
                bytes: content.len(),
                sha256: sha256(content),
            })
            .collect(),
        missing: &missing,
        crashes: &crashes,
    };
    files.push(("manifest.json", pretty(&manifest)));
    let zip = zipped(&files).map_err(|cause| {
        Error::new(code::INTERNAL, format!("the bundle cannot be packed: {cause}"))
    })?;
    let names = files.iter().map(|(name, _)| *name).collect();
    keep(call, "application/zip", &zip, BundleSummary { files: names, missing, crashes })
}
