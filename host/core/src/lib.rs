//! The words that thenar's crates share. Internal: it has no stable API. It does no I/O.

mod action;
mod ambient;
pub mod apps;
pub mod code;
mod device_op;
mod error;
mod goal_pattern;
mod guest;
pub mod junit;
pub mod model_text;
mod round;
pub mod setting_names;
mod task;
pub mod text;
mod toml_file;
mod transport;

pub use action::{
    Action, Capability, Direction, Gesture, Key, Press, Search, Spot, StateName, ViewKey,
};
pub use ambient::{Ambient, Clock};
pub use device_op::{DeviceOp, LaunchArgument};
pub use error::{Error, Outcome, Result};
pub use goal_pattern::{GoalPattern, TypedInput};
pub use guest::{
    Change, Collection, Component, ElementInfo, GuestLimits, Host, PhoneCalls, Picture, Runtime,
    ScreenInfo, ScreenshotOptions, SkillCalls, ViewOptions,
};
pub use round::{Round, RoundCall, RoundStatus};
pub use task::{
    Aim, Approval, ApprovalRequest, ApprovalStatus, Artifact, Check, CheckSource, Crash, Decision,
    Effect, Event, LogLine, Status, Step, StepStatus, Task,
};
pub use toml_file::TomlFile;
pub use transport::{Stream, Transport};

use std::sync::{Mutex, MutexGuard, PoisonError};

use sha2::{Digest, Sha256};

/// No state behind thenar's mutexes is left half-changed by a panic, so one task's panic need not
/// stop the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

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

/// The hours from 1970 to a time in the form of [`time_in`].
pub fn hour_of(time: &str) -> u64 {
    time.parse::<jiff::Timestamp>().map_or(0, |time| time.as_second().unsigned_abs() / 3_600)
}

pub fn now() -> String {
    time_in(std::time::Duration::ZERO)
}

/// One page of a list that was fetched with one item more than `limit`, and the id to go on from if
/// that item was there.
pub fn page<T>(
    mut items: Vec<T>,
    limit: u32,
    id: impl Fn(&T) -> String,
) -> (Vec<T>, Option<String>) {
    if items.len() <= limit as usize {
        return (items, None);
    }
    items.truncate(limit as usize);
    let next = items.last().map(id);
    (items, next)
}
