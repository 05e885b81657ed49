use std::path::Path;
use std::str::FromStr;

use thenar_core::{Error, Result, code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Js,
    C,
    Flow,
    /// It has no SDK and no template.
    Go,
}

/// The file that says which language a folder is in.
const MAIN_FILES: [(&str, Language); 6] = [
    ("Cargo.toml", Language::Rust),
    ("skill.py", Language::Python),
    ("skill.ts", Language::Js),
    ("skill.js", Language::Js),
    ("skill.c", Language::C),
    ("go.mod", Language::Go),
];

impl Language {
    pub const NAMES: [&str; 5] = ["rust", "python", "js", "c", "flow"];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
            Self::C => "c",
            Self::Flow => "flow",
            Self::Go => "go",
        }
    }

    /// The language of a folder's code, and its main file.
    pub(crate) fn of(folder: &Path) -> Result<(&'static str, Self)> {
        MAIN_FILES.into_iter().find(|(file, _)| folder.join(file).exists()).ok_or_else(|| {
            let files = MAIN_FILES.map(|(file, _)| file).join(", ");
            Error::invalid(format!(
                "a skill in {} has no steps, and there is no code",
                folder.display()
            ))
            .hint(format!(
                "Give it steps, or add one of: {files}. \
                     For another language, use thenar skill pack."
            ))
        })
    }
}

impl FromStr for Language {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let all = [Self::Rust, Self::Python, Self::Js, Self::C, Self::Flow];
        let found = all.into_iter().find(|language| language.name() == name);
        found.ok_or_else(|| Error::unknown(code::INVALID_ARGUMENT, "language", name, Self::NAMES))
    }
}
