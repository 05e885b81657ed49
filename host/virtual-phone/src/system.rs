//! What Android itself keeps: installed apps, their permissions, settings and the log.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::accessibility::Toast;
use crate::device::Device;
use crate::world::{App, Incident};

const KEY: &str = "system";
const LOG_LINES: usize = 200;
const REQUEST_LINES: usize = 2_000;
const KEPT_TOASTS: usize = 8;
const ADBD: u32 = 580;
pub(crate) const SYSTEM_SERVER: u32 = 612;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct System {
    /// Apps from an APK, with their version's code and name.
    pub installed: BTreeMap<String, (String, String)>,
    /// Apps that were forced to stop, and have not been opened since.
    pub stopped: BTreeSet<String>,
    /// Each grant is written as `PACKAGE PERMISSION`.
    pub granted: BTreeSet<String>,
    pub settings: BTreeMap<String, String>,
    /// `None` stands for those of a new phone.
    pub notifications: Option<Vec<crate::notifications::Notification>>,
    /// The paths of the files that apps can pick.
    pub media: BTreeSet<String>,
    /// It outlasts the process, as it does the helper.
    pub clipboard: String,
    /// Each line's buffer, and the line as `threadtime` has it.
    pub log: Vec<(String, String)>,
}

pub(crate) fn pid_of(package: &str) -> u32 {
    let hash = u32::from_str_radix(&thenar_core::sha256(package)[..4], 16).unwrap_or_default();
    2_000 + hash % 28_000
}

/// Writes a message in logcat's `threadtime` format.
fn log_lines(pid: u32, level: char, tag: &str, message: &str) -> Vec<String> {
    let at = jiff::Timestamp::now().strftime("%m-%d %H:%M:%S.%3f");
    message.lines().map(|line| format!("{at} {pid:5} {pid:5} {level} {tag:<8}: {line}")).collect()
}

impl System {
    pub fn write(&mut self, buffer: &str, pid: u32, level: char, tag: &str, message: &str) {
        self.log.extend(
            log_lines(pid, level, tag, message).into_iter().map(|line| (buffer.into(), line)),
        );
        self.log.drain(..self.log.len().saturating_sub(LOG_LINES));
    }

    fn record(&mut self, incident: Incident, app: &str) {
        let pid = pid_of(app);
        match incident {
            Incident::Start => {
                self.stopped.remove(app);
                self.write(
                    "system",
                    SYSTEM_SERVER,
                    'I',
                    "ActivityManager",
                    &format!("Start proc {pid}:{app}/u0a169 for top-activity"),
                );
                self.write(
                    "main",
                    pid,
                    'D',
                    "Session",
                    &format!("{app} restored the session of ana@example.org, token=9f8e7d6c5b4a"),
                );
            }
            Incident::Crash => {
                let trace = format!(
                    "FATAL EXCEPTION: main\nProcess: {app}, PID: {pid}\n\
                     java.lang.IllegalStateException: no order for ana@example.org\n\
                     \tat {app}.MainActivity.onClick(MainActivity.java:42)"
                );
                self.write("crash", pid, 'E', "AndroidRuntime", &trace);
            }
            Incident::Freeze => {
                let reason = "Input dispatching timed out";
                self.write(
                    "events",
                    SYSTEM_SERVER,
                    'I',
                    "am_anr",
                    &format!("[0,{pid},{app},952745542,{reason}]"),
                );
                self.write(
                    "system",
                    SYSTEM_SERVER,
                    'E',
                    "ActivityManager",
                    &format!("ANR in {app} ({app}/.MainActivity)\nPID: {pid}\nReason: {reason}"),
                );
            }
        }
    }
}

impl Device {
    /// A world that is kept in a file stores the system's state too, so that every process sees the
    /// same state.
    pub fn system(&self) -> System {
        match self.world.value(KEY) {
            Some(json) => serde_json::from_str(&json).unwrap_or_default(),
            None => self.own_system.clone(),
        }
    }

    pub fn change_system(&mut self, change: impl FnOnce(&mut System)) {
        let mut system = self.system();
        change(&mut system);
        self.world.set_value(KEY, &serde_json::to_string(&system).unwrap_or_default());
        self.own_system = system;
    }

    /// Writes to logcat for adbd, or for a program that it has started.
    pub fn log_request(&mut self, level: char, tag: &str, message: &str) {
        self.request_log.extend(log_lines(ADBD, level, tag, message));
        self.request_log.drain(..self.request_log.len().saturating_sub(REQUEST_LINES));
    }

    pub fn show_toasts(&mut self) {
        for (package, text) in self.world.toasts() {
            let number = self.toasts.back().map_or(1, |last| last.number + 1);
            self.toasts.push_back(Toast { number, package, text, shown: Instant::now() });
        }
        self.toasts.drain(..self.toasts.len().saturating_sub(KEPT_TOASTS));
    }

    pub fn set_clipboard(&mut self, text: String) {
        self.append_to_log(format!("clipboard {text:?}"));
        self.change_system(|system| system.clipboard = text);
    }

    pub fn log_incidents(&mut self) {
        for (incident, app) in self.world.incidents() {
            self.change_system(|system| system.record(incident, &app));
        }
    }

    pub fn apps(&self) -> Vec<App> {
        let mut apps = self.world.apps();
        for package in self.system().installed.into_keys() {
            if !apps.iter().any(|app| app.package == package) {
                apps.push(App { package, ..App::default() });
            }
        }
        apps
    }
}
