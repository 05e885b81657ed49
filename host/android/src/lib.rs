//! Talks to phones: the adb server's client, the stock and resident drivers, and parsers for what phones
//! print. Internal: it has no stable API. It knows nothing of skills or policy.

mod adb;
pub mod apk;
mod apps;
mod diagnose;
mod driver;
pub mod jar;
mod link;
mod look;
mod manage;
pub mod output;
mod resident;
mod settle;
mod shell;
mod stock;
mod sync;
mod text;

pub use adb::{AdbServer, Attached, find_adb};
pub use apps::{LaunchEntry, PANELS};
pub use driver::{Driver, Identity, Input, Session, Typing};
pub use shell::quote;
pub use text::Privacy;
