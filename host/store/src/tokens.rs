//! Tokens for REST and MCP over HTTP. Only their hashes are kept.

use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::{Result, new_id, sha256};
use utoipa::ToSchema;

use crate::{Actor, Store, json, not_found};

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

impl Store {
    /// Gives the token's text, which cannot be had again.
    pub fn create_token(&self, name: &str, role: Role, devices: Vec<String>, caller: &str) -> Result<(Token, String)> {
        let token = Token { id: new_id("k"), name: name.into(), role, devices, created_at: thenar_core::now() };
        let text = thenar_core::new_token();
        self.write(|db| {
            db.run("INSERT INTO tokens VALUES (?, ?, ?)", [&token.id, &sha256(&text), &json(&token)])?;
            db.audit(&Actor::operator(caller), "token_create", json!(token))
        })?;
        Ok((token, text))
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.read(|db| db.records("SELECT record FROM tokens ORDER BY rowid", []))
    }

    pub fn authenticate(&self, text: &str) -> Result<Option<Token>> {
        Ok(self.read(|db| db.records("SELECT record FROM tokens WHERE hash = ?", [sha256(text)]))?.pop())
    }

    pub fn has_token(&self, id: &str) -> Result<bool> {
        Ok(self.read(|db| db.value::<bool>("SELECT 1 FROM tokens WHERE id = ?", [id]))?.is_some())
    }

    /// Also cancels the tasks that it started.
    pub fn revoke_token(&self, id: &str, caller: &str) -> Result<()> {
        let revoked = self.write(|db| match db.run("DELETE FROM tokens WHERE id = ?", [id])? {
            0 => Ok(false),
            _ => {
                db.run("UPDATE tasks INDEXED BY tasks_open SET cancel = 1 WHERE NOT ended AND caller = ?", [id])?;
                db.audit(&Actor::operator(caller), "token_revoke", json!({"id": id})).map(|()| true)
            }
        })?;
        if revoked { Ok(()) } else { Err(not_found("token", id).hint("See their ids with: thenar token list")) }
    }
}
