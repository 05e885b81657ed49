//! A session's use of the helper: when it is started, believed, started again, and given up.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Outcome, Result, code};
use thenar_device::{Feature, Input, Phone, ScreenReader, SettledScreen};
use thenar_screen::{Hierarchy, Screen, Snapshot, Source, Windows};
use tokio::time::Instant;

use crate::helper::{self, CRASHED, EVICTED, ScreenReply, Waits, failure, fault, target_moved};
use crate::look::{OTHER_APP, without_tree};
use crate::phone::HelperUse;
use crate::session::AndroidSession;
use crate::settle::{GRACE, MAX_WAIT};
use crate::{output, stock};

/// How often a first screen is read before the helper is held to disagree. One can be caught
/// between two pages.
const AGREEMENT_TRIES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    Now,
    AtRest,
}

fn waits(react: Duration, limit: Duration) -> Waits {
    Waits { react_ms: react.as_millis() as u64, limit_ms: limit.as_millis() as u64 }
}

/// Whether the error is of the helper's own, as opposed to the phone's or an app's.
fn is_helpers_fault(error: &Error) -> bool {
    error.is(code::DRIVER_FAILED) || error.is(code::DEVICE_TIMED_OUT)
}

/// Waiting does not bring a display that is off to show anything.
fn is_awake(snapshot: &Snapshot) -> bool {
    snapshot.windows.awake != Some(false)
}

/// Whether the tree shows the app that has the focus, where its window is.
fn agrees(snapshot: &Snapshot) -> bool {
    let frame = snapshot.windows.frame;
    !snapshot.is_of_other_app() && frame.is_none_or(|frame| frame.overlaps(snapshot.front_area()))
}

impl AndroidSession {
    /// Goes on with another driver, unless the operator wants no other.
    async fn give_up_helper(&mut self, why: Error) -> Result<()> {
        self.helper.stop().await;
        self.check_connection()?;
        if self.phone.drivers.helper == HelperUse::Only {
            return Err(why);
        }
        tracing::warn!(code = %why.code, "the helper failed, so another driver takes over");
        failure::record(&self.files.helper_failure, &why.message);
        self.uses_helper = false;
        self.note(format!("Using the {} driver, because {}.", self.abilities().name, why.message));
        Ok(())
    }

    /// Whether the helper is up, starting it if it is the driver in use.
    pub(crate) async fn start_helper(&mut self) -> Result<bool> {
        self.check_connection()?;
        if !self.uses_helper || self.helper.is_running() {
            return Ok(self.uses_helper);
        }
        self.resident.stop().await;
        // Another tool's resident server has the phone, and may be shared.
        if self.jar.is_some() && self.resident.answers().await {
            self.uses_helper = false;
            return Ok(false);
        }
        match self.helper.start().await {
            Ok(()) => Ok(true),
            Err(error) if error.is(code::DRIVER_CONFLICT) || error.is(code::STORAGE_FAILED) => {
                Err(error)
            }
            Err(error) => {
                let why = error.message.trim_start_matches("the helper ");
                let why =
                    if error.is(code::DRIVER_FAILED) { format!("it {why}") } else { why.into() };
                self.give_up_helper(fault(format!("did not start: {why}"))).await?;
                Ok(false)
            }
        }
    }

    async fn windows_of(&mut self, reply: &ScreenReply) -> Result<Windows> {
        // Until it is proven, the helper is not its own witness.
        if self.helper.is_proven
            && let Some(dump) = &reply.screen.window_manager
        {
            let windows = output::windows(&dump.whole, &dump.windows);
            if windows.focus.is_some() && windows.keyboard.is_some() {
                return Ok(windows);
            }
        }
        self.phone.windows().await
    }

    async fn screen_of(&mut self, reply: ScreenReply) -> Result<SettledScreen> {
        let windows = self.windows_of(&reply).await?;
        self.windows = Some(windows.clone());
        let mut hierarchy = Hierarchy::of_windows(reply.screen.windows, self.helper.hints())?;
        hierarchy.keep_display(windows.display_id);
        let mut snapshot = Snapshot {
            windows,
            toasts: reply.screen.toasts,
            source: Source::AllWindowsAndUnderKeyboard,
            ..self.snapshot_of(hierarchy)
        };
        snapshot.drop_system_bars();
        Ok(SettledScreen { snapshot, at_rest: reply.at_rest })
    }

    async fn settled_screen(&mut self, react: Duration, limit: Duration) -> Result<SettledScreen> {
        let reply = self.helper.settle(waits(react, limit)).await?;
        self.screen_of(reply).await
    }

    /// The helper knows a spinner, but not every page that has yet to show its content.
    async fn loaded_screen(&mut self) -> Result<SettledScreen> {
        let start = Instant::now();
        let mut screen = self.settled_screen(Duration::ZERO, MAX_WAIT).await?;
        while screen.at_rest
            && is_awake(&screen.snapshot)
            && Screen::whole(Arc::new(screen.snapshot.clone())).is_loading()
        {
            let Some(left) = MAX_WAIT.checked_sub(start.elapsed()) else {
                return Ok(SettledScreen { at_rest: false, ..screen });
            };
            screen = self.settled_screen(left, left).await?;
        }
        Ok(screen)
    }

