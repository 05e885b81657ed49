//! A planner's rounds.

use rusqlite::params;
use thenar_core::{Error, Event, Round, RoundStatus};

use crate::database::{Db, json};

impl Db<'_> {
    pub(crate) fn rounds(self, task: &str) -> rusqlite::Result<Vec<Round>> {
        self.records("SELECT record FROM rounds WHERE task = ? ORDER BY number", [task])
    }

    pub(crate) fn save_round(self, task: &str, round: &Round) -> rusqlite::Result<()> {
        let sql = "SELECT record FROM rounds WHERE task = ? AND number = ?";
        let before: Option<Round> = self.records(sql, params![task, round.number])?.pop();
        self.run(
            "INSERT OR REPLACE INTO rounds VALUES (?, ?, ?)",
            params![task, round.number, json(round)],
        )?;
        if before.is_some_and(|before| before.status == round.status) {
            return Ok(());
        }
        self.add_event(task, &Event::Round { number: round.number, status: round.status })
    }

    /// Fails the round that the task's end cut short.
    pub(crate) fn close_rounds(self, task: &str, error: &Error) -> rusqlite::Result<()> {
        for round in self.rounds(task)? {
            if round.status == RoundStatus::Running {
                self.save_round(
                    task,
                    &Round { status: RoundStatus::Failed, error: Some(error.clone()), ..round },
                )?;
            }
        }
        Ok(())
    }
}
