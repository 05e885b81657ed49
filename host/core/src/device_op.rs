use serde::{Deserialize, Serialize};

use crate::{Capability, StateName};

/// The value of an extra in the intent that opens an app's launcher activity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LaunchArgument {
    Text(String),
    Flag(bool),
    Whole(i64),
    Decimal(f64),
}

/// Something a skill asks of the phone that does not go through its screen.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceOp {
    ListApps {
        filter: String,
        kind: String,
        limit: u32,
    },
    Inspect {
        app: String,
    },
    Install {
        apk: String,
    },
    Stop {
        app: String,
    },
    ClearData {
        app: String,
    },
    Uninstall {
        app: String,
    },
    ColdLaunch {
        app: String,
    },
    /// No guest can ask for this one or the next.
    LaunchWith {
        app: String,
        stop_first: bool,
        arguments: Vec<(String, LaunchArgument)>,
    },
    /// Ends the app's process if it is in the background, as Android does to free memory.
    Kill {
        app: String,
    },
    OpenLink {
        app: String,
        url: String,
    },
    Permission {
        app: String,
        permission: String,
        granted: bool,
    },
    Rotate {
        orientation: String,
    },
    Logs {
        app: Option<String>,
        level: String,
        lines: u32,
    },
    Measure,
    Bundle {
        app: Option<String>,
    },
    StartRecording {
        video: bool,
        audio: bool,
        seconds: u32,
    },
    StopRecording {
        id: Option<String>,
    },
    ListRecordings,
    Info,
    Wake,
    ListNotifications {
        app: Option<String>,
        limit: u32,
    },
    OpenNotification {
        id: String,
    },
    ReadClipboard,
    SetClipboard {
        text: String,
    },
    SetState {
        name: StateName,
        value: String,
        app: Option<String>,
        restore: bool,
    },
    AddMedia {
        file: String,
        restore: bool,
    },
}

impl DeviceOp {
    pub fn capability(&self) -> Capability {
        match self {
            Self::ListApps { .. } | Self::Inspect { .. } => Capability::Inspect,
            Self::Install { .. } => Capability::Install,
            Self::Stop { .. }
            | Self::Kill { .. }
            | Self::ClearData { .. }
            | Self::Uninstall { .. } => Capability::Lifecycle,
            Self::ColdLaunch { .. }
            | Self::LaunchWith { .. }
            | Self::OpenLink { .. }
            | Self::Permission { .. }
            | Self::Rotate { .. } => Capability::Setup,
            Self::Logs { .. } => Capability::Logs,
            Self::Info => Capability::Info,
            Self::ListNotifications { .. } => Capability::Notifications,
            // It needs `notifications` too, which alone changes nothing on the phone.
            Self::OpenNotification { .. } => Capability::Tap,
            Self::ReadClipboard => Capability::Clipboard,
            Self::Wake | Self::SetClipboard { .. } | Self::SetState { .. } => Capability::State,
            Self::AddMedia { .. } => Capability::Media,
            Self::Measure => Capability::Metrics,
            Self::Bundle { .. } => Capability::Bundle,
            Self::StartRecording { .. } | Self::StopRecording { .. } | Self::ListRecordings => {
                Capability::Recording
            }
        }
    }

    /// The built-in skill that does only this.
    pub fn skill(&self) -> &'static str {
        match self {
            Self::ListApps { .. } => "app.list",
            Self::Inspect { .. } => "app.inspect",
            Self::Install { .. } => "app.install",
            Self::Stop { .. } | Self::Kill { .. } => "app.stop",
            Self::ClearData { .. } => "app.clear_data",
            Self::Uninstall { .. } => "app.uninstall",
            Self::ColdLaunch { .. } | Self::LaunchWith { .. } => "app.restart",
            Self::OpenLink { .. } => "app.open_link",
            Self::Permission { .. } => "app.permission",
            Self::Rotate { .. } => "app.rotate",
            Self::Logs { .. } => "device.logs",
            Self::Measure => "device.performance",
            Self::Bundle { .. } => "device.bundle",
            Self::StartRecording { .. } | Self::StopRecording { .. } | Self::ListRecordings => {
                "device.record"
            }
            Self::Info => "device.info",
            Self::Wake => "device.wake",
            Self::ListNotifications { .. } | Self::OpenNotification { .. } => {
                "device.notifications"
            }
            Self::ReadClipboard | Self::SetClipboard { .. } => "device.clipboard",
            Self::SetState { .. } => "device.set",
            Self::AddMedia { .. } => "device.add_media",
        }
    }

    /// Its word in the journal, and what it is aimed at.
    pub fn describe(&self) -> (&'static str, &str) {
        match self {
            Self::ListApps { filter, .. } => ("list_apps", filter),
            Self::Inspect { app } => ("inspect", app),
            Self::Install { apk } => ("install", apk),
            Self::Stop { app } => ("stop", app),
            Self::ClearData { app } => ("clear_data", app),
            Self::Uninstall { app } => ("uninstall", app),
            Self::ColdLaunch { app } => ("cold_launch", app),
            Self::LaunchWith { app, .. } => ("launch", app),
            Self::Kill { app } => ("kill", app),
            Self::OpenLink { url, .. } => ("open_link", url),
            Self::Permission { permission, granted, .. } => {
                (if *granted { "grant" } else { "revoke" }, permission)
            }
            Self::Rotate { orientation } => ("rotate", orientation),
            Self::Logs { app, .. } => ("logs", app.as_deref().unwrap_or_default()),
            Self::Measure => ("measure", ""),
            Self::Info => ("info", ""),
            Self::Wake => ("wake", ""),
            Self::ListNotifications { app, .. } => {
                ("list_notifications", app.as_deref().unwrap_or_default())
            }
            Self::OpenNotification { id } => ("open_notification", id),
            Self::ReadClipboard => ("read_clipboard", ""),
            Self::SetClipboard { .. } => ("set_clipboard", ""),
            Self::SetState { name, .. } => ("set_state", name.as_str()),
            Self::AddMedia { file, .. } => ("add_media", file),
            Self::Bundle { app } => ("bundle", app.as_deref().unwrap_or_default()),
            Self::StartRecording { .. } => ("start_recording", ""),
            Self::StopRecording { id } => ("stop_recording", id.as_deref().unwrap_or_default()),
            Self::ListRecordings => ("list_recordings", ""),
        }
    }
}