    async fn agreed_screen(&mut self, moment: Moment) -> Result<SettledScreen> {
        let mut screen = match moment {
            Moment::Now => {
                let reply = self.helper.screen().await?;
                self.screen_of(reply).await?
            }
            Moment::AtRest => self.loaded_screen().await?,
        };
        if screen.snapshot.hierarchy.has_empty_web_view() {
            screen = self.settled_screen(Duration::ZERO, MAX_WAIT).await?;
        }
        for _ in 1..AGREEMENT_TRIES {
            if is_awake(&screen.snapshot) && !agrees(&screen.snapshot) {
                screen = self.settled_screen(Duration::ZERO, MAX_WAIT).await?;
            }
        }

        let snapshot = &screen.snapshot;
        let windows = &snapshot.windows;
        // With no frame, the focus is only a guess from the last resumed activity.
        let can_be_compared = windows.frame.is_some() && is_awake(snapshot);
        if can_be_compared && !self.helper.is_proven {
            if !agrees(snapshot) {
                return Err(fault("sees another screen than the window manager has in front"));
            }
            self.helper.is_proven = true;
        }
        if can_be_compared && snapshot.is_of_other_app() {
            screen.snapshot = without_tree(screen.snapshot, OTHER_APP)?;
        } else if snapshot.hierarchy.is_empty() {
            return Err(stock::unreadable("no window is active").hint("Wake and unlock the phone."));
        }
        Ok(screen)
    }

    /// `None` if another driver must read it. A helper that fails is started again once.
    pub(crate) async fn helper_screen(&mut self, moment: Moment) -> Result<Option<SettledScreen>> {
        let mut has_restarted = false;
        while self.start_helper().await? {
            match self.agreed_screen(moment).await {
                Ok(screen) => {
                    self.is_blind = Screen::whole(Arc::new(screen.snapshot.clone())).is_blind();
                    return Ok(Some(screen));
                }
                // That is no fault of the helper's, and would end any other driver too.
                Err(error) if error.details.contains_key(EVICTED) => {
                    if has_restarted {
                        return Err(stock::conflict());
                    }
                    has_restarted = true;
                }
                // One that has never worked would only fail again.
                Err(error) if is_helpers_fault(&error) => {
                    if has_restarted || !self.helper.is_proven {
                        self.give_up_helper(error).await?;
                    } else {
                        has_restarted = true;
                        self.helper.stop().await;
                    }
                }
                Err(error) => {
                    self.helper.forget_screen();
                    return Err(error);
                }
            }
        }
        Ok(None)
    }

    /// No other driver takes over an input that was judged for this one.
    pub(crate) async fn send_by_helper(&mut self, input: &Input) -> Result<()> {
        let is_unaimed = helper::needs_no_screen(input) && !self.helper.has_screen();
        let is_up = if is_unaimed {
            self.start_helper().await.map_err(|error| error.outcome(Outcome::Rejected))?
        } else {
            self.helper.is_running()
        };
        if !is_up {
            return Err(target_moved("the helper has ended since the screen was read"));
        }
        // Where the pixels are watched, the tree is not expected to change.
        let react = if self.is_blind { Duration::ZERO } else { GRACE };
        let Err(error) = self.helper.send(input, self.display(), waits(react, MAX_WAIT)).await
        else {
            return Ok(());
        };
        if error.details.contains_key(CRASHED)
            && self.give_up_helper(error.clone()).await.is_ok()
            && error.outcome == Outcome::Rejected
        {
            return Err(target_moved(&error.message));
        }
        Err(error)
    }

    /// Android gives its commands no way to the clipboard.
    pub(crate) async fn helper_for_clipboard(&mut self) -> Result<&mut helper::Helper> {
        if !self.start_helper().await? {
            return Err(Feature::Clipboard.unsupported(crate::features::HELPER));
        }
        Ok(&mut self.helper)
    }

    /// `None` if the helper cannot tell, which leaves it to a command.
    pub(crate) async fn helper_labels(&mut self) -> Option<Vec<(String, String)>> {
        if !self.start_helper().await.ok()? {
            return None;
        }
        let labels = self.helper.app_labels().await;
        labels.inspect_err(|error| self.note_lack("give apps' labels", error)).ok()
    }

    /// The same for a screenshot.
    pub(crate) async fn helper_screenshot(&mut self) -> Option<Vec<u8>> {
        if !self.uses_helper || self.display() != 0 || !self.helper.is_running() {
            return None;
        }
        let png = self.helper.screenshot().await;
        png.inspect_err(|error| self.note_lack("take a screenshot", error)).ok()
    }

    fn note_lack(&mut self, what: &str, why: &Error) {
        self.note(format!("The helper could not {what}, because {}.", why.message));
    }
}
