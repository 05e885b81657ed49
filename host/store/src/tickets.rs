//! The links that sign a browser in. Only their hashes are kept.

use std::time::Duration;

use serde_json::json;
use thenar_core::{Result, sha256};

use crate::{Actor, Store};

const LASTS: Duration = Duration::from_secs(120);

impl Store {
    /// Gives its text and when it expires.
    pub fn create_ticket(&self) -> Result<(String, String)> {
        let (text, expires_at) = (thenar_core::new_token().replace("thenar_", ""), thenar_core::time_in(LASTS));
        self.write(|db| {
            db.run("DELETE FROM tickets WHERE expires_at <= ?", [thenar_core::now()])?;
            db.run("INSERT INTO tickets VALUES (?, ?)", [&sha256(&text), &expires_at])
        })?;
        Ok((text, expires_at))
    }

    /// Gives whether it was still good.
    pub fn spend_ticket(&self, text: &str, caller: &str) -> Result<bool> {
        let sql = "DELETE FROM tickets WHERE hash = ? AND expires_at > ?";
        self.write(|db| match db.run(sql, [sha256(text), thenar_core::now()])? {
            0 => Ok(false),
            _ => db.audit(&Actor::operator(caller), "sign_in", json!({})).map(|()| true),
        })
    }
}
