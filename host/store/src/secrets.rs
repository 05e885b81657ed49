//! What is known about each secret, which is everything but its value.

use globset::Glob;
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
    /// Globs among `skills` count. They do not in a secret that 0.1.0 stored, where they did nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_globs: bool,
}

impl Secret {
    /// Whether a glob among its skills takes in this name.
    pub fn has_glob_for(&self, skill: &str) -> bool {
        let mut globs = self.skills.iter().filter_map(|glob| Glob::new(glob).ok());
        self.has_globs && globs.any(|glob| glob.compile_matcher().is_match(skill))
    }
}

#[derive(Clone)]
pub struct SecretStore(pub(crate) Database);

impl SecretStore {
    pub fn list(&self) -> Result<Vec<Secret>> {
        self.0.read(|db| db.records("SELECT record FROM secrets ORDER BY name", []))
    }

    /// Whether the secret is for this skill, whose package has this digest. A glob never takes in a
    /// learned skill, since a model may have chosen its name.
    pub fn is_for(&self, name: &str, skill: &str, digest: &str) -> Result<bool> {
        let secrets = self.list()?;
        let Some(secret) = secrets.iter().find(|secret| secret.name == name) else {
            return Ok(false);
        };
        if secret.skills.iter().any(|named| named == skill) {
            return Ok(true);
        }
        let sql = "SELECT 1 FROM learned_packages WHERE digest = ?";
        Ok(secret.has_glob_for(skill)
            && self.0.read(|db| db.value::<bool>(sql, [digest]))?.is_none())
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
