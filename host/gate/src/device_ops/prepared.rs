//! An operation that the phone's state allows, with all that is needed to ask about it and do it.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use thenar_core::{Capability, LaunchArgument};
use thenar_device::{LaunchEntry, Notification, PermissionState, Setting};
use thenar_policy::{Control, Guard};

use crate::device_ops::restoration::Lasting;
use crate::services::Tracks;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AppKind {
    All,
    User,
    System,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Orientation {
    Portrait,
    Landscape,
}

pub(crate) enum AppChange {
    Install { content: Arc<Vec<u8>>, version_code: Option<u64> },
    Uninstall,
    ClearData,
    Stop,
    Permission { name: String, state: PermissionState },
    OpenLink { entry: LaunchEntry, url: String },
    Restart { entry: LaunchEntry },
    LaunchWith { entry: LaunchEntry, stop_first: bool, arguments: Vec<(String, LaunchArgument)> },
    Kill,
}

pub(crate) enum Wanted {
    Awake,
    Clipboard(String),
    Setting {
        new: Setting,
        old: Setting,
    },
    /// With none, the display turns by itself.
    Orientation(Option<Orientation>),
    Media {
        name: String,
        content: Arc<Vec<u8>>,
    },
}

pub(crate) struct StateChange {
    pub wanted: Wanted,
    pub lasting: Lasting,
    /// The phone is so already.
    pub is_needless: bool,
    /// What the host checks, in words.
    pub condition: String,
    pub report: Value,
}

pub(crate) enum Job {
    /// Policy denies it, so nothing has been asked of the phone.
    Denied,
    ChangeApp(AppChange),
    Rotate(Orientation),
    ListApps {
        filter: String,
        kind: AppKind,
        limit: usize,
    },
    Inspect,
    /// `level` is from 0 for verbose.
    KeepLog {
        level: usize,
        lines: u32,
    },
    Measure,
    KeepBundle,
    StartRecording {
        tracks: Tracks,
        seconds: u32,
    },
    StopRecording {
        id: Option<String>,
    },
    ListRecordings,
    Info,
    ReadClipboard,
    ListNotifications {
        limit: usize,
    },
    OpenNotification(Notification),
    ChangeState(StateChange),
}

pub(crate) struct PreparedOp {
    pub job: Job,
    /// Empty if it is about the whole phone.
    pub app: String,
    pub guard: Option<Guard>,
    /// The other capabilities whose rules restrict it.
    pub also: Vec<Capability>,
    pub pressed: Vec<Control>,
    /// For the person who is asked, after "wants to".
    pub doing: String,
    /// The facts that an approval is bound to.
    pub impact: Value,
}

impl PreparedOp {
    pub fn new(job: Job, app: &str, doing: impl Into<String>) -> Self {
        Self {
            job,
            app: app.into(),
            guard: None,
            also: Vec::new(),
            pressed: Vec::new(),
            doing: doing.into(),
            impact: Value::Null,
        }
    }

    pub fn guarded_by(self, guard: Guard) -> Self {
        Self { guard: Some(guard), ..self }
    }
}

/// A report as the guest gets it.
pub(crate) fn to_json(report: impl Serialize) -> Value {
    serde_json::json!(report)
}
