//! Talks to Android phones: the adb server's client, the drivers, and parsers for what phones
//! print.
//! Internal: it has no stable API. It knows nothing of the gate, skills or policy.

mod adb;
pub mod apk;
mod apps;
mod diagnose;
mod driver;
mod features;
mod helper;
pub mod jar;
mod link;
mod look;
mod manage;
pub mod output;
mod phone;
mod resident;
mod scrcpy;
mod session;
mod settle;
mod shell;
mod sound;
mod state;
mod stock;
mod sync;
mod text;
mod with_helper;

pub use adb::{AdbServer, Attached, default_serial, find_adb};
pub use phone::{AndroidPhone, DriverUse, HelperUse, ResidentUse};
pub use scrcpy::ScrcpyVersion;
pub use shell::quote;
