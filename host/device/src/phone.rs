//! The facts that a phone gives. Asking changes nothing, so it needs no lease.

use std::collections::BTreeMap;

use async_trait::async_trait;
use thenar_core::{Crash, Result, Stream};
use thenar_screen::{Rect, Windows};
use tokio::time::Instant;

use crate::facts::{
    Battery, Identity, Installed, LaunchEntry, LogExcerpt, LogQuery, PackageKind, Panel, Rotation,
    Size,
};
use crate::session::{DriverChoice, DriverFiles, Session};
use crate::state::{Notification, Setting};

#[async_trait]
pub trait Apps: Send + Sync {
    fn settings_panels(&self) -> &'static [Panel];
    async fn packages(&self, kind: PackageKind) -> Result<Vec<String>>;
    /// `None` if it is not installed.
    async fn package(&self, package: &str) -> Result<Option<Installed>>;
    /// `None` if the phone does not say.
    async fn is_running(&self, package: &str) -> Result<Option<bool>>;
    async fn launchables(&self) -> Result<Vec<LaunchEntry>>;
    /// What opens this package, if anything does.
    async fn entry_of(&self, package: &str) -> Result<Option<LaunchEntry>>;
    /// The activity of this package that a browser could hand this link to.
    async fn link_entry(&self, package: &str, url: &str) -> Result<Option<LaunchEntry>>;
    /// The package of the home screen.
    async fn launcher(&self) -> Result<Option<String>>;
}

#[async_trait]
pub trait Diagnostics: Send + Sync {
    async fn log(&self, query: &LogQuery<'_>) -> Result<LogExcerpt>;
    /// The apps that have crashed or stopped responding since then, by the phone's own clock.
    async fn crashes_since(&self, since: Instant) -> Result<Vec<Crash>>;
    /// By name. What the phone does not give is left out.
    async fn metrics(&self) -> Result<BTreeMap<&'static str, f64>>;
}

#[async_trait]
pub trait PhoneState: Send + Sync {
    /// The value that this setting has now.
    async fn setting(&self, which: &Setting) -> Result<Setting>;

    /// Those of the apps for which `wanted` is true, the newest first.
    async fn notifications(
        &self,
        wanted: &(dyn for<'a> Fn(&'a str) -> bool + Sync),
    ) -> Result<Vec<Notification>>;

    /// Where a file of this name is put.
    fn media_path(&self, name: &str) -> String;

    /// Whether apps can pick the file of this name.
    async fn has_media(&self, name: &str) -> Result<bool>;
}

#[async_trait]
pub trait Phone: Apps + Diagnostics + PhoneState {
    async fn identity(&self) -> Result<Identity>;
    /// The cheap probe: the focus, the keyboard, the lock and the windows on top.
    async fn windows(&self) -> Result<Windows>;
    async fn display(&self) -> Result<Option<Size>>;
    async fn rotation(&self) -> Result<Rotation>;
    async fn battery(&self) -> Result<Option<Battery>>;
    /// Whether a service such as TalkBack is on, which some drivers suspend while they read.
    async fn has_accessibility_service(&self) -> Result<bool>;
    /// A PNG of the display, unmasked.
    async fn screenshot(&self) -> Result<Vec<u8>>;
    /// The display as bare H.264, for this long or until the stream is dropped.
    async fn record_screen(&self, seconds: u32) -> Result<Box<dyn Stream>>;
    /// The same at a rate for watching, for as long as the phone allows. `display` is as it is turned now.
    async fn stream_screen(&self, display: Rect) -> Result<Box<dyn Stream>>;
    /// Its sound, through scrcpy's server, which is given with its version.
    async fn stream_sound(&self, server: &[u8], version: &str) -> Result<Box<dyn OpusPackets>>;
    fn driver_choice(&self, identity: &Identity, files: &DriverFiles) -> DriverChoice;
    fn session(&self, files: DriverFiles) -> Box<dyn Session>;
}

/// Dropping it gives the phone its speaker back.
#[async_trait]
pub trait OpusPackets: Send {
    /// With its time since some start.
    async fn next(&mut self) -> Result<(std::time::Duration, Vec<u8>)>;
}
