//! What each guest was told, kept for a while so that it can be replayed.
//! A folder in `tapes/` holds one hour's logs, and the screens on which tasks failed.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;

use thenar_core::{Error, Result};

use crate::database::Database;
use crate::files::write_private;

fn hour() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 3_600
}

#[derive(Clone)]
pub struct ReplayLogStore(pub(crate) Database);

impl ReplayLogStore {
    fn mark_artifacts_deleted(&self, folder: &std::path::Path) {
        let names =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
        let ids: Vec<String> = names
            .filter_map(|name| Some(name.to_str()?.split('.').next()?.to_owned()))
            .filter(|id| id.starts_with("f_"))
            .collect();
        if ids.is_empty() {
            return;
        }
        let sql = "UPDATE artifacts SET record = json_set(record, '$.deleted_at', ?)
                   WHERE id IN (SELECT value FROM json_each(?))";
        // If this fails, they stay listed, and reading one says that its file has been deleted.
        let _ = self.0.write(|db| db.run(sql, [thenar_core::now(), crate::database::json(&ids)]));
    }

    /// Deletes the folders that are more than `hours` old, and gives the others.
    pub fn expire(&self, hours: u32) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> = self
            .0
            .home()
            .join("tapes")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        folders.retain(|folder| {
            let made = folder.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok());
            let expired = made.is_some_and(|made| hours == 0 || made + u64::from(hours) < hour());
            if expired {
                self.mark_artifacts_deleted(folder);
                let _ = std::fs::remove_dir_all(folder);
            }
            !expired
        });
        folders
    }

    /// Deletes the logs and traces of these tasks.
    pub(crate) fn remove(&self, tasks: &HashSet<String>) -> Result<()> {
        for file in
            walkdir::WalkDir::new(self.0.home().join("tapes")).min_depth(2).into_iter().flatten()
        {
            let name = file.file_name().to_string_lossy();
            if name.split('.').next().is_some_and(|task| tasks.contains(task)) {
                std::fs::remove_file(file.path())
                    .map_err(|cause| Error::storage(file.path().display(), cause))?;
            }
        }
        Ok(())
    }

    pub fn keep(&self, task: &str, log: &[u8], hours: u32) -> Result<()> {
        let folder = self.0.home().join("tapes").join(hour().to_string());
        if !folder.exists() {
            self.expire(hours);
            crate::files::private_folder(&folder)
                .map_err(|cause| Error::storage(folder.display(), cause))?;
        }
        write_private(&folder.join(format!("{task}.json")), log)
    }

    /// `task` must be the id of a task in the journal.
    pub fn get(&self, task: &str, hours: u32) -> Option<Vec<u8>> {
        self.expire(hours)
            .iter()
            .find_map(|folder| std::fs::read(folder.join(format!("{task}.json"))).ok())
    }
}
