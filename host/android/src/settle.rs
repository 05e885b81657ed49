//! Waits for the screen to come to rest after input.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::Result;
use thenar_screen::{Hierarchy, Screen, Snapshot};
use tokio::time::{Instant, MissedTickBehavior, interval};

use crate::Session;

/// Two frames: reading more often shows nothing new.
const PACE: Duration = Duration::from_millis(32);
/// How long a changed screen must stay the same.
const QUIET: Duration = Duration::from_millis(90);
/// How long an app gets to start reacting.
const GRACE: Duration = Duration::from_millis(700);
const BOUND: Duration = Duration::from_secs(4);

fn bare(hierarchy: &Hierarchy) -> Screen {
    Screen::whole(Arc::new(Snapshot { hierarchy: hierarchy.clone(), ..Snapshot::default() }))
}

impl Session {
    /// The screen after input, and whether it had stopped changing. `before` is the screen that the input
    /// was aimed at.
    pub async fn settle(&mut self, before: Option<&Snapshot>) -> Result<(Snapshot, bool)> {
        let start = Instant::now();
        let mut hierarchy = self.hierarchy().await?;
        let mut screen = bare(&hierarchy);
        if !self.uses_resident() {
            // The stock dump has waited for quiet, but a page that waits for the network is quiet too.
            if screen.is_loading() {
                hierarchy = self.hierarchy().await?;
                screen = bare(&hierarchy);
            }
            return Ok((self.complete(hierarchy).await?, !screen.is_loading()));
        }
        // Where the pixels are watched, the tree is not expected to change.
        let before = before.filter(|before| before.pixels.is_none()).map(|before| bare(&before.hierarchy).hash);
        let (mut since, mut pace, mut doubted) = (Instant::now(), interval(PACE), false);
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let settled = loop {
            pace.tick().await;
            let asked = Instant::now();
            hierarchy = self.hierarchy().await?;
            let next = bare(&hierarchy);
            if next.hash != screen.hash {
                (screen, since) = (next, Instant::now());
            } else if asked >= since + QUIET && !screen.is_loading() {
                if before.as_ref() != Some(&screen.hash) || doubted {
                    break true;
                }
                // The server can go on serving an old tree; a new server cannot.
                if start.elapsed() > GRACE {
                    self.restart().await;
                    doubted = true;
                    continue;
                }
            }
            if start.elapsed() > BOUND {
                break false;
            }
        };
        Ok((self.complete(hierarchy).await?, settled))
    }
}
