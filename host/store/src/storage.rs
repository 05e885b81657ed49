//! How much room the data folder takes, and deleting old artifacts when a person says so.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use thenar_core::{Artifact, Error, Result, code};
use utoipa::ToSchema;

use crate::artifacts::ArtifactStore;
use crate::database::Database;
use crate::files::write_private;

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
    pub fn expired_listing(&self) -> Vec<ListedArtifact> {
        self.expired
            .iter()
            .map(|artifact| ListedArtifact {
                id: artifact.id.clone(),
                sha256: artifact.sha256.clone(),
            })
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
    let files =
        walkdir::WalkDir::new(path).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(std::fs::Metadata::is_file).map(|about| about.len()).sum()
}

#[derive(Clone)]
pub struct StorageAdmin(pub(crate) Database);

impl StorageAdmin {
    /// With `caller`, only that caller's artifacts are listed.
    pub fn usage(&self, retention_days: u32, caller: Option<&str>) -> Result<Storage> {
        let mut bytes: BTreeMap<String, u64> = BTreeMap::new();
        for entry in self.0.home().read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let part = match name.as_str() {
                "artifacts" | "apks" | "packages" | "cache" | "tapes" => &name,
                _ if name.starts_with("thenar.db") => "database",
                _ => "other",
            };
            *bytes.entry(part.into()).or_default() += size_of(&entry.path());
        }
        let sql = format!(
            "SELECT record {KEPT} AND record ->> 'created_at' <= ?1 \
             AND root IN (SELECT id FROM tasks WHERE id = artifacts.root \
             AND ended AND (?2 IS NULL OR caller = ?2)) ORDER BY rowid LIMIT ?3"
        );
        let before = thenar_core::days_ago(retention_days);
        let mut expired: Vec<Artifact> = self.0.read_on_own_connection(|db| {
            db.records(&sql, params![before, caller, MAX_LISTED as u32 + 1])
        })?;
        let more = expired.len() > MAX_LISTED;
        expired.truncate(MAX_LISTED);
        let expired_bytes = expired.iter().map(|artifact| artifact.bytes).sum();
        Ok(Storage {
            total_bytes: bytes.values().sum(),
            bytes,
            retention_days,
            expired,
            expired_bytes,
            more,
        })
    }

    /// Writes to the database and to a file, as a task would.
    pub fn check_writable(&self) -> Result<()> {
        let now = thenar_core::now();
        self.0.write(|db| db.run("INSERT OR REPLACE INTO write_checks VALUES (1, ?)", [&now]))?;
        write_private(&self.0.home().join("locks/write-check"), now.as_bytes())
    }

    /// Gives how many bytes that freed.
    fn delete_artifact(&self, listed: &ListedArtifact, before: &str, by: &str) -> Result<u64> {
        let artifacts = ArtifactStore(self.0.clone());
        let artifact = artifacts.get(&listed.id)?;
        let freed = match artifacts.check_digest(&artifact) {
            Ok(()) => artifact.bytes,
            Err(error) if error.is(code::NOT_FOUND) => 0,
            Err(error) => return Err(error),
        };
        if artifact.deleted_at.is_some() {
            return Err(Error::new(code::CONFLICT, "it is deleted already"));
        }
        if artifact.sha256 != listed.sha256 {
            return Err(Error::new(code::CONFLICT, "it has another digest"));
        }
        if artifact.created_at.as_str() > before {
            return Err(Error::new(code::CONFLICT, "it is not past retention"));
        }
        artifacts.delete(&artifact, by)?;
        Ok(freed)
    }

    /// Deletes the files of these artifacts and of no others. Their records stay. Only the operator
    /// may call this.
    pub fn clean_up(
        &self,
        approved: &[ListedArtifact],
        retention_days: u32,
        by: &str,
    ) -> Result<Cleanup> {
        if approved.len() > MAX_LISTED {
            return Err(Error::invalid(format!(
                "one cleanup takes {MAX_LISTED} artifacts at most"
            )));
        }
        let before = thenar_core::days_ago(retention_days);
        let mut cleanup = Cleanup::default();
        for listed in approved {
            match self.delete_artifact(listed, &before, by) {
                Ok(bytes) => {
                    cleanup.deleted.push(listed.id.clone());
                    cleanup.freed_bytes += bytes;
                }
                Err(error) => {
                    cleanup.kept.insert(listed.id.clone(), error.message);
                }
            }
        }
        Ok(cleanup)
    }
}
