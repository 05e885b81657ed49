//! The files that an author writes in a skill's folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

const NOT_WRITTEN: [&str; 4] = ["__pycache__", "node_modules", "target", "venv"];
const KINDS: [&str; 14] =
    ["toml", "py", "js", "mjs", "cjs", "ts", "mts", "json", "jsonl", "c", "h", "rs", "go", "md"];

/// Those under `path`, or that file alone.
pub(crate) fn written_in(path: &Path) -> impl Iterator<Item = DirEntry> {
    let is_written = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !NOT_WRITTEN.contains(&&*name)
    };
    let is_source = |entry: &DirEntry| {
        let kind = entry.path().extension().unwrap_or_default();
        entry.path().is_file() && (entry.depth() == 0 || KINDS.iter().any(|own| kind == *own))
    };
    WalkDir::new(path)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_written)
        .flatten()
        .filter(is_source)
}

/// Differs from an earlier one once a file has been saved, added or removed.
#[derive(PartialEq, Eq)]
pub struct SavedFiles(Vec<(PathBuf, u64, Option<SystemTime>)>);

impl SavedFiles {
    pub fn in_paths(paths: &[PathBuf]) -> Self {
        let facts = |entry: DirEntry| {
            let about = entry.path().metadata().ok()?;
            Some((entry.into_path(), about.len(), about.modified().ok()))
        };
        Self(paths.iter().flat_map(|path| written_in(path)).filter_map(facts).collect())
    }
}
