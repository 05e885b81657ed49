//! Finding a phone's processes again. Each carries a mark in its environment, which a reused id does not.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, Signal, System, UpdateKind};
use tokio::process::Command;
use tokio::time::{Instant, sleep};

const VARIABLE: &str = "THENAR_PROCESS";

/// Lets the process outlive this one, and keeps the terminal's Ctrl+C from it.
pub fn detach(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    command.process_group(0);
    #[cfg(windows)]
    command.creation_flags(0x0000_0208);
    command
}

/// Asks a child that has not been waited for to finish, as Ctrl+C does.
pub fn interrupt(child: &tokio::process::Child) {
    let (Ok(mut system), ids) = (System::new(), Vec::from_iter(child.id().map(Pid::from_u32))) else { return };
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&ids),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    system.processes().values().for_each(|process| signal(process, Signal::Interrupt));
}

/// Windows has only the last resort.
fn signal(process: &Process, signal: Signal) {
    process.kill_with(signal).unwrap_or_else(|| process.kill());
}

/// Lets [`end_marked`] find the process, if the one that started it dies.
pub fn mark(command: &mut Command, owner: &Path) {
    Mark(owner.display().to_string()).put_on(command);
}

pub fn end_marked(owner: &Path) {
    Mark(owner.display().to_string()).each(|process| signal(process, Signal::Kill));
}

/// What one part of one phone, and all that it starts, carries.
pub(crate) struct Mark(pub String);

impl Mark {
    pub fn put_on(&self, command: &mut Command) {
        command.env(VARIABLE, &self.0);
    }

    fn each(&self, act: impl Fn(&Process)) -> usize {
        let (Ok(mut system), wanted) = (System::new(), OsString::from(format!("{VARIABLE}={}", self.0))) else {
            return 0;
        };
        let facts = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, facts);
        system.processes().values().filter(|process| process.environ().contains(&wanted)).map(act).count()
    }

    pub fn lives(&self) -> bool {
        self.each(|_| {}) > 0
    }

    /// Gives whether they were gone in time.
    pub async fn ends_within(&self, patience: Duration) -> bool {
        let until = Instant::now() + patience;
        while self.lives() {
            if Instant::now() > until {
                return false;
            }
            sleep(Duration::from_millis(50)).await;
        }
        true
    }

    /// Gives whether they are gone.
    pub async fn end(&self) -> bool {
        for way in [Signal::Term, Signal::Kill] {
            if self.each(|process| signal(process, way)) == 0 || self.ends_within(Duration::from_secs(5)).await {
                return true;
            }
        }
        false
    }
}
