//! What is known about each secret, which is everything but its value.

use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::Result;

use crate::audit::Actor;
use crate::database::{Database, json};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Secret {
    pub name: String,
    /// The one app that it may be typed into.
    pub app: String,
    /// The skills that may have it typed.
    pub skills: Vec<String>,
    /// The environment variable that holds it. Without one, the OS keyring does.
    pub variable: Option<String>,
}

#[derive(Clone)]
pub struct SecretStore(pub(crate) Database);

impl SecretStore {
    pub fn list(&self) -> Result<Vec<Secret>> {
        self.0.read(|db| db.records("SELECT record FROM secrets ORDER BY name", []))
    }

    pub fn set(&self, secret: &Secret, caller: &str) -> Result<()> {
        self.0.write(|db| {
            db.run("INSERT OR REPLACE INTO secrets VALUES (?, ?)", [&secret.name, &json(secret)])?;
            db.audit(&Actor::operator(caller), "secret_set", json!(secret))
        })
    }

    pub fn remove(&self, name: &str, caller: &str) -> Result<()> {
        self.0.write(|db| {
            db.run("DELETE FROM secrets WHERE name = ?", [name])?;
            db.audit(&Actor::operator(caller), "secret_remove", json!({"name": name}))
        })
    }
}
