//! Each process that runs tasks holds a file lock. Whoever finds it free knows that the process is
//! gone.

use std::fs::{DirEntry, File};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use thenar_core::{Error, Result};

use crate::files::private_file;

/// A newer file may be another process's, about to be locked.
const STALE_AFTER: Duration = Duration::from_secs(60);

struct Owner {
    id: String,
    path: PathBuf,
    _lock: File,
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

pub(crate) struct Owners {
    folder: PathBuf,
    own: OnceLock<Owner>,
}

fn is_free(lock: &Path) -> bool {
    match File::open(lock) {
        // Shared, so that two processes that look at once do not take each other for the owner.
        Ok(file) => file.try_lock_shared().is_ok(),
        Err(cause) => cause.kind() == std::io::ErrorKind::NotFound,
    }
}

fn is_old(entry: &DirEntry) -> bool {
    let modified = entry.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > STALE_AFTER))
}

impl Owners {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, own: OnceLock::new() }
    }

    pub fn own_id(&self) -> Result<&str> {
        if let Some(owner) = self.own.get() {
            return Ok(&owner.id);
        }
        let id = thenar_core::new_id("o");
        let path = self.folder.join(&id);
        let lock = private_file(&path)?;
        lock.lock().map_err(|cause| Error::storage(path.display(), cause))?;
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            if is_old(&entry) && is_free(&entry.path()) {
                let _ = std::fs::remove_file(entry.path());
            }
        }
        let owner = Owner { id, path, _lock: lock };
        Ok(&self.own.get_or_init(|| owner).id)
    }

    pub fn is_gone(&self, id: &str) -> bool {
        let is_own = self.own.get().is_some_and(|owner| owner.id == id);
        !is_own && is_free(&self.folder.join(id))
    }
}
