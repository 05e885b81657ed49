//! What phones say of themselves and of their apps.

use serde::{Deserialize, Serialize};
use thenar_core::Crash;

/// Who a phone is.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The same over USB and Wi-Fi, until the phone restarts. `None` if the phone does not say.
    pub boot_id: Option<String>,
    /// The maker's serial number. `None` if the phone does not say.
    pub serial: Option<String>,
    pub model: String,
    pub android: String,
    pub api_level: Option<u32>,
    pub emulator: bool,
    /// Android has finished starting.
    pub booted: bool,
    /// Such as `zh-Hans-CN`. Empty if the phone does not say.
    pub locale: String,
}

impl Identity {
    /// Such as `zh`.
    pub fn language(&self) -> &str {
        self.locale.split(['-', '_']).next().unwrap_or_default()
    }
}

/// In pixels, with the phone upright.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Battery {
    pub percent: u32,
    pub charging: Option<bool>,
    pub celsius: Option<f32>,
    pub millivolts: Option<i32>,
}

/// The phone's two settings for rotation. `None` is a setting with no value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rotation {
    /// 1 if the display turns by itself.
    pub automatic: Option<u8>,
    /// How it is turned otherwise.
    pub quarter_turns: Option<u8>,
}

/// An app on a phone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Installed {
    pub version_name: Option<String>,
    pub version_code: Option<u64>,
    pub system: Option<bool>,
    pub enabled: Option<bool>,
    pub stopped: Option<bool>,
    pub installer: Option<String>,
    /// The permissions that it asks for.
    #[serde(skip)]
    pub requested: Vec<String>,
    /// The permissions that the user has granted.
    #[serde(skip)]
    pub granted: Vec<String>,
}

/// What an APK says of itself.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Apk {
    pub app: String,
    pub version_name: Option<String>,
    pub version_code: Option<u64>,
    pub bytes: u64,
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackageKind {
    All,
    InstalledByUser,
}

/// An activity that a launcher would show, or that a link opens.
#[derive(Clone, Debug)]
pub struct LaunchEntry {
    /// `PACKAGE/ACTIVITY`.
    pub component: String,
    pub category: &'static str,
}

impl LaunchEntry {
    pub fn package(&self) -> &str {
        self.component.split('/').next().unwrap_or_default()
    }
}

/// A page of Settings that can be opened directly.
#[derive(Clone, Copy, Debug)]
pub struct Panel {
    pub name: &'static str,
    /// The intent's action.
    pub action: &'static str,
}

/// Whose lines of the log are wanted.
pub enum LogScope<'a> {
    App(&'a str),
    /// All but the lines that come from, or speak of, an app for which this is true.
    AllBut(&'a (dyn Fn(&str) -> bool + Sync)),
}

pub struct LogQuery<'a> {
    pub scope: LogScope<'a>,
    /// The lowest that is wanted, from 0 for verbose to 5 for fatal.
    pub level: usize,
    pub max_lines: usize,
    pub max_bytes: usize,
    /// Each line passes through it before it is cut to length.
    pub clean: &'a (dyn Fn(&str) -> String + Sync),
}

/// The end of a log.
pub struct LogExcerpt {
    pub text: String,
    pub lines: usize,
    /// Older lines that matched were left out.
    pub truncated: bool,
    /// With `summary` as the app wrote it.
    pub crashes: Vec<Crash>,
}
