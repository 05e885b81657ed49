//! Finds a phone's processes again. Each carries a mark in its environment, so an unrelated process
//! that reuses its id is never taken for it.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, Signal, System, UpdateKind};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

const MARK_VARIABLE: &str = "THENAR_PROCESS";

/// Kills the process where the signal is not supported, as on Windows.
fn signal(process: &Process, signal: Signal) {
    if process.kill_with(signal).is_none() {
        process.kill();
    }
}

/// Lets [`end_marked`] find the process, if the one that started it dies.
pub fn mark(command: &mut Command, owner: &Path) {
    Mark(owner.display().to_string()).put_on(command);
}

pub fn end_marked(owner: &Path) {
    Mark(owner.display().to_string()).visit_processes(|process| signal(process, Signal::Kill));
}

/// The value that marks one part of one phone, and every process which that part starts.
pub(crate) struct Mark(pub String);

impl Mark {
    pub fn put_on(&self, command: &mut Command) {
        command.env(MARK_VARIABLE, &self.0);
    }

    /// Calls `visit` on each process that has this mark, and returns how many there were.
    fn visit_processes(&self, visit: impl Fn(&Process)) -> usize {
        let Ok(mut system) = System::new() else { return 0 };
        let wanted = OsString::from(format!("{MARK_VARIABLE}={}", self.0));
        let facts = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
        let mut count = 0;
        for process in system.processes().values() {
            if process.environ().contains(&wanted) {
                visit(process);
                count += 1;
            }
        }
        count
    }

    pub fn is_running(&self) -> bool {
        self.visit_processes(|_| {}) > 0
    }

    /// Returns whether the marked processes ended in time.
    pub async fn ends_within(&self, timeout: Duration) -> bool {
        let deadline = Instant::now() + timeout;
        while self.is_running() {
            if Instant::now() > deadline {
                return false;
            }
            sleep(Duration::from_millis(50)).await;
        }
        true
    }

    /// Ends the marked processes, and returns whether they are gone.
    pub async fn end(&self) -> bool {
        for kind in [Signal::Term, Signal::Kill] {
            if self.visit_processes(|process| signal(process, kind)) == 0
                || self.ends_within(Duration::from_secs(5)).await
            {
                return true;
            }
        }
        false
    }
}
