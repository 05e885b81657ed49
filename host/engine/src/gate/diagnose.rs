//! Evidence for a bug report. A skill gets an artifact's id and a summary, never its content.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Write};

use serde_json::{Value, json};
use thenar_android::Driver;
use thenar_android::output::Log;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Capability, Chore, Crash, Effect, Error, Result, code, sha256};
use thenar_policy::Guard;
use thenar_screen::redact;
use zip::write::SimpleFileOptions;

use super::chore::Order;
use super::{Gate, Seat};
use crate::performance::Snapshot;

const LEVELS: [&str; 6] = ["verbose", "debug", "info", "warn", "error", "fatal"];
const MAX_LINES: u32 = 10_000;
const MAX_LOG_BYTES: usize = 1 << 20;
const MAX_CRASHES: usize = 20;
const MAX_BUNDLE_BYTES: usize = 24 << 20;
/// What the manifest and the ZIP's own records may take.
const BUNDLE_SPARE: usize = 256 << 10;
/// Logs and bundles in one task, which bounds what a skill can write to the disk.
const MAX_KEPT: u32 = 20;

struct Excerpt {
    text: String,
    lines: usize,
    /// Older lines that matched were left out.
    truncated: bool,
    crashes: Vec<Crash>,
}

fn zipped(files: &[(&str, Vec<u8>)]) -> zip::result::ZipResult<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, SimpleFileOptions::default())?;
        zip.write_all(content)?;
    }
    Ok(zip.finish()?.into_inner())
}

fn pretty(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec_pretty(value).unwrap_or_default()
}

impl Seat {
    /// The crashes, since the first action, of the apps that the task acted in. They are looked for only if the
    /// window changed or the task failed. What the app said is left out, since reading its log needs approval.
    pub(super) async fn crashes(&self, failed: bool) -> Vec<Crash> {
        let first = self.history.first().map(|seen| &seen.snapshot.windows.focus);
        let moved =
            self.history.len() < 2 || self.history.iter().any(|seen| Some(&seen.snapshot.windows.focus) != first);
        let Some(since) = self.acted_at.filter(|_| (moved || failed) && self.run.in_doubt.get().is_none()) else {
            return Vec::new();
        };
        let mut crashes = self.lease.session.driver().crashes_since(since).await.unwrap_or_default();
        crashes.retain(|crash| self.acted_in.contains(&crash.app));
        crashes.into_iter().take(MAX_CRASHES).map(|crash| Crash { summary: None, ..crash }).collect()
    }
}

impl Gate {
    pub(super) async fn order_diagnosis(&self, seat: &mut Seat, chore: &Chore) -> Result<Order> {
        let (app, guard, what) = match chore {
            Chore::Logs { level, .. } if !LEVELS.contains(&level.as_str()) => {
                return Err(Error::unknown(code::INVALID_ARGUMENT, "level", level, LEVELS));
            }
            Chore::Logs { app, level, lines: lines @ 1..=MAX_LINES } => {
                (app, Guard::Logs, format!("the last {lines} log lines, {level} and above,"))
            }
            Chore::Logs { .. } => return Err(Error::invalid(format!("lines must be from 1 to {MAX_LINES}"))),
            Chore::Bundle { app } => {
                (app, Guard::Bundle, "a screenshot, the screen's text, metrics and the log".into())
            }
            _ => return Ok(Order { doing: "measure the phone".into(), ..Order::default() }),
        };
        if seat.diagnoses >= MAX_KEPT {
            return Err(Error::new(
                code::BUDGET_EXCEEDED,
                format!("a task may keep {MAX_KEPT} logs and bundles at most"),
            ));
        }
        let app = match app {
            Some(app) => self.package_named(seat, app).await?,
            None => self.check_covers("", "the whole phone's log").map(|()| String::new())?,
        };
        let doing = format!("keep {what} of {}", if app.is_empty() { "every app" } else { &app });
        Ok(Order { app, guard: Some(guard), doing, ..Order::default() })
    }

    fn clean(&self, text: &str) -> String {
        redact(&self.run.scrub(text))
    }

