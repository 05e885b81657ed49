use serde::Serialize;

use crate::Capability;

/// Something a skill asks of the phone that does not go through its screen.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceOp {
    ListApps { filter: String, kind: String, limit: u32 },
    Inspect { app: String },
    Install { apk: String },
    Stop { app: String },
    ClearData { app: String },
    Uninstall { app: String },
    ColdLaunch { app: String },
    OpenLink { app: String, url: String },
    Permission { app: String, permission: String, granted: bool },
    Rotate { orientation: String },
    Logs { app: Option<String>, level: String, lines: u32 },
    Measure,
    Bundle { app: Option<String> },
    StartRecording { video: bool, audio: bool, seconds: u32 },
    StopRecording { id: Option<String> },
    ListRecordings,
}

impl DeviceOp {
    pub fn capability(&self) -> Capability {
        match self {
            Self::ListApps { .. } | Self::Inspect { .. } => Capability::Inspect,
            Self::Install { .. } => Capability::Install,
            Self::Stop { .. } | Self::ClearData { .. } | Self::Uninstall { .. } => {
                Capability::Lifecycle
            }
            Self::ColdLaunch { .. }
            | Self::OpenLink { .. }
            | Self::Permission { .. }
            | Self::Rotate { .. } => Capability::Setup,
            Self::Logs { .. } => Capability::Logs,
            Self::Measure => Capability::Metrics,
            Self::Bundle { .. } => Capability::Bundle,
            Self::StartRecording { .. } | Self::StopRecording { .. } | Self::ListRecordings => {
                Capability::Recording
            }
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
            Self::OpenLink { url, .. } => ("open_link", url),
            Self::Permission { permission, granted, .. } => {
                (if *granted { "grant" } else { "revoke" }, permission)
            }
            Self::Rotate { orientation } => ("rotate", orientation),
            Self::Logs { app, .. } => ("logs", app.as_deref().unwrap_or_default()),
            Self::Measure => ("measure", ""),
            Self::Bundle { app } => ("bundle", app.as_deref().unwrap_or_default()),
            Self::StartRecording { .. } => ("start_recording", ""),
            Self::StopRecording { id } => ("stop_recording", id.as_deref().unwrap_or_default()),
            Self::ListRecordings => ("list_recordings", ""),
        }
    }
}
