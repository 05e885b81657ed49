//! Waits for the screen to come to rest after input, for the drivers that cannot do so themselves.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::Result;
use thenar_device::{ScreenReader, SettledScreen};
use thenar_screen::{Hierarchy, Screen, Snapshot, Windows};
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::session::AndroidSession;

/// Two frames: reading more often shows nothing new.
const READ_INTERVAL: Duration = Duration::from_millis(32);
/// How long a changed screen must stay the same.
const QUIET: Duration = Duration::from_millis(90);
/// How long an app gets to start reacting.
pub(crate) const GRACE: Duration = Duration::from_millis(700);
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(4);

impl AndroidSession {
    fn screen_without_windows(&self, hierarchy: &Option<Hierarchy>) -> Screen {
        Screen::whole(Arc::new(self.snapshot_of(hierarchy.clone().unwrap_or_default())))
    }

    /// `before` is the screen that the input was aimed at.
    pub(crate) async fn wait_for_rest(
        &mut self,
        before: Option<&Snapshot>,
    ) -> Result<SettledScreen> {
        let start = Instant::now();
        let mut hierarchy = self.hierarchy().await?;
        let mut screen = self.screen_without_windows(&hierarchy);
        if !self.abilities().reads_moving_screens {
            // The stock dump has waited for quiet, but a page that waits for the network is quiet
            // too.
            if hierarchy.is_some() && screen.is_loading() {
                hierarchy = self.hierarchy().await?;
                screen = self.screen_without_windows(&hierarchy);
            }
            return Ok(SettledScreen {
                snapshot: self.complete(hierarchy).await?,
                at_rest: !screen.is_loading(),
            });
        }
        // Where the pixels are watched, the tree is not expected to change.
        let before = before.filter(|before| before.pixels.is_none()).map(|before| {
            Screen::whole(Arc::new(Snapshot { windows: Windows::default(), ..before.clone() }))
        });
        let mut since = Instant::now();
        let mut has_restarted_server = false;
        let mut pace = interval(READ_INTERVAL);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let at_rest = loop {
            pace.tick().await;
            let asked = Instant::now();
            hierarchy = self.hierarchy().await?;
            let next = self.screen_without_windows(&hierarchy);
            if next.differs_from(&screen) {
                screen = next;
                since = Instant::now();
            } else if asked >= since + QUIET && !screen.is_loading() {
                if before.as_ref().is_none_or(|before| screen.differs_from(before))
                    || has_restarted_server
                {
                    break true;
                }
                // The server can go on serving an old tree; a new server cannot.
                if start.elapsed() > GRACE {
                    self.restart_resident().await;
                    has_restarted_server = true;
                    continue;
                }
            }
            if start.elapsed() > MAX_WAIT {
                break false;
            }
        };
        Ok(SettledScreen { snapshot: self.complete(hierarchy).await?, at_rest })
    }
}
