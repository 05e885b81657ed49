//! The emulators that thenar has made. No process id is kept: one could be another's by the time it
//! is used.

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::Result;
use utoipa::ToSchema;

use crate::audit::Actor;
use crate::database::{Database, json};
use crate::tokens::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EmulatorState {
    Stopped,
    Starting,
    Running,
    /// Nothing proves what became of it. It needs `recover`.
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Emulator {
    /// Also its name as a device.
    pub id: String,
    /// Null for a throwaway phone.
    pub key: Option<String>,
    pub template: String,
    pub state: EmulatorState,
    /// Why it is interrupted.
    pub problem: Option<String>,
    /// The operator made it, so it never expires.
    pub permanent: bool,
    /// An MCP client has it now.
    pub connected: bool,
    pub expires_at: Option<String>,
    /// Its console's port. adbd is on the next.
    pub port: Option<u16>,
    pub adb_server_port: Option<u16>,
    pub boot_id: Option<String>,
    pub created_at: String,
}

#[derive(Clone)]
pub struct EmulatorStore(pub(crate) Database);

impl EmulatorStore {
    pub fn list(&self) -> Result<Vec<Emulator>> {
        self.0.read(|db| db.records("SELECT record FROM emulators ORDER BY rowid", []))
    }

    /// `event` goes to the audit log.
    pub fn save(&self, emulator: &Emulator, event: Option<(&str, &str)>) -> Result<()> {
        self.0.write(|db| {
            db.run(
                "INSERT INTO emulators VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2",
                params![emulator.id, json(emulator)],
            )?;
            let Some((caller, what)) = event else { return Ok(()) };
            let detail = json!({"id": emulator.id, "event": what, "template": emulator.template});
            db.audit(&Actor::operator(caller), "emulator", detail)
        })
    }

    /// Also takes it from each token, and revokes those that were for it alone.
    pub fn remove(&self, id: &str, caller: &str, why: &str) -> Result<()> {
        self.0.write(|db| {
            let tokens: Vec<Token> = db.records("SELECT record FROM tokens", [])?;
            for mut token in
                tokens.into_iter().filter(|token| token.devices.iter().any(|device| device == id))
            {
                token.devices.retain(|device| device != id);
                // An empty list would mean every device.
                if token.devices.is_empty() {
                    db.run("DELETE FROM tokens WHERE id = ?", [&token.id])?;
                    db.audit(&Actor::operator(caller), "token_revoke", json!({"id": token.id}))?;
                } else {
                    db.run(
                        "UPDATE tokens SET record = ? WHERE id = ?",
                        [&json(&token), &token.id],
                    )?;
                }
            }
            db.run("DELETE FROM refs WHERE device = ?", [id])?;
            db.run("DELETE FROM takeovers WHERE device = ?", [id])?;
            db.run("DELETE FROM emulators WHERE id = ?", [id])?;
            db.audit(&Actor::operator(caller), "emulator", json!({"id": id, "event": why}))
        })
    }
}
