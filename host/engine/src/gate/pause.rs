//! Where a task stands still for a person who has taken the phone over.

use std::time::Duration;

use thenar_core::Result;

use super::Seat;
use crate::lease::Hold;
use crate::takeover::{Grip, taken_over};

const POLL: Duration = Duration::from_millis(40);
const NOTE: &str = "A person took the phone over during this task. What they did is not among its steps.";

impl Seat {
    /// For as long as a call is served.
    pub(super) fn grip(&self) -> Grip {
        Grip(self.lease.hands.clone())
    }

    /// Whether the task may use the phone now. If it has been a person's meanwhile, its screen is forgotten.
    pub(super) async fn has_hands(&mut self) -> Result<bool> {
        let turn = self.lease.hands.put_on(&self.run.engine, &self.run.device).await?;
        if !turn.open && std::mem::replace(&mut self.lease.turn, turn.number) != turn.number {
            (self.last, self.found, self.was_taken_over) = (None, None, true);
            self.opened_by.clear();
        }
        Ok(!turn.open)
    }

    /// Waits out a takeover. Between an action's intent and its result there is no boundary.
    pub(super) async fn boundary(&mut self) -> Result<()> {
        let is_acting = self.lease.hands.are_on() && self.run.acting.try_lock().is_err();
        if is_acting || self.has_hands().await? {
            return Ok(());
        }
        if self.lease.hold == Hold::Borrowed {
            return Err(taken_over(&self.run.device));
        }
        self.was_taken_over = true;
        self.run.set_paused(true)?;
        while !self.has_hands().await? {
            tokio::time::sleep(POLL).await;
        }
        self.run.set_paused(false)
    }

    pub(super) fn takeover_note(&self) -> Option<String> {
        self.was_taken_over.then(|| NOTE.into())
    }
}
