//! Reading the screen: the hierarchy, the windows, and whether the two agree.

use thenar_core::{Result, code};
use thenar_device::{Phone, ScreenReader, Session};
use thenar_screen::{Hierarchy, Snapshot, Source, Windows};
use tokio::time::Instant;

use crate::driver::Driver;
use crate::resident::FAULT;
use crate::session::AndroidSession;
use crate::stock;

const RESTLESS: &str = "the screen never rests long enough for the stock dump";
pub(crate) const OTHER_APP: &str = "the phone's dump shows another app than the one in front";

impl AndroidSession {
    /// A snapshot of the hierarchy alone, as it is at this moment.
    pub(crate) fn snapshot_of(&self, hierarchy: Hierarchy) -> Snapshot {
        Snapshot {
            hierarchy,
            source: if self.abilities().reads_all_windows {
                Source::AllWindows
            } else {
                Source::ActiveWindow
            },
            read_at: Some(Instant::now().into_std()),
            minute_of_day: self.phone.minute_of_day(),
            ..Snapshot::default()
        }
    }

    /// `None` if the screen does not rest for the stock dump.
    pub(crate) async fn hierarchy(&mut self) -> Result<Option<Hierarchy>> {
        // A helper that some thenar process left idle would block either driver.
        self.helper.stop().await;
        let mut restarted = false;
        while self.start_resident().await? {
            match self.resident.dump().await {
                Err(error) if error.is(FAULT) || error.is(code::DEVICE_TIMED_OUT) => {
                    if restarted {
                        self.fall_back(&error).await;
                    }
                    restarted = true;
                    self.resident.stop().await;
                    self.resident_is_up = false;
                }
                read => return read,
            }
        }
        // A server that some thenar process left idle would block the stock dump.
        self.resident.stop().await;
        if self.windows.is_none() || self.restless.is_some() {
            let windows = self.phone.windows().await?;
            // The dump takes 11 s to give up, and would do so again on the same page.
            let is_same_page = self.restless.is_some() && self.restless == windows.focus;
            self.windows = Some(windows);
            if is_same_page {
                return Ok(None);
            }
        }
        self.stock.dump().await
    }

    /// The windows after a dump. The stock dump locks a locked display at the rotation that an app
    /// has forced, and that is undone here.
    async fn windows_after_dump(&mut self) -> Result<Windows> {
        let mut windows = self.phone.windows().await?;
        let locked_before = self.windows.as_ref().and_then(|before| before.locked_rotation);
        if let (Some(before), Some(now)) = (locked_before, windows.locked_rotation)
            && before != now
            && self.abilities().name == stock::ABILITIES.name
            && self
                .windows
                .as_ref()
                .is_some_and(|then| then.rotation == Some(now) || then.focus != windows.focus)
        {
            self.phone
                .shell
                .read(&["settings", "put", "system", "user_rotation", &before.to_string()])
                .await?;
            windows.locked_rotation = Some(before);
        }
        Ok(self.windows.insert(windows).clone())
    }

    async fn with_windows(&mut self, hierarchy: Option<Hierarchy>) -> Result<Snapshot> {
        let is_restless = hierarchy.is_none();
        let mut snapshot = self.snapshot_of(hierarchy.unwrap_or_default());
        snapshot.windows = self.windows_after_dump().await?;
        snapshot.hierarchy.keep_display(snapshot.windows.display_id);
        self.restless = if is_restless { snapshot.windows.focus.clone() } else { None };
        if is_restless { without_tree(snapshot, RESTLESS) } else { Ok(snapshot) }
    }

    /// Adds the windows to a hierarchy, reading again if the two are of different moments.
    pub(crate) async fn complete(&mut self, hierarchy: Option<Hierarchy>) -> Result<Snapshot> {
        let mut snapshot = self.with_windows(hierarchy).await?;
        if snapshot.is_of_other_app() || snapshot.hierarchy.has_empty_web_view() {
            let hierarchy = self.hierarchy().await?;
            snapshot = self.with_windows(hierarchy).await?;
        }
        // A resident server's tree can stay stale until it is started again.
        if snapshot.is_of_other_app() && self.holds_server() {
            self.restart_resident().await;
            let hierarchy = self.hierarchy().await?;
            snapshot = self.with_windows(hierarchy).await?;
        }
        self.check_connection()?;
        // With no frame, the focus is only a guess from the last resumed activity.
        if snapshot.is_of_other_app() && snapshot.windows.frame.is_some() {
            return without_tree(snapshot, OTHER_APP);
        }
        Ok(snapshot)
    }
}

/// The window in front as a blank, for its pixels to fill.
pub(crate) fn without_tree(snapshot: Snapshot, why: &'static str) -> Result<Snapshot> {
    let windows = &snapshot.windows;
    let focus = windows.focus.as_ref().filter(|focus| !focus.package.is_empty());
    let Some(focus) = focus else { return Err(stock::unreadable(why)) };
    let Some(frame) = windows.frame.or(windows.display) else { return Err(stock::unreadable(why)) };
    let hierarchy = Hierarchy::blank(&focus.package, frame);
    Ok(Snapshot { hierarchy, source: Source::NoTree(why), ..snapshot })
}
