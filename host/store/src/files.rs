//! Files that only this user can read, and locks between processes.

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::path::Path;
use std::time::Duration;

use thenar_core::{Error, Result};

const LOCK_RETRY: Duration = Duration::from_millis(10);

/// Makes a folder that only this user can enter, and those above it.
pub fn private_folder(path: &Path) -> std::io::Result<()> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path)
}

/// Opens or makes a file that only this user can read.
pub fn private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).truncate(false).read(true).write(true);
    options.open(path).map_err(|cause| Error::storage(path.display(), cause))
}

/// Writes a file that only this user can read, whole or not at all.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let next = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        std::fs::write(&next, bytes)?;
        next.persist(path)?;
        Ok(())
    };
    write().map_err(|cause| Error::storage(path.display(), cause))
}

/// Whether some process has locked the file for itself alone.
pub fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// Waits until this process alone has locked the file. Dropping the file frees the lock.
pub async fn lock_file(path: &Path) -> Result<File> {
    let file = private_file(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_RETRY).await,
            Err(TryLockError::Error(cause)) => return Err(Error::storage(path.display(), cause)),
        }
    }
}

/// Tells one file from another that later has its name. `None` if there is no such file.
pub(crate) fn file_id(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::ino(&metadata));
    // Windows does not let a file be deleted or replaced while SQLite has it open.
    #[cfg(not(unix))]
    return Some(u64::from(metadata.is_file()));
}
