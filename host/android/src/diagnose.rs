//! Logs and metrics. Reading them changes nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use thenar_core::{Crash, Error, Result, code};
use tokio::time::Instant;

use crate::Driver;
use crate::output::{self, Log};

/// Android's default buffers hold fewer.
const MAX_LINES: &str = "50000";
const CPU_WINDOW: Duration = Duration::from_millis(300);

impl Driver {
    pub async fn log(&self) -> Result<String> {
        let text = self.shell.read(&["logcat", "-d", "-v", "threadtime", "-t", MAX_LINES]).await?;
        match text.lines().find(|line| !line.trim().is_empty() && !line.starts_with("---")) {
            Some(said) if Log::read(&text).lines.is_empty() => Err(Error::new(
                code::ANDROID_REFUSED,
                format!("the phone gave no log: {}", thenar_core::text::shorten(said, 200)),
            )),
            _ => Ok(text),
        }
    }

    /// The apps that have crashed or stopped responding since then, by the phone's own clock.
    pub async fn crashes_since(&self, since: Instant) -> Result<Vec<Crash>> {
        let tags = ["AndroidRuntime:E", "DEBUG:F", "am_anr:I", "*:S"];
        let text = self
            .shell
            .read(&[&["logcat", "-d", "-v", "threadtime", "-b", "crash", "-b", "events"], &tags[..]].concat())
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

    /// By name. What the phone does not give is left out.
    pub async fn metrics(&self) -> Result<BTreeMap<&'static str, f64>> {
        let cat = async |path| self.shell.read(&["cat", path]).await;
        let first = cat("/proc/stat").await?;
        tokio::time::sleep(CPU_WINDOW).await;
        let mut cpu = output::cpu_between(&first, &cat("/proc/stat").await?);
        let mut load = output::load(&cat("/proc/loadavg").await?);
        // Some phones keep those files from the shell.
        if cpu.is_none() || load.is_none() {
            let summary = self.shell.read(&["dumpsys", "cpuinfo"]).await?;
            (cpu, load) = (cpu.or(output::cpu_total(&summary)), load.or(output::load(&summary)));
        }
        let (memory, battery) = (cat("/proc/meminfo").await?, self.battery().await?);
        let [total, available] = ["MemTotal:", "MemAvailable:"].map(|key| output::mebibytes(&memory, key));
        let metrics = [
            ("cpu_percent", cpu),
            ("memory_total_mib", total),
            ("memory_available_mib", available),
            ("memory_used_percent", total.zip(available).map(|(total, available)| 100.0 - 100.0 * available / total)),
            ("load_1m", load.map(|load| load[0])),
            ("load_5m", load.map(|load| load[1])),
            ("load_15m", load.map(|load| load[2])),
            ("battery_percent", battery.map(|battery| battery.percent.into())),
            ("battery_celsius", battery.and_then(|battery| battery.celsius).map(Into::into)),
        ];
        let given =
            metrics.into_iter().filter_map(|(name, value)| Some((name, value.filter(|value| value.is_finite())?)));
        Ok(given.map(|(name, value)| (name, (value * 100.0).round() / 100.0)).collect())
    }
}
