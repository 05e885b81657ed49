//! The phones that a person has taken from the agents. Nothing ends a takeover but its release.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::Result;
use utoipa::ToSchema;

use crate::audit::Actor;
use crate::changes::{Subscription, Topic};
use crate::database::{Database, Db, json, record};
use crate::receipt::Receipt;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Takeover {
    pub device: String,
    pub by: String,
    pub since: String,
}

/// The latest takeover of a phone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TakeoverState {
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
    /// A phone keeps its name when it restarts, and its identity when it is reached by another
    /// name.
    fn takeover(
        self,
        device: &str,
        phone: &str,
    ) -> rusqlite::Result<Option<(TakeoverState, Takeover)>> {
        let sql = "SELECT seq, open, inputs, record FROM takeovers WHERE device = ? OR phone = ?
                   ORDER BY open DESC, seq DESC LIMIT 1";
        let read = |row: &rusqlite::Row<'_>| {
            Ok((
                TakeoverState { number: row.get(0)?, open: row.get(1)?, inputs: row.get(2)? },
                record(row, 3)?,
            ))
        };
        Ok(self.rows(sql, [device, phone], read)?.pop())
    }
}

#[derive(Clone)]
pub struct TakeoverStore(pub(crate) Database);

impl TakeoverStore {
    pub fn subscribe(&self) -> Subscription {
        self.0.subscribe(Topic::Control)
    }

    /// Whether a person has the phone that the task ran on, under that name or another.
    pub fn covers_task(&self, task: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM takeovers, tasks
                   WHERE open AND tasks.id = (SELECT root FROM tasks WHERE id = ?)
                   AND (takeovers.phone IN (tasks.phone, tasks.for_phone)
                        OR takeovers.device = tasks.record ->> 'device')";
        Ok(self.0.read(|db| db.value::<bool>(sql, [task]))?.is_some())
    }

    pub fn state(&self, device: &str, phone: &str) -> Result<TakeoverState> {
        Ok(self
            .0
            .read(|db| db.takeover(device, phone))?
            .map(|(state, _)| state)
            .unwrap_or_default())
    }

    pub fn list(&self) -> Result<Vec<Takeover>> {
        self.0.read(|db| db.records("SELECT record FROM takeovers WHERE open ORDER BY seq", []))
    }

    /// Gives the one that is open already, if there is one.
    pub fn begin(&self, device: &str, phone: &str, caller: &str) -> Result<Takeover> {
        self.0.write(|db| {
            if let Some((TakeoverState { open: true, .. }, takeover)) =
                db.takeover(device, phone)?
            {
                // It may have restarted since.
                db.run(
                    "UPDATE OR REPLACE takeovers SET phone = ? WHERE open AND device = ?",
                    [phone, device],
                )?;
                return Ok(takeover);
            }
            let takeover =
                Takeover { device: device.into(), by: caller.into(), since: thenar_core::now() };
            db.run("DELETE FROM takeovers WHERE device = ? AND phone = ?", [device, phone])?;
            db.run(
                "INSERT INTO takeovers (device, phone, record) VALUES (?, ?, ?)",
                [device, phone, &json(&takeover)],
            )?;
            db.announce(Topic::Control);
            db.audit(&actor(caller, device), "takeover", json!({}))?;
            Ok(takeover)
        })
    }

    /// Notes the app that was in front when the person got the phone, unless one is noted already.
    pub fn note_app(&self, state: TakeoverState, app: &str) -> Result<()> {
        let sql = "UPDATE takeovers SET record = json_insert(record, '$.app', ?) WHERE seq = ?";
        self.0.write(|db| db.run(sql, params![app, state.number])).map(drop)
    }

    pub fn forget_app(&self, number: i64) -> Result<()> {
        let sql = "UPDATE takeovers SET record = json_remove(record, '$.app') WHERE seq = ?";
        self.0.write(|db| db.run(sql, [number])).map(drop)
    }

    /// What [`TakeoverStore::note_app`] noted for the takeover with this number.
    pub fn app(&self, number: i64) -> Result<Option<String>> {
        let sql = "SELECT record ->> 'app' FROM takeovers WHERE seq = ?";
        Ok(self.0.read(|db| db.value::<Option<String>>(sql, [number]))?.flatten())
    }

    /// Gives whether it was taken over.
    pub fn end(&self, device: &str, phone: &str, caller: &str) -> Result<bool> {
        let sql = "UPDATE takeovers SET open = 0 WHERE open AND (device = ? OR phone = ?)";
        self.0.write(|db| {
            if db.run(sql, [device, phone])? == 0 {
                return Ok(false);
            }
            db.announce(Topic::Control);
            db.audit(&actor(caller, device), "release", json!({}))?;
            Ok(true)
        })
    }

    /// Stores the intent of a person's input. `None` if the takeover is no longer in that state.
    pub fn record_input(
        &self,
        state: TakeoverState,
        device: &str,
        caller: &str,
        action: &str,
    ) -> Result<Option<Receipt>> {
        let sql = "UPDATE takeovers SET inputs = inputs + 1 WHERE open AND seq = ? AND inputs = ?";
        self.0.write(|db| {
            if db.run(sql, params![state.number, state.inputs])? == 0 {
                return Ok(None);
            }
            db.audit(&actor(caller, device), "input", json!({"action": action}))?;
            Ok(Some(Receipt::for_committed_intent()))
        })
    }
}
