//! The phones that a person has taken from the agents. Nothing ends a takeover but its release.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use thenar_core::Result;
use utoipa::ToSchema;

use crate::{Actor, Db, Store, json, record};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Takeover {
    pub device: String,
    pub by: String,
    pub since: String,
}

/// The latest takeover of a phone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Turn {
    /// 0 if there has been none.
    pub number: i64,
    pub open: bool,
    /// How many inputs the person has sent in it.
    pub inputs: i64,
}

fn actor(caller: &str, device: &str) -> Actor {
    Actor { device: device.into(), ..Actor::operator(caller) }
}

impl Db<'_> {
    /// A phone keeps its name when it restarts, and its identity when it is reached by another name.
    fn takeover(self, device: &str, phone: &str) -> rusqlite::Result<Option<(Turn, Takeover)>> {
        let sql = "SELECT seq, open, inputs, record FROM takeovers WHERE device = ? OR phone = ? ORDER BY open DESC, seq DESC LIMIT 1";
        let read = |row: &rusqlite::Row<'_>| {
            Ok((Turn { number: row.get(0)?, open: row.get(1)?, inputs: row.get(2)? }, record(row, 3)?))
        };
        Ok(self.rows(sql, [device, phone], read)?.pop())
    }
}

impl Store {
    pub fn turn(&self, device: &str, phone: &str) -> Result<Turn> {
        Ok(self.read(|db| db.takeover(device, phone))?.map(|(turn, _)| turn).unwrap_or_default())
    }

    pub fn takeovers(&self) -> Result<Vec<Takeover>> {
        self.read(|db| db.records("SELECT record FROM takeovers WHERE open ORDER BY seq", []))
    }

    /// Gives the one that is open already, if there is one.
    pub fn take_over(&self, device: &str, phone: &str, caller: &str) -> Result<Takeover> {
        self.write(|db| {
            if let Some((Turn { open: true, .. }, takeover)) = db.takeover(device, phone)? {
                // It may have restarted since.
                db.run("UPDATE OR REPLACE takeovers SET phone = ? WHERE open AND device = ?", [phone, device])?;
                return Ok(takeover);
            }
            let takeover = Takeover { device: device.into(), by: caller.into(), since: thenar_core::now() };
            db.run("DELETE FROM takeovers WHERE device = ? AND phone = ?", [device, phone])?;
            db.run(
                "INSERT INTO takeovers (device, phone, record) VALUES (?, ?, ?)",
                [device, phone, &json(&takeover)],
            )?;
            db.audit(&actor(caller, device), "takeover", json!({})).map(|()| takeover)
        })
    }

    /// Gives whether it was taken over.
    pub fn release(&self, device: &str, phone: &str, caller: &str) -> Result<bool> {
        let sql = "UPDATE takeovers SET open = 0 WHERE open AND (device = ? OR phone = ?)";
        self.write(|db| match db.run(sql, [device, phone])? {
            0 => Ok(false),
            _ => db.audit(&actor(caller, device), "release", json!({})).map(|()| true),
        })
    }

    /// Stores the intent of a person's input, unless the turn has moved on since. Gives whether it did.
    pub fn spend_turn(&self, turn: Turn, device: &str, caller: &str, intent: Value) -> Result<bool> {
        let sql = "UPDATE takeovers SET inputs = inputs + 1 WHERE open AND seq = ? AND inputs = ?";
        self.write(|db| match db.run(sql, params![turn.number, turn.inputs])? {
            0 => Ok(false),
            _ => db.audit(&actor(caller, device), "input", intent).map(|()| true),
        })
    }
}
