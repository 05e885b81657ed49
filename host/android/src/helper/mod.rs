//! thenar's own program on the phone. `helper/README.md` has its protocol.

pub(crate) mod failure;
mod frames;
mod process;
mod replies;
mod requests;

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use thenar_core::{Error, Outcome, Result, code};
use thenar_device::{Abilities, Input};
use thenar_screen::Hints;
use tracing::Instrument;

use crate::shell::{QUICK, SLOW, Shell, within};
use frames::Frame;
use process::Process;
pub(crate) use replies::{ScreenReply, target_moved};
use requests::Operation;
pub(crate) use requests::{Waits, needs_no_screen};

pub(crate) const ABILITIES: Abilities = Abilities {
    name: "helper",
    reads_all_windows: true,
    reads_moving_screens: true,
    types_any_text: true,
    checks_target: true,
    keeps_accessibility_services: true,
};

/// The detail of an error that says that the helper itself has a fault on this phone.
pub(crate) const CRASHED: &str = "crashed";
/// The detail of an error that says that another program has ended the helper, to have the phone.
pub(crate) const EVICTED: &str = "evicted";

pub(crate) fn fault(why: impl std::fmt::Display) -> Error {
    Error::new(code::DRIVER_FAILED, format!("the helper {why}")).hint(
        "Run thenar doctor --exercise and report what it prints. To do without the helper, set \
         driver.mode to \"stock\" in config.toml.",
    )
}

/// Ends the helper of any thenar process on this phone.
pub(crate) async fn kill(shell: &Shell) {
    let _ = shell.read(&["pkill", "-f", process::MAIN_CLASS]).await;
}

pub(crate) struct Helper {
    shell: Shell,
    /// It exists while a helper that some thenar process started may be running.
    marker: PathBuf,
    /// The helper lives as long as this. `None` if this session has none.
    process: Option<Process>,
    /// Its screen has been seen to agree with the window manager.
    pub is_proven: bool,
    /// Ids go on rising when the helper is started again, so that none means two screens.
    last_id: u64,
    /// The request that was answered with the last screen, if no input has been sent since.
    last_screen: Option<u64>,
    /// The input whose second reply, the screen that follows it, has not been read.
    settling: Option<u64>,
    /// The number of the newest toast on any screen so far.
    last_toast: u64,
    /// Toasts up to this number were shown before the last input, and say nothing of it.
    last_stale_toast: u64,
}

impl Helper {
    pub fn new(shell: Shell, marker: PathBuf) -> Self {
        Self {
            shell,
            marker,
            process: None,
            is_proven: false,
            last_id: 0,
            last_screen: None,
            settling: None,
            last_toast: 0,
            last_stale_toast: 0,
        }
    }

    /// Whether it was running when that was last noticed.
    pub fn is_ours(&self) -> bool {
        self.process.is_some()
    }

    /// Notices if it has ended, as it does when another thenar process takes the phone.
    pub fn is_running(&mut self) -> bool {
        if self.process.take_if(|process| process.has_ended()).is_some() {
            self.settling = None;
        }
        self.process.is_some()
    }

    pub fn forget_screen(&mut self) {
        self.last_screen = None;
        self.settling = None;
    }

    pub fn forget_toasts(&mut self) {
        self.last_stale_toast = self.last_toast;
    }

    pub fn has_screen(&self) -> bool {
        self.last_screen.is_some()
    }

    pub fn hints(&self) -> Hints {
        let is_old = self.process.as_ref().is_some_and(|process| process.api_level < 26);
        if is_old { Hints::Missing } else { Hints::Given }
    }

    /// Before Android 11 it sees and touches only the main display.
    pub fn reaches(&self, display: u32) -> bool {
        display == 0 || self.process.as_ref().is_some_and(|process| process.api_level >= 30)
    }

    pub async fn start(&mut self) -> Result<()> {
        self.stop().await;
        process::install(&self.shell).await?;
        let process = match Process::start(&self.shell).await {
            // A thenar with another data folder leaves no marker here.
            Err(error) if error.is(code::DRIVER_CONFLICT) => {
                kill(&self.shell).await;
                Process::start(&self.shell).await?
            }
            started => started?,
        };
        std::fs::write(&self.marker, "")
            .map_err(|cause| Error::storage(self.marker.display(), cause))?;
        self.process = Some(process);
        self.is_proven = false;
        self.last_toast = 0;
        self.last_stale_toast = 0;
        Ok(())
    }

