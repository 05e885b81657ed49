//! What each guest was told, kept for a while so that it can be replayed. A folder holds one hour's tapes.

use std::path::PathBuf;
use std::time::SystemTime;

use thenar_core::{Error, Result};

use crate::{Store, write_private};

fn hour() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 3_600
}

impl Store {
    /// Deletes the folders that are more than `hours` old, and gives the others.
    pub fn expire_tapes(&self, hours: u32) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> =
            self.home.join("tapes").read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| {
            let made = folder.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok());
            let expired = made.is_some_and(|made| hours == 0 || made + u64::from(hours) < hour());
            if expired {
                let _ = std::fs::remove_dir_all(folder);
            }
            !expired
        });
        folders
    }

    pub fn keep_tape(&self, task: &str, tape: &[u8], hours: u32) -> Result<()> {
        let folder = self.home.join("tapes").join(hour().to_string());
        if !folder.exists() {
            self.expire_tapes(hours);
            crate::private_folder(&folder).map_err(|cause| Error::storage(folder.display(), cause))?;
        }
        write_private(&folder.join(format!("{task}.json")), tape)
    }

    /// `task` must be the id of a task in the journal.
    pub fn tape(&self, task: &str, hours: u32) -> Option<Vec<u8>> {
        self.expire_tapes(hours).iter().find_map(|folder| std::fs::read(folder.join(format!("{task}.json"))).ok())
    }
}