    /// Of one app, or with none of all that policy does not hide.
    async fn excerpt(&self, driver: &Driver, app: &str, level: usize, lines: u32) -> Result<Excerpt> {
        let (text, running) = (driver.log().await?, driver.processes().await?);
        let mut log = Log::read(&text);
        let (owners, mut crashes) = (log.owners(&running), log.crashes());
        if app.is_empty() {
            let (policy, installed) = (self.run.engine.policy()?, driver.packages(&[]).await?);
            let known: BTreeSet<&str> = installed.iter().map(String::as_str).chain(owners.values().copied()).collect();
            let denies = |app: &&str| {
                [Capability::Observe, Capability::Logs]
                    .iter()
                    .any(|capability| self.decide(&policy, &self.request(*capability, app)).effect == Effect::Deny)
            };
            let hidden: BTreeSet<&str> = known.into_iter().filter(denies).collect();
            let is_hidden = |named: &str| {
                hidden
                    .iter()
                    .any(|app| named.strip_prefix(app).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
            };
            log.lines.retain(|line| {
                hidden.is_empty() || !owners.get(&line.pid).copied().into_iter().chain(line.mentions()).any(is_hidden)
            });
            crashes.retain(|crash| !is_hidden(&crash.app));
        } else {
            log.lines.retain(|line| owners.get(&line.pid) == Some(&app) || line.is_about(app));
            crashes.retain(|crash| crash.app == app);
            // A misspelt id must not read as "no crashes".
            if log.lines.is_empty() && !driver.packages(&[]).await?.iter().any(|installed| installed == app) {
                return Err(Error::new(code::APP_NOT_FOUND, format!("{app} is not installed, and is not in the log")));
            }
        }
        log.lines.retain(|line| line.level >= level);
        let (text, kept) = log.tail(lines as usize, MAX_LOG_BYTES, |text| self.clean(text));
        let mut crashes = crashes.split_off(crashes.len().saturating_sub(MAX_CRASHES));
        crashes.iter_mut().for_each(|crash| {
            crash.summary = crash.summary.take().map(|text| shorten(&one_line(&self.clean(&text)), 200))
        });
        Ok(Excerpt { text, lines: kept, truncated: kept < log.lines.len(), crashes })
    }

    async fn snapshot(&self, driver: &Driver) -> Result<Snapshot> {
        let metrics = driver.metrics().await?.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Ok(Snapshot { device: self.run.device.name.clone(), taken_at: thenar_core::now(), metrics })
    }

    /// The picture and the hierarchy. For one app's bundle, they must be that app's.
    async fn screen_parts(&self, seat: &mut Seat, app: &str) -> [Result<Vec<u8>>; 2] {
        let screen = self.own_screen(seat, true).await.and_then(|screen| match screen.app() {
            front if app.is_empty() || front == app || thenar_policy::is_system_dialog(front) => Ok(screen),
            _ => Err(Error::new(code::OUT_OF_SCOPE, format!("{app} is not in front"))),
        });
        let picture = match screen.clone() {
            Ok(screen) => match self.may_picture(seat, &screen.snapshot).await {
                Ok(_) => self.masked(seat, &screen).await.and_then(|image| image.png()),
                Err(error) => Err(error),
            },
            Err(error) => Err(error),
        };
        [picture, screen.map(|screen| screen.to_xml(|text| self.clean(text)).into_bytes())]
    }

    async fn bundle(&self, seat: &mut Seat, driver: &Driver, app: &str) -> Result<(Vec<u8>, Value)> {
        let [picture, hierarchy] = self.screen_parts(seat, app).await;
        let log = self.excerpt(driver, app, 0, MAX_LINES).await;
        let crashes = log.as_ref().map(|log| log.crashes.clone()).unwrap_or_default();
        let mut parts = vec![
            ("logs.txt", log.map(|log| log.text.into_bytes())),
            ("performance.json", self.snapshot(driver).await.map(|snapshot| pretty(&snapshot))),
        ];
        if !app.is_empty() {
            parts.push(("app.json", self.app_state(driver, app).await.map(|state| pretty(&state))));
        }
        let (mut files, mut missing, mut room) = (Vec::new(), BTreeMap::new(), MAX_BUNDLE_BYTES - BUNDLE_SPARE);
        for (name, part) in parts.into_iter().chain([("hierarchy.xml", hierarchy), ("screenshot.png", picture)]) {
            match part {
                Ok(content) if content.len() <= room => {
                    room -= content.len();
                    files.push((name, content));
                }
                Ok(_) => {
                    drop(missing.insert(name, format!("it would take the bundle past {} MiB", MAX_BUNDLE_BYTES >> 20)))
                }
                Err(error) if super::is_fatal(&error) => return Err(error),
                Err(error) => drop(missing.insert(name, self.clean(&error.message))),
            }
        }
        let listed: Vec<Value> = files
            .iter()
            .map(|(name, content)| json!({"name": name, "bytes": content.len(), "sha256": sha256(content)}))
            .collect();
        let identity = &self.run.device.identity;
        let manifest = json!({
            "format": 1, "task": self.run.id, "created_at": thenar_core::now(), "model": identity.model, "android": identity.android,
            "app": Some(app).filter(|app| !app.is_empty()), "files": listed, "missing": missing, "crashes": crashes,
        });
        files.push(("manifest.json", pretty(&manifest)));
        let zip = zipped(&files)
            .map_err(|cause| Error::new(code::INTERNAL, format!("the bundle cannot be packed: {cause}")))?;
        let names: Vec<&str> = files.iter().map(|(name, _)| *name).collect();
        Ok((zip, json!({"files": names, "missing": missing, "crashes": crashes})))
    }

    pub(super) async fn diagnose(&self, seat: &mut Seat, chore: &Chore, order: &Order) -> Result<Value> {
        let driver = seat.lease.session.driver().clone();
        seat.diagnoses += u32::from(order.guard.is_some());
        let (media_type, (content, mut report)) = match chore {
            Chore::Logs { level, lines, .. } => {
                let level = LEVELS.iter().position(|known| known == level).unwrap_or_default();
                let Excerpt { text, lines, truncated, crashes } =
                    self.excerpt(&driver, &order.app, level, *lines).await?;
                ("text/plain", (text.into_bytes(), json!({"lines": lines, "truncated": truncated, "crashes": crashes})))
            }
            Chore::Bundle { .. } => ("application/zip", self.bundle(seat, &driver, &order.app).await?),
            _ => {
                ("application/json", self.snapshot(&driver).await.map(|snapshot| (pretty(&snapshot), json!(snapshot)))?)
            }
        };
        let artifact = self.run.engine.store.add_artifact(&self.run.id, &self.task, media_type, &content)?;
        (report["artifact"], report["bytes"]) = (artifact.id.into(), artifact.bytes.into());
        Ok(report)
    }
}
