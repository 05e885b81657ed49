//! Each process that runs tasks holds a file lock. Whoever finds it free knows that the process is gone.

use std::fs::File;
use std::path::{Path, PathBuf};

use thenar_core::{Error, Result};

use crate::{Store, private_file};

pub(crate) struct Owner {
    id: String,
    path: PathBuf,
    _lock: File,
}

impl Drop for Owner {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

fn is_gone(lock: &Path) -> bool {
    match File::open(lock) {
        // Shared, so that two processes that look at once do not take each other for the owner.
        Ok(file) => file.try_lock_shared().is_ok(),
        Err(cause) => cause.kind() == std::io::ErrorKind::NotFound,
    }
}

impl Store {
    /// This process's id as an owner.
    pub(crate) fn owner(&self) -> Result<&str> {
        if let Some(owner) = self.owner.get() {
            return Ok(&owner.id);
        }
        let (id, folder) = (thenar_core::new_id("o"), self.home.join("owners"));
        let path = folder.join(&id);
        let lock = private_file(&path)?;
        lock.lock().map_err(|cause| Error::storage(path.display(), cause))?;
        // A new file may be another process's, about to be locked.
        let is_old = |entry: &std::fs::DirEntry| {
            entry
                .metadata()
                .and_then(|facts| facts.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age.as_secs() > 60))
        };
        for entry in std::fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| is_old(entry) && is_gone(&entry.path()))
        {
            let _ = std::fs::remove_file(entry.path());
        }
        let owner = Owner { id, path, _lock: lock };
        Ok(&self.owner.get_or_init(|| owner).id)
    }

    /// Marks the tasks of processes that have died as interrupted. Gives whether there were any.
    pub fn recover(&self) -> Result<bool> {
        let mut owners: Vec<String> =
            self.read(|db| db.rows("SELECT DISTINCT owner FROM tasks WHERE NOT ended", [], |row| row.get(0)))?;
        owners.retain(|owner| is_gone(&self.home.join("owners").join(owner)));
        owners.iter().try_for_each(|owner| self.write(|db| db.interrupt(owner)))?;
        Ok(!owners.is_empty())
    }
}
