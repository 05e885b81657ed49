//! Files that tasks make. They are found by id, never by path.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::PathBuf;

use rusqlite::params;
use serde_json::json;
use sha2::{Digest, Sha256};
use thenar_core::{Artifact, Error, Result, code};

use crate::audit::Actor;
use crate::database::{Database, json, not_found, run_blocking};
use crate::files::{private_folder, write_private};

fn unreadable(artifact: &Artifact, cause: std::io::Error) -> Error {
    if cause.kind() == ErrorKind::NotFound {
        return not_found("artifact", &artifact.id).hint("Its file has been deleted.");
    }
    Error::storage(&artifact.id, cause)
}

fn changed(artifact: &Artifact) -> Error {
    Error::new(code::TAMPERED, format!("the file of {} has been changed", artifact.id))
}

fn digest_of(mut file: File) -> std::io::Result<String> {
    let mut hash = Sha256::new();
    let mut block = vec![0; 1 << 16];
    loop {
        match file.read(&mut block)? {
            0 => return Ok(hex::encode(hash.finalize())),
            length => hash.update(&block[..length]),
        }
    }
}

fn describe(task: &str, media_type: &str, content: &[u8]) -> Artifact {
    Artifact {
        id: thenar_core::new_id("f"),
        task: task.into(),
        media_type: media_type.into(),
        bytes: content.len() as u64,
        sha256: thenar_core::sha256(content),
        created_at: thenar_core::now(),
        deleted_at: None,
        of_failure: false,
        operator_only: false,
        is_remote: false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    Operator,
    CallerToo,
}

#[derive(Clone)]
pub struct ArtifactStore(pub(crate) Database);

impl ArtifactStore {
    pub fn path(&self, artifact: &Artifact) -> PathBuf {
        let folder = if artifact.of_failure || artifact.is_remote {
            self.0.home().join("tapes").join(thenar_core::hour_of(&artifact.created_at).to_string())
        } else {
            self.0.home().join("artifacts")
        };
        folder.join(artifact.file_name())
    }

    pub fn add(
        &self,
        root: &str,
        task: &str,
        media_type: &str,
        content: &[u8],
    ) -> Result<Artifact> {
        self.store(root, describe(task, media_type, content), content)
    }

    /// It lies among the replay logs, and goes when they do.
    pub fn add_of_failure(
        &self,
        task: &str,
        media_type: &str,
        content: &[u8],
        readers: Readers,
    ) -> Result<Artifact> {
        let artifact = Artifact {
            of_failure: true,
            operator_only: readers == Readers::Operator,
            ..describe(task, media_type, content)
        };
        if let Some(folder) = self.path(&artifact).parent() {
            private_folder(folder).map_err(|cause| Error::storage(folder.display(), cause))?;
        }
        self.store(task, artifact, content)
    }

    fn store(&self, root: &str, artifact: Artifact, content: &[u8]) -> Result<Artifact> {
        run_blocking(|| write_private(&self.path(&artifact), content))?;
        self.0.write(|db| {
            db.run(
                "INSERT INTO artifacts VALUES (?, ?, ?)",
                params![artifact.id, root, json(&artifact)],
            )
        })?;
        Ok(artifact)
    }

    pub fn get(&self, id: &str) -> Result<Artifact> {
        let mut found =
            self.0.read(|db| db.records("SELECT record FROM artifacts WHERE id = ?", [id]))?;
        found.pop().ok_or_else(|| not_found("artifact", id))
    }

    /// The whole file, checked against its digest.
    pub fn content(&self, artifact: &Artifact) -> Result<Vec<u8>> {
        run_blocking(|| {
            let content =
                std::fs::read(self.path(artifact)).map_err(|cause| unreadable(artifact, cause))?;
            if thenar_core::sha256(&content) != artifact.sha256 {
                return Err(changed(artifact));
            }
            Ok(content)
        })
    }

    /// Reads the whole file, without holding it in memory.
    pub fn check_digest(&self, artifact: &Artifact) -> Result<()> {
        let digest = run_blocking(|| File::open(self.path(artifact)).and_then(digest_of));
        if digest.map_err(|cause| unreadable(artifact, cause))? != artifact.sha256 {
            return Err(changed(artifact));
        }
        Ok(())
    }

    /// The check whose cost does not grow with the file.
    pub fn check_size(&self, artifact: &Artifact) -> Result<()> {
        let metadata =
            self.path(artifact).metadata().map_err(|cause| unreadable(artifact, cause))?;
        if metadata.len() != artifact.bytes {
            return Err(changed(artifact));
        }
        Ok(())
    }

    pub(crate) fn remove_file(&self, artifact: &Artifact) -> Result<()> {
        match std::fs::remove_file(self.path(artifact)) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(Error::storage(&artifact.id, cause))
            }
            _ => Ok(()),
        }
    }

    /// Deletes the file. The record stays, and says when that was.
    pub fn delete(&self, artifact: &Artifact, caller: &str) -> Result<()> {
        self.0.check_not_read_only()?;
        self.remove_file(artifact)?;
        let record = json(&Artifact { deleted_at: Some(thenar_core::now()), ..artifact.clone() });
        self.0.write(|db| {
            db.run("UPDATE artifacts SET record = ? WHERE id = ?", [&record, &artifact.id])?;
            let detail = json!({"artifact": artifact.id, "sha256": artifact.sha256});
            db.audit(&Actor::operator(caller), "cleanup", detail)
        })
    }
}
