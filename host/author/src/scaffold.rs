//! A new folder with a working skill.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use thenar_core::{Error, Result};

use crate::{Language, Project, files};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

/// The last part of a new package's name, and of its skill's.
pub struct Names {
    pub package: String,
    pub skill: String,
}

/// Makes the names from the folder's name. The folder must be new or empty.
pub fn names_for(folder: &Path) -> Result<Names> {
    let in_the_way = |entry: std::fs::DirEntry| {
        ![".git", ".venv", ".DS_Store", "node_modules"]
            .iter()
            .any(|harmless| entry.file_name() == *harmless)
    };
    if folder.is_file() || folder.read_dir().is_ok_and(|entries| entries.flatten().any(in_the_way))
    {
        return Err(Error::invalid(format!("{} is not an empty folder", folder.display()))
            .hint("Name a new one."));
    }
    let whole = std::path::absolute(folder).unwrap_or_default();
    let name = whole.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut name = words.join("-");
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        name = format!("skill-{name}");
    }
    let name = name[..name.len().min(50)].trim_end_matches('-');
    Ok(Names { package: name.into(), skill: name.replace('-', "_") })
}

pub fn scaffold(folder: &Path, language: Language) -> Result<Project> {
    let Names { package, skill } = names_for(folder)?;
    let layers = ["all", if language == Language::Flow { "" } else { "code" }, language.name()];
    // A file in a later layer is appended to the file of the same name in an earlier one.
    let mut texts: BTreeMap<PathBuf, String> = BTreeMap::new();
    for (path, text) in layers.iter().flat_map(|layer| files::embedded(&TEMPLATES, layer)) {
        // Under their real names, git and cargo would act on these two inside thenar's own source.
        let name = path
            .to_string_lossy()
            .replace("gitignore", ".gitignore")
            .replace("Cargo.toml.in", "Cargo.toml");
        *texts.entry(folder.join(name)).or_default() +=
            &text.replace("my-skill", &package).replace("my_skill", &skill);
    }
    for (path, text) in &texts {
        files::write(path, text)?;
    }
    let project = Project::open(folder)?;
    if language != Language::Flow {
        project.write_sdk(language)?;
    }
    Ok(project)
}
