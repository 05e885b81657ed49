//! Files that tasks make. They are found by id, never by path.

use rusqlite::params;
use thenar_core::{Artifact, Error, Result, code};

use crate::{Store, json, not_found, write_private};

impl Store {
    pub fn artifact_path(&self, artifact: &Artifact) -> std::path::PathBuf {
        self.home.join("artifacts").join(artifact.file_name())
    }

    pub fn add_artifact(&self, root: &str, task: &str, media_type: &str, content: &[u8]) -> Result<Artifact> {
        let artifact = Artifact {
            id: thenar_core::new_id("f"),
            task: task.into(),
            media_type: media_type.into(),
            bytes: content.len() as u64,
            sha256: thenar_core::sha256(content),
            created_at: thenar_core::now(),
            deleted_at: None,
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
        let content = std::fs::read(self.artifact_path(artifact)).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => not_found("artifact", &artifact.id).hint("Its file has been deleted."),
            _ => Error::storage(&artifact.id, cause),
        })?;
        match thenar_core::sha256(&content) == artifact.sha256 {
            true => Ok(content),
            false => Err(Error::new(code::TAMPERED, format!("the file of {} has been changed", artifact.id))),
        }
    }
}
