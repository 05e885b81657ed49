//! Turning the display for the length of a task.

use std::path::PathBuf;

use serde_json::Value;
use thenar_core::{Error, Outcome, Result, code};
use thenar_store::write_private;

use super::chore::Order;
use super::{Gate, Seat};
use crate::lease::Hold;
use crate::run::Run;

/// Holds the phone's own settings while it is turned, so that the next task restores them if this process dies.
fn note_of(run: &Run) -> PathBuf {
    run.engine.lock_of(&run.device, "rotation")
}

impl Seat {
    /// Gives a note for the task if it could not.
    pub(super) async fn restore_rotation(&mut self) -> Option<String> {
        let run = &self.run.clone();
        let values =
            serde_json::from_slice(&std::fs::read(note_of(run)).ok().filter(|_| self.lease.hold == Hold::Own)?).ok()?;
        let _grip = self.grip();
        if !self.has_hands().await.ok()? {
            return None;
        }
        self.last = None;
        match self.lease.session.set_rotation(values).await {
            Ok(()) => std::fs::remove_file(note_of(run)).ok().and(None),
            Err(error) => {
                Some(format!("The display is still turned, and the next task will try again: {}.", error.code))
            }
        }
    }
}

impl Gate {
    pub(super) async fn order_rotation(&self, seat: &mut Seat, orientation: &str) -> Result<Order> {
        let known = ["portrait", "landscape"];
        if !known.contains(&orientation) {
            return Err(Error::unknown(code::INVALID_ARGUMENT, "orientation", orientation, known));
        }
        let app = self.own_screen(seat, false).await?.app().to_owned();
        Ok(Order { doing: format!("turn {app} to {orientation}"), app, ..Order::default() })
    }

    pub(super) async fn rotate(&self, seat: &mut Seat, orientation: &str) -> Result<Value> {
        let (driver, wide, note) =
            (&seat.lease.session.driver().clone(), orientation == "landscape", note_of(&self.run));
        if !note.exists() {
            write_private(&note, &serde_json::to_vec(&driver.rotation().await?).unwrap_or_default())?;
        }
        // A tablet can be wide when it is not turned.
        let wide_at_rest = driver.display().await?.is_some_and(|size| size.width > size.height);
        let turns = u8::from(wide != wide_at_rest);
        seat.lease.session.set_rotation([Some(0), Some(turns)]).await.map_err(|error| match error.outcome {
            Outcome::Rejected => error.outcome(Outcome::Failed),
            _ => error,
        })?;
        let is_turned = || async {
            let windows = driver.windows().await?;
            Ok(windows
                .display
                .map(|area| (area.width() > area.height()) == wide)
                .unwrap_or(windows.rotation == Some(turns)))
        };
        let turned = self.confirm(seat.sent, format!("the display is in {orientation}"), is_turned).await;
        turned.map_err(|error| error.hint("The app may allow only one orientation."))?;
        let (seen, settled) = seat.settle(None).await?;
        Ok(self.change(None, &*self.reveal(seat, &seen)?, settled)?.to_json())
    }
}
