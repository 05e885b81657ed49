//! An author's files, with errors that name them.

use std::path::Path;

use include_dir::{Dir, File};
use thenar_core::{Error, Result};

pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path)
        .map_err(|cause| Error::invalid(format!("{} cannot be read: {cause}", path.display())))
}

/// A file that would stay the same is not touched, so that toolchains do not build again.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == content.as_ref()) {
        return Ok(());
    }
    let failed = |cause: std::io::Error| {
        Error::invalid(format!("{} cannot be written: {cause}", path.display()))
    };
    if let Some(parent) = path.parent() {
        std::fs::create_dir_all(parent).map_err(failed)?;
    }
    std::fs::write(path, content).map_err(failed)
}

/// The text files under `folder` of an embedded tree.
pub fn embedded(tree: &'static Dir<'static>, folder: &str) -> Vec<(&'static Path, &'static str)> {
    fn all(folder: &'static Dir<'static>) -> Vec<&'static File<'static>> {
        folder.files().chain(folder.dirs().flat_map(all)).collect()
    }
    let files = tree.get_dir(folder).map(all).unwrap_or_default().into_iter();
    files
        .filter_map(|file| Some((file.path().strip_prefix(folder).ok()?, file.contents_utf8()?)))
        .collect()
}
