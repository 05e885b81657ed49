//! Processes on Linux and macOS.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, Signal, System};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};

/// Here a child has only the streams that it is given, so there is nothing to do.
pub fn keep_pipes_from_children() {}

/// Lets the process outlive this one, and keeps the terminal's Ctrl+C from it.
pub fn detach(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Here any process can be interrupted.
pub fn interruptible(command: &mut Command) -> &mut Command {
    command
}

/// Asks a child that has not been waited for to finish, as Ctrl+C does.
pub fn interrupt(child: &Child) {
    let Ok(mut system) = System::new() else { return };
    let ids = Vec::from_iter(child.id().map(Pid::from_u32));
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&ids),
        true,
        ProcessRefreshKind::nothing().without_tasks(),
    );
    for process in system.processes().values() {
        process.kill_with(Signal::Interrupt);
    }
}

/// Ends at Ctrl+C or SIGTERM. Both are caught from the time of the call.
pub fn stop_signal() -> impl Future<Output = ()> + use<> {
    let signals = (signal(SignalKind::interrupt()), signal(SignalKind::terminate()));
    async {
        let (Ok(mut interrupt), Ok(mut terminate)) = signals else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
