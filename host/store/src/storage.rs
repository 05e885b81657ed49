//! How much room the data folder takes, and deleting old artifacts when a person says so.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::json;
use thenar_core::{Artifact, Error, Result, code};
use utoipa::ToSchema;

use crate::{Actor, Store, json};

/// One preview lists no more.
const MAX_LISTED: usize = 1_000;
const KEPT: &str = "FROM artifacts WHERE record ->> 'deleted_at' IS NULL";

/// An artifact as it was when a person saw it listed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ListedArtifact {
    pub id: String,
    pub sha256: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Storage {
    /// For each part of the data folder.
    pub bytes: BTreeMap<String, u64>,
    pub total_bytes: u64,
    pub retention_days: u32,
    /// The oldest artifacts that are past retention, up to 1,000. Nothing deletes them unasked.
    pub expired: Vec<Artifact>,
    pub expired_bytes: u64,
    /// More are past retention than are listed.
    pub more: bool,
}

impl Storage {
    pub fn doomed(&self) -> Vec<ListedArtifact> {
        self.expired
            .iter()
            .map(|artifact| ListedArtifact { id: artifact.id.clone(), sha256: artifact.sha256.clone() })
            .collect()
    }
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Cleanup {
    pub deleted: Vec<String>,
    pub freed_bytes: u64,
    /// Why, by id.
    pub kept: BTreeMap<String, String>,
}

fn size_of(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(std::fs::Metadata::is_file).map(|about| about.len()).sum()
}

impl Store {
    /// With `caller`, only that caller's artifacts are listed.
    pub fn storage(&self, retention_days: u32, caller: Option<&str>) -> Result<Storage> {
        let mut bytes: BTreeMap<String, u64> = BTreeMap::new();
        for entry in self.home.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let part = match name.as_str() {
                "artifacts" | "apks" | "packages" | "cache" | "tapes" => &name,
                _ if name.starts_with("thenar.db") => "database",
                _ => "other",
            };
            *bytes.entry(part.into()).or_default() += size_of(&entry.path());
        }
        let sql = format!(
            "SELECT record {KEPT} AND record ->> 'created_at' <= ?1 AND root IN (SELECT id FROM tasks WHERE id = artifacts.root \
             AND ended AND (?2 IS NULL OR caller = ?2)) ORDER BY rowid LIMIT ?3"
        );
        let before = thenar_core::days_ago(retention_days);
        let mut expired: Vec<Artifact> =
            self.read(|db| db.records(&sql, params![before, caller, MAX_LISTED as u32 + 1]))?;
        let more = expired.len() > MAX_LISTED;
        expired.truncate(MAX_LISTED);
        let expired_bytes = expired.iter().map(|artifact| artifact.bytes).sum();
        Ok(Storage { total_bytes: bytes.values().sum(), bytes, retention_days, expired, expired_bytes, more })
    }

    fn delete_artifact(&self, doomed: &ListedArtifact, before: &str, by: &str) -> Result<u64> {
        let (artifact, kept) = (self.artifact(&doomed.id)?, |why: &str| Err(Error::new(code::CONFLICT, why)));
        let path = self.artifact_path(&artifact);
        let content = self
            .artifact_content(&artifact)
            .map(Some)
            .or_else(|error| if error.is(code::NOT_FOUND) { Ok(None) } else { Err(error) })?;
        match () {
            () if artifact.deleted_at.is_some() => return kept("it is deleted already"),
            () if artifact.sha256 != doomed.sha256 => return kept("it has another digest"),
            () if artifact.created_at.as_str() > before => return kept("it is not past retention"),
            () => {}
        }
        if content.is_some() {
            std::fs::remove_file(&path).map_err(|cause| Error::storage(&artifact.id, cause))?;
        }
        let record = json(&Artifact { deleted_at: Some(thenar_core::now()), ..artifact });
        self.write(|db| {
            db.run("UPDATE artifacts SET record = ? WHERE id = ?", [&record, &doomed.id])?;
            db.audit(&Actor::operator(by), "cleanup", json!({"artifact": doomed.id, "sha256": doomed.sha256}))
        })?;
        Ok(content.map_or(0, |content| content.len() as u64))
    }

    /// Deletes the files of these artifacts and of no others. Their records stay. Only the operator may call this.
    pub fn clean_up(&self, approved: &[ListedArtifact], retention_days: u32, by: &str) -> Result<Cleanup> {
        if approved.len() > MAX_LISTED {
            return Err(Error::invalid(format!("one cleanup takes {MAX_LISTED} artifacts at most")));
        }
        let (before, mut cleanup) = (thenar_core::days_ago(retention_days), Cleanup::default());
        for doomed in approved {
            match self.delete_artifact(doomed, &before, by) {
                Ok(bytes) => {
                    cleanup.deleted.push(doomed.id.clone());
                    cleanup.freed_bytes += bytes;
                }
                Err(error) => drop(cleanup.kept.insert(doomed.id.clone(), error.message)),
            }
        }
        Ok(cleanup)
    }
}