    /// Ends this session's helper, or the one that another thenar process has left idle.
    pub async fn stop(&mut self) {
        self.settling = None;
        let has_ended = match self.process.take() {
            Some(process) => process.end().await,
            None => false,
        };
        if !has_ended && self.marker.exists() {
            kill(&self.shell).await;
        }
        let _ = std::fs::remove_file(&self.marker);
    }

    /// Sends the operation, if there is one, and reads the next reply to the request `id`. The
    /// helper is dropped if the stream can no longer be trusted.
    async fn exchange(
        &mut self,
        id: u64,
        operation: Option<&Operation<'_>>,
        limit: Duration,
    ) -> Result<Frame> {
        // If this future is dropped half way, the process goes with it.
        let mut process = self.process.take().ok_or_else(|| fault("is not running"))?;
        let line = operation.map_or("helper, the screen after it".into(), Operation::loggable);
        let exchange = within(limit, "a request to the helper", async {
            if let Some(operation) = operation {
                process.frames.send(&operation.to_json(id)).await?;
            }
            process.reply_to(id).await
        });
        let frame = exchange.instrument(tracing::debug_span!("command", %line)).await;
        let frame = frame.map_err(|error| error.outcome(Outcome::Unknown))?;
        self.process = Some(process);
        replies::check(&frame.json)?;
        Ok(frame)
    }

    async fn request(&mut self, operation: &Operation<'_>, limit: Duration) -> Result<Frame> {
        self.settling = None;
        self.last_id += 1;
        self.exchange(self.last_id, Some(operation), limit).await
    }

    fn keep_screen(&mut self, frame: Frame) -> Result<ScreenReply> {
        let mut reply: ScreenReply = parse(frame)?;
        let toasts = &mut reply.screen.toasts;
        toasts.retain(|toast| toast.number > self.last_stale_toast);
        self.last_toast = toasts.last().map_or(self.last_toast, |toast| toast.number);
        self.last_screen = Some(self.last_id);
        Ok(reply)
    }

    pub async fn screen(&mut self) -> Result<ScreenReply> {
        self.last_screen = None;
        let frame = self.request(&Operation::Screen, SLOW).await?;
        self.keep_screen(frame)
    }

    /// The screen at rest. After an input it is already on its way, with that input's waits.
    pub async fn settle(&mut self, waits: Waits) -> Result<ScreenReply> {
        self.last_screen = None;
        let frame = match self.settling.take() {
            Some(input) => self.exchange(input, None, SLOW).await?,
            None => self.request(&Operation::Settle(waits), SLOW).await?,
        };
        self.keep_screen(frame)
    }

    /// Sends the input once, if its target is still the one on the last screen.
    pub async fn send(&mut self, input: &Input, display: u32, waits: Waits) -> Result<()> {
        let operation = Operation::input(input, display, self.last_screen.take(), waits);
        self.request(&operation, QUICK + requests::duration_of(input)).await?;
        self.settling = Some(self.last_id);
        Ok(())
    }

    pub async fn clipboard(&mut self) -> Result<String> {
        let reply: replies::ClipboardReply =
            parse(self.request(&Operation::Clipboard, QUICK).await?)?;
        Ok(reply.text)
    }

    pub async fn set_clipboard(&mut self, text: &str) -> Result<()> {
        self.request(&Operation::SetClipboard { text }, QUICK).await.map(drop)
    }

    /// A PNG of the main display.
    pub async fn screenshot(&mut self) -> Result<Vec<u8>> {
        Ok(self.request(&Operation::Screenshot, SLOW).await?.attachment)
    }

    /// Each app's label and package.
    pub async fn app_labels(&mut self) -> Result<Vec<(String, String)>> {
        let reply: replies::AppsReply = parse(self.request(&Operation::Apps, SLOW).await?)?;
        Ok(reply.labels())
    }
}

fn parse<T: DeserializeOwned>(frame: Frame) -> Result<T> {
    // The parser's own message could quote the screen.
    serde_json::from_value(frame.json).map_err(|_| fault("gave a reply that lacks a field"))
}
