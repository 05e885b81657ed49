//! The words that thenar's crates share. Internal: it has no stable API. It does no I/O.

mod action;
mod ambient;
pub mod apps;
mod chore;
pub mod code;
mod error;
mod guest;
pub mod junit;
mod round;
pub mod setting_names;
mod task;
pub mod text;
pub mod told;
mod toml_file;
mod transport;

pub use action::{Action, Capability, Direction, Key, Search};
pub use ambient::{Ambient, Clock};
pub use chore::Chore;
pub use error::{Error, Outcome, Result};
pub use guest::{
    Change, Collection, Component, ElementInfo, GuestLimits, Host, Picture, Runtime, ScreenInfo, ViewOptions,
};
pub use round::{Round, RoundCall, RoundStatus};
pub use task::{
    Aim, Approval, ApprovalRequest, ApprovalStatus, Artifact, Check, CheckSource, Crash, Decision, Effect, Event,
    LogLine, Status, Step, StepStatus, Task,
};
pub use toml_file::TomlFile;
pub use transport::{Stream, Transport};

use sha2::{Digest, Sha256};

/// SHA-256, in lower-case hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A random id such as `t_9f2c41d07ab3e650`.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", rand::random::<u64>())
}

/// A bearer token, with 256 random bits.
pub fn new_token() -> String {
    format!("thenar_{}", hex::encode(rand::random::<[u8; 32]>()))
}

/// The time `ahead` from now in RFC 3339, at a fixed width so that times sort as text.
pub fn time_in(ahead: std::time::Duration) -> String {
    format!("{:.3}", jiff::Timestamp::now() + ahead)
}

/// In the form of [`time_in`].
pub fn time_ago(past: std::time::Duration) -> String {
    format!("{:.3}", jiff::Timestamp::now() - past)
}

pub fn days_ago(days: u32) -> String {
    time_ago(std::time::Duration::from_secs(u64::from(days.min(36_500)) * 86_400))
}

pub fn now() -> String {
    time_in(std::time::Duration::ZERO)
}

/// One page of what `fetch` gives when it is asked for so many, and the id to go on from if there is more.
pub fn page<T>(
    limit: u32,
    fetch: impl FnOnce(u32) -> Result<Vec<T>>,
    id: impl Fn(&T) -> String,
) -> Result<(Vec<T>, Option<String>)> {
    let mut items = fetch(limit.saturating_add(1))?;
    let more = items.len() > limit as usize;
    items.truncate(limit as usize);
    let next = items.last().filter(|_| more).map(id);
    Ok((items, next))
}
