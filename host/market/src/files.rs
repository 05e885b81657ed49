//! Bounded reads, and writes that others may read.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use thenar_core::{Error, Result, code};

pub(crate) const MAX_SIGNATURE: usize = 16 << 10;

/// Reads one byte more than `limit` at most, so that the caller can tell a file that is too large.
pub(crate) fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes)).map_err(
        |cause| Error::new(code::NOT_FOUND, format!("{} cannot be read: {cause}", path.display())),
    )?;
    Ok(bytes)
}

pub fn signature_path(file: &Path) -> PathBuf {
    file.with_added_extension("sig")
}

/// A package's bytes, and the signature beside it if there is one.
pub fn read_package(path: &Path) -> Result<(Vec<u8>, Option<String>)> {
    let bytes = thenar_engine::Loaded::read_unchecked(path)?;
    let beside = signature_path(path);
    if !beside.exists() {
        return Ok((bytes, None));
    }
    let signature = read(&beside, MAX_SIGNATURE)?;
    Ok((bytes, Some(String::from_utf8_lossy(&signature).into_owned())))
}

fn write_to_disk(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// Writes every file in full, as `NAME.partial`, before it replaces any. It replaces them in order.
pub(crate) fn write(files: &[(&Path, &[u8])]) -> Result<()> {
    let failed =
        |path: &Path, cause| Error::storage(format!("{} cannot be written", path.display()), cause);
    for (path, bytes) in files {
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
            .and_then(|()| write_to_disk(&path.with_added_extension("partial"), bytes))
            .map_err(|cause| failed(path, cause))?;
    }
    for (path, _) in files {
        std::fs::rename(path.with_added_extension("partial"), path)
            .map_err(|cause| failed(path, cause))?;
    }
    Ok(())
}

/// For what can be written again, and so need not wait for the disk.
pub(crate) fn write_unsynced(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
        .and_then(|()| std::fs::write(path, bytes))
        .map_err(|cause| Error::storage(format!("{} cannot be written", path.display()), cause))
}
