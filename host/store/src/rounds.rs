//! A planner's rounds.

use rusqlite::params;
use thenar_core::{Error, Event, Result, Round, RoundStatus};

use crate::{Db, Store, json};

impl Db<'_> {
    pub(crate) fn rounds(self, task: &str) -> rusqlite::Result<Vec<Round>> {
        self.records("SELECT record FROM rounds WHERE task = ? ORDER BY number", [task])
    }

    fn save_round(self, task: &str, round: &Round) -> rusqlite::Result<()> {
        let sql = "SELECT record FROM rounds WHERE task = ? AND number = ?";
        let before: Option<Round> = self.records(sql, params![task, round.number])?.pop();
        self.run("INSERT OR REPLACE INTO rounds VALUES (?, ?, ?)", params![task, round.number, json(round)])?;
        match before.is_none_or(|before| before.status != round.status) {
            true => self.add_event(task, &Event::Round { number: round.number, status: round.status }),
            false => Ok(()),
        }
    }

    /// Fails the round that the task's end cut short.
    pub(crate) fn close_rounds(self, task: &str, error: &Error) -> rusqlite::Result<()> {
        self.rounds(task)?.into_iter().filter(|round| round.status == RoundStatus::Running).try_for_each(|round| {
            self.save_round(task, &Round { status: RoundStatus::Failed, error: Some(error.clone()), ..round })
        })
    }
}

impl Store {
    pub fn save_round(&self, task: &str, round: &Round) -> Result<()> {
        self.write(|db| db.save_round(task, round))
    }
}
