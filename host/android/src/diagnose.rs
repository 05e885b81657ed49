//! Logs and metrics. Reading them changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Crash, Error, Result, code};
use thenar_device::{Apps, Diagnostics, LogExcerpt, LogQuery, LogScope, PackageKind, Phone};
use tokio::time::Instant;

use crate::apps::processes;
use crate::output::{self, Log};
use crate::phone::AndroidPhone;
use crate::shell::Shell;

/// Android's default buffers hold fewer.
const MAX_LINES: &str = "50000";
const CPU_WINDOW: Duration = Duration::from_millis(300);

async fn read_log(shell: &Shell) -> Result<String> {
    let text = shell.read(&["logcat", "-d", "-v", "threadtime", "-t", MAX_LINES]).await?;
    match text.lines().find(|line| !line.trim().is_empty() && !line.starts_with("---")) {
        Some(said) if Log::read(&text).lines.is_empty() => {
            let message =
                format!("the phone gave no log: {}", thenar_core::text::shorten(said, 200));
            Err(Error::new(code::ANDROID_REFUSED, message))
        }
        _ => Ok(text),
    }
}

#[async_trait]
impl Diagnostics for AndroidPhone {
    async fn log(&self, query: &LogQuery<'_>) -> Result<LogExcerpt> {
        let text = read_log(&self.shell).await?;
        let running = processes(&self.shell).await?;
        let mut log = Log::read(&text);
        let owners = log.owners(&running);
        let mut crashes = log.crashes();
        match query.scope {
            LogScope::App(app) => {
                log.lines.retain(|line| owners.get(&line.pid) == Some(&app) || line.is_about(app));
                crashes.retain(|crash| crash.app == app);
                // A misspelt id must not read as "no crashes".
                if log.lines.is_empty()
                    && !self.packages(PackageKind::All).await?.iter().any(|id| id == app)
                {
                    let message = format!("{app} is not installed, and is not in the log");
                    return Err(Error::new(code::APP_NOT_FOUND, message));
                }
            }
            LogScope::AllBut(hides) => {
                let installed = self.packages(PackageKind::All).await?;
                let mut hidden: BTreeSet<&str> = installed.iter().map(String::as_str).collect();
                hidden.extend(owners.values());
                hidden.retain(|app| hides(app));
                let is_hidden = |named: &str| {
                    let mut rests = hidden.iter().filter_map(|app| named.strip_prefix(app));
                    rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
                };
                if !hidden.is_empty() {
                    log.lines.retain(|line| {
                        !owners
                            .get(&line.pid)
                            .copied()
                            .into_iter()
                            .chain(line.mentions())
                            .any(is_hidden)
                    });
                }
                crashes.retain(|crash| !is_hidden(&crash.app));
            }
        }
        log.lines.retain(|line| line.level >= query.level);
        let (text, lines) = log.tail(query.max_lines, query.max_bytes, query.clean);
        Ok(LogExcerpt { text, lines, truncated: lines < log.lines.len(), crashes })
    }

    async fn crashes_since(&self, since: Instant) -> Result<Vec<Crash>> {
        let tags = ["AndroidRuntime:E", "DEBUG:F", "am_anr:I", "*:S"];
        let text = self
            .shell
            .read(
                &[&["logcat", "-d", "-v", "threadtime", "-b", "crash", "-b", "events"], &tags[..]]
                    .concat(),
            )
            .await?;
        let mut crashes = Log::read(&text).crashes();
        if !crashes.is_empty() {
            let now = self.time().await?;
            let age = |crash: &Crash| Some(now? - output::log_time(&crash.at)?);
            // The log rounds its times down to the millisecond.
            let oldest = since.elapsed().as_secs_f64() + 0.001;
            crashes.retain(|crash| age(crash).is_some_and(|age| (-1.0..=oldest).contains(&age)));
        }
        Ok(crashes)
    }

    async fn metrics(&self) -> Result<BTreeMap<&'static str, f64>> {
        let cat = async |path| self.shell.read(&["cat", path]).await;
        let first = cat("/proc/stat").await?;
        tokio::time::sleep(CPU_WINDOW).await;
        let mut cpu = output::cpu_between(&first, &cat("/proc/stat").await?);
        let mut load = output::load(&cat("/proc/loadavg").await?);
        // Some phones keep those files from the shell.
        if cpu.is_none() || load.is_none() {
            let summary = self.shell.read(&["dumpsys", "cpuinfo"]).await?;
            cpu = cpu.or(output::cpu_total(&summary));
            load = load.or(output::load(&summary));
        }
        let memory = cat("/proc/meminfo").await?;
        let battery = self.battery().await?;
        let [total, available] =
            ["MemTotal:", "MemAvailable:"].map(|key| output::mebibytes(&memory, key));
        let metrics = [
            ("cpu_percent", cpu),
            ("memory_total_mib", total),
            ("memory_available_mib", available),
            (
                "memory_used_percent",
                total.zip(available).map(|(total, available)| 100.0 - 100.0 * available / total),
            ),
            ("load_1m", load.map(|load| load[0])),
            ("load_5m", load.map(|load| load[1])),
            ("load_15m", load.map(|load| load[2])),
            ("battery_percent", battery.map(|battery| battery.percent.into())),
            ("battery_celsius", battery.and_then(|battery| battery.celsius).map(Into::into)),
        ];
        let given = metrics
            .into_iter()
            .filter_map(|(name, value)| Some((name, value.filter(|value| value.is_finite())?)));
        Ok(given.map(|(name, value)| (name, (value * 100.0).round() / 100.0)).collect())
    }
}
