//! The files that cases are written in, and places in them.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use thenar_core::{Error, Result};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug)]
pub(crate) struct Source {
    /// As it is shown.
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let path = path.strip_prefix(".").unwrap_or(path);
        let unreadable = |why: String| Error::invalid(format!("{} {why}", path.display()));
        // Opening a pipe would wait for ever.
        if !path.is_file() {
            let why = if path.exists() { "is not a file" } else { "does not exist" };
            return Err(unreadable(why.into()));
        }
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| unreadable(format!("cannot be read: {cause}")))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(unreadable("is larger than 1 MiB".into()));
        }
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        if is_damaged {
            return Err(unreadable("is not UTF-8 text".into()).hint("Save it as UTF-8."));
        }
        Ok(Self { path: path.into(), text: text.into_owned() })
    }

    /// Where a path that the file names leads.
    pub fn beside(&self, named: &str) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(named)
    }

    pub fn place(self: &Arc<Self>, line: usize) -> Place {
        Place { source: self.clone(), line }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub source: Arc<Source>,
    /// From 1.
    pub line: usize,
}

impl Place {
    /// The lines around it, each with its number.
    pub fn excerpt(&self) -> Vec<(usize, String)> {
        let numbered = (1..).zip(self.source.text.lines());
        let around = numbered.skip(self.line.saturating_sub(3)).take(6);
        around.map(|(number, line)| (number, line.into())).collect()
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}, line {}", self.source.path.display(), self.line)
    }
}

/// Some bytes of a file.
#[derive(Clone, Debug)]
pub(crate) struct Passage {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}
