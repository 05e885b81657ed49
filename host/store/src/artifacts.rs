//! Files that tasks make. They are found by id, never by path.

use rusqlite::params;
use thenar_core::{Artifact, Error, Result};

use crate::{Store, json, not_found, write_private};

impl Store {
    pub fn artifact_path(&self, artifact: &Artifact) -> std::path::PathBuf {
        let ending = artifact.media_type.rsplit('/').next().unwrap_or_default();
        self.home.join("artifacts").join(format!("{}.{ending}", artifact.id))
    }

    pub fn add_artifact(&self, root: &str, task: &str, media_type: &str, content: &[u8]) -> Result<Artifact> {
        let artifact = Artifact {
            id: thenar_core::new_id("f"),
            task: task.into(),
            media_type: media_type.into(),
            bytes: content.len() as u64,
            sha256: thenar_core::sha256(content),
            created_at: thenar_core::now(),
        };
        write_private(&self.artifact_path(&artifact), content)?;
        self.write(|db| db.run("INSERT INTO artifacts VALUES (?, ?, ?)", params![artifact.id, root, json(&artifact)]))?;
        Ok(artifact)
    }

    pub fn artifact(&self, id: &str) -> Result<Artifact> {
        self.read(|db| db.records("SELECT record FROM artifacts WHERE id = ?", [id]))?
            .pop()
            .ok_or_else(|| not_found("artifact", id))
    }

    pub fn artifact_content(&self, artifact: &Artifact) -> Result<Vec<u8>> {
        std::fs::read(self.artifact_path(artifact)).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => not_found("artifact", &artifact.id).hint("Its file has been deleted."),
            _ => Error::storage(&artifact.id, cause),
        })
    }
}
