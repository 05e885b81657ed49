//! What differs between Linux, macOS and Windows: where programs are, and how processes are started
//! and stopped.
//! Internal: it has no stable API. It knows nothing of the rest of thenar.

mod programs;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use programs::{android_sdk, find_program};
#[cfg(unix)]
pub use unix::{detach, interrupt, interruptible, keep_pipes_from_children, stop_signal};
#[cfg(windows)]
pub use windows::{detach, interrupt, interruptible, keep_pipes_from_children, stop_signal};
