//! Processes on Windows.

#![expect(unsafe_code, reason = "the standard library wraps none of these calls")]

use std::os::windows::io::AsRawHandle;

use tokio::process::{Child, Command};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_shutdown};
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{
    AttachConsole, CTRL_C_EVENT, FreeConsole, GenerateConsoleCtrlEvent, SetConsoleCtrlHandler,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

/// A child inherits every inheritable handle, whatever streams it is given. An adb server would so
/// keep our output open, and whoever reads that would wait for ever.
pub fn keep_pipes_from_children() {
    let streams = [
        std::io::stdin().as_raw_handle(),
        std::io::stdout().as_raw_handle(),
        std::io::stderr().as_raw_handle(),
    ];
    for stream in streams {
        // SAFETY: it takes no pointer, and merely fails on a handle that is not open.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}

/// Lets the process outlive this one's console. It gets a hidden one, since with none each program
/// that it starts would open a window.
pub fn detach(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW)
}

/// Ctrl+C goes to a whole console, so the process gets one of its own.
pub fn interruptible(command: &mut Command) -> &mut Command {
    // A detached process ignores Ctrl+C, and its children would inherit that.
    // SAFETY: with no handler, this only sets a flag of the process.
    unsafe { SetConsoleCtrlHandler(None, 0) };
    command.creation_flags(CREATE_NO_WINDOW)
}

/// Asks an [`interruptible`] child to finish, as Ctrl+C does. This process loses its own console and
/// ignores Ctrl+C from then on, so only a detached one should call it.
pub fn interrupt(child: &Child) {
    let Some(id) = child.id() else { return };
    // SAFETY: none of these takes a pointer.
    unsafe {
        FreeConsole();
        if AttachConsole(id) != 0 {
            SetConsoleCtrlHandler(None, 1);
            GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
        }
    }
}

/// Ends at Ctrl+C or Ctrl+Break, or when the console closes or the system shuts down. After the last
/// two, Windows allows only a few seconds.
pub fn stop_signal() -> impl Future<Output = ()> + use<> {
    let signals = (ctrl_c(), ctrl_break(), ctrl_close(), ctrl_shutdown());
    async {
        let (Ok(mut interrupt), Ok(mut stop), Ok(mut close), Ok(mut shutdown)) = signals else {
            return std::future::pending().await;
        };
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = stop.recv() => {}
            _ = close.recv() => {}
            _ = shutdown.recv() => {}
        }
    }
}
