//! Reading a phone's screen and sending it input, which only one holder does at a time.

use std::path::PathBuf;

use async_trait::async_trait;
use thenar_core::Result;
use thenar_screen::{Snapshot, Windows};
use thenar_store::Receipt;

use crate::command::{Command, Delivery, Privacy};
use crate::state::Feature;

/// What a driver says that it can do.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub name: &'static str,
    /// Else it reads only the active window.
    pub reads_all_windows: bool,
    /// Else a read waits until the screen is at rest.
    pub reads_moving_screens: bool,
    /// Else it types only printable ASCII.
    pub types_any_text: bool,
    /// Just before it sends input, it checks on the phone that the target is still the one on the
    /// screen that was read last. If not, the error is `SCREEN_CHANGED`, and nothing is sent.
    pub checks_target: bool,
    /// Else services such as TalkBack stop while it reads the screen.
    pub keeps_accessibility_services: bool,
}

/// The detail of such an error that says that the page is the same, so that the target can be
/// looked for again.
pub const TARGET_MOVED: &str = "moved";

/// The files by which thenar's processes tell one another of the drivers on one phone.
#[derive(Clone, Debug)]
pub struct DriverFiles {
    /// It exists while a resident server that one of them started may be running.
    pub resident_marker: PathBuf,
    /// The same for the helper.
    pub helper_marker: PathBuf,
    /// It says why the helper failed, so that the next process need not find out again.
    pub helper_failure: PathBuf,
}

/// The driver that a task on a phone starts with.
#[derive(Clone, Debug)]
pub struct DriverChoice {
    pub abilities: Abilities,
    /// Why a better one is not used.
    pub held_back_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drivers {
    /// The best that the operator allows on this phone.
    Best,
    /// Only what needs nothing running on the phone, and so nothing of a paused task's.
    Basic,
}

pub struct SettledScreen {
    pub snapshot: Snapshot,
    /// False if it was still changing when the wait ended.
    pub at_rest: bool,
}

#[async_trait]
pub trait ScreenReader: Send + Sync {
    /// Those of the driver in use, which changes if a better one fails.
    fn abilities(&self) -> Abilities;
    /// What it would take to do this. `None` if the phone and the driver in use can.
    async fn needs(&mut self, feature: Feature) -> Result<Option<&'static str>>;

    async fn clipboard(&mut self) -> Result<String>;

    /// Fails once the phone has been away, since its screen is then unknown.
    fn check_connection(&mut self) -> Result<()>;
    async fn read(&mut self) -> Result<Snapshot>;
    /// The screen after input. `before` is the screen that the input was aimed at.
    async fn settle(&mut self, before: Option<&Snapshot>) -> Result<SettledScreen>;
    /// A PNG of the display, unmasked.
    async fn screenshot(&mut self) -> Result<Vec<u8>>;
    /// Each app's label and package, as far as the driver or the launcher tells them.
    async fn app_labels(&mut self) -> Result<Vec<(String, String)>>;
}

#[async_trait]
pub trait InputSender: Send + Sync {
    /// Refuses text that the driver in use cannot type, or not as privately as it must be.
    async fn check_text(&mut self, text: &str, privacy: Privacy) -> Result<()>;
    /// Says which windows the next input is for, if they were not read with a hierarchy.
    fn aim_at(&mut self, windows: Windows);
    /// Sends the command once. Input is aimed at the screen that was read last.
    /// An error's outcome says whether it may have arrived.
    async fn send(&mut self, command: &Command, stored: &Receipt) -> Result<Delivery>;
}

/// It outlasts a task, so that what its driver runs on the phone can serve the next.
#[async_trait]
pub trait Session: ScreenReader + InputSender {
    async fn begin(&mut self, drivers: Drivers) -> Result<()>;
    /// Ends a task, and gives what its caller should know.
    fn end(&mut self) -> Vec<String>;
    /// Whether it keeps something running on the phone.
    fn holds_server(&self) -> bool;
    /// Stops that, so that other tools can read the screen.
    async fn release(&mut self);
}
