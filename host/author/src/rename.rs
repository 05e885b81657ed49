//! Gives a package and its skills another publisher, wherever its folder names them.

use std::path::{Path, PathBuf};

use regex::bytes::Regex;
use serde::Serialize;
use thenar_core::{Error, Result};
use thenar_package::Manifest;

use crate::{Project, files, sources};

#[derive(Serialize)]
pub struct Renamed {
    pub package: String,
    pub skills: Vec<String>,
    pub files: Vec<PathBuf>,
}

/// Only a whole name between quotes changes, since `local.total` could also be a variable's field.
pub fn rename(folder: &Path, publisher: &str) -> Result<Renamed> {
    thenar_package::check_publisher(publisher)?;
    let manifest = Project::open(folder)?.manifest;
    let old = manifest.package.publisher();
    let names = manifest.skills.iter().map(|skill| &skill.name).chain([&manifest.package.name]);
    let endings: Vec<String> = names.map(|name| regex::escape(&name[old.len()..])).collect();
    let pattern = format!("([\"'`]){old}((?:{})[\"'`])", endings.join("|"));
    let pattern = Regex::new(&pattern).map_err(|cause| Error::invalid(cause.to_string()))?;
    let replacement = format!("${{1}}{publisher}${{2}}");
    let renamed_text = |path: &Path| {
        let bytes = files::read(path)?;
        if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
            return Err(Error::invalid(format!(
                "{} is UTF-16, so nothing was renamed",
                path.display()
            ))
            .hint("Save it as UTF-8."));
        }
        Ok(pattern.replace_all(&bytes, replacement.as_bytes()).into_owned())
    };

    // Nothing is written unless the new names are valid.
    let text = renamed_text(&folder.join("skill.toml"))?;
    let new =
        Manifest::parse_with_files("skill.toml", &text, |file| renamed_text(&folder.join(file)))?;
    if new.package.publisher() != publisher {
        return Err(Error::invalid("the package's name was not found in the text of skill.toml")
            .hint("Write the name with no escapes in it."));
    }
    let mut changes = Vec::new();
    for path in sources::written_in(folder).map(walkdir::DirEntry::into_path) {
        let text = renamed_text(&path)?;
        if text != files::read(&path)? {
            changes.push((path, text));
        }
    }
    // The manifest goes last, so that the command can be run again after a failure.
    changes.sort_by_key(|(path, _)| *path == folder.join("skill.toml"));
    for (path, text) in &changes {
        files::write(path, text)?;
    }
    Ok(Renamed {
        package: new.package.name,
        skills: new.skills.into_iter().map(|skill| skill.name).collect(),
        files: changes.into_iter().map(|(path, _)| path).collect(),
    })
}
