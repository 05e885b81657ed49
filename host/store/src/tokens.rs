//! Tokens for REST and MCP over HTTP, and tickets that sign a browser in. Only their hashes are
//! kept.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::{Result, new_id, sha256};
use utoipa::ToSchema;

use crate::audit::Actor;
use crate::changes::Topic;
use crate::database::{Database, json, not_found};

const TICKET_LASTS: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Agent,
    Operator,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    /// Also the `caller` of its tasks.
    pub id: String,
    pub name: String,
    pub role: Role,
    /// The devices that it may use. Empty for all.
    pub devices: Vec<String>,
    pub created_at: String,
}

#[derive(Clone)]
pub struct TokenStore(pub(crate) Database);

impl TokenStore {
    /// Gives the token's text, which cannot be had again.
    pub fn create(
        &self,
        name: &str,
        role: Role,
        devices: Vec<String>,
        caller: &str,
    ) -> Result<(Token, String)> {
        let token = Token {
            id: new_id("k"),
            name: name.into(),
            role,
            devices,
            created_at: thenar_core::now(),
        };
        let text = thenar_core::new_token();
        self.0.write(|db| {
            db.run(
                "INSERT INTO tokens VALUES (?, ?, ?)",
                [&token.id, &sha256(&text), &json(&token)],
            )?;
            db.audit(&Actor::operator(caller), "token_create", json!(token))
        })?;
        Ok((token, text))
    }

    pub fn list(&self) -> Result<Vec<Token>> {
        self.0.read(|db| db.records("SELECT record FROM tokens ORDER BY rowid", []))
    }

    pub fn authenticate(&self, text: &str) -> Result<Option<Token>> {
        Ok(self
            .0
            .read(|db| db.records("SELECT record FROM tokens WHERE hash = ?", [sha256(text)]))?
            .pop())
    }

    pub fn exists(&self, id: &str) -> Result<bool> {
        Ok(self.0.read(|db| db.value::<bool>("SELECT 1 FROM tokens WHERE id = ?", [id]))?.is_some())
    }

    /// Gives its text and when it expires.
    pub fn create_ticket(&self) -> Result<(String, String)> {
        let text = thenar_core::new_token().replace("thenar_", "");
        let expires_at = thenar_core::time_in(TICKET_LASTS);
        self.0.write(|db| {
            db.run("DELETE FROM tickets WHERE expires_at <= ?", [thenar_core::now()])?;
            db.run("INSERT INTO tickets VALUES (?, ?)", [&sha256(&text), &expires_at])
        })?;
        Ok((text, expires_at))
    }

    /// Gives whether it was still good.
    pub fn spend_ticket(&self, text: &str, caller: &str) -> Result<bool> {
        let sql = "DELETE FROM tickets WHERE hash = ? AND expires_at > ?";
        self.0.write(|db| {
            if db.run(sql, [sha256(text), thenar_core::now()])? == 0 {
                return Ok(false);
            }
            db.audit(&Actor::operator(caller), "sign_in", json!({}))?;
            Ok(true)
        })
    }

    /// Also cancels the tasks that it started.
    pub fn revoke(&self, id: &str, caller: &str) -> Result<()> {
        let revoked = self.0.write(|db| {
            if db.run("DELETE FROM tokens WHERE id = ?", [id])? == 0 {
                return Ok(false);
            }
            let sql = "UPDATE tasks INDEXED BY tasks_open SET cancel = 1
                       WHERE NOT ended AND caller = ?";
            db.run(sql, [id])?;
            db.announce(Topic::Control);
            db.audit(&Actor::operator(caller), "token_revoke", json!({"id": id}))?;
            Ok(true)
        })?;
        if revoked {
            Ok(())
        } else {
            Err(not_found("token", id).hint("See their ids with: thenar token list"))
        }
    }
}
