//! Finding the data folder, and reading the operator's files in it.

use std::path::{Path, PathBuf};

use thenar_core::text::quote;
use thenar_core::{Error, Result, code};

const VARIABLE: &str = "THENAR_HOME";

/// An MCP client passes the variable from its JSON with no shell in between. Taken literally, `~/x`
/// would be a new folder with no policy in it.
fn expand(named: &Path) -> Result<PathBuf> {
    if let (Ok(rest), Some(home)) = (named.strip_prefix("~"), dirs::home_dir()) {
        return Ok(home.join(rest));
    }
    let text = named.to_string_lossy();
    if text.starts_with(['~', '$', '%']) || text.contains("${") {
        let message = format!("{VARIABLE} is {}, which no shell has expanded", quote(&text));
        return Err(Error::new(code::INVALID_CONFIG, message)
            .hint("Give the whole path, or start it with ~/."));
    }
    std::path::absolute(named)
        .map_err(|cause| Error::new(code::INVALID_CONFIG, format!("{VARIABLE}: {cause}")))
}

/// `THENAR_HOME`, else the platform's place for a program's data.
pub fn data_folder() -> Result<PathBuf> {
    if let Some(named) = std::env::var_os(VARIABLE).filter(|named| !named.is_empty()) {
        return expand(Path::new(&named));
    }
    match dirs::data_local_dir() {
        Some(folder) => Ok(folder.join("thenar")),
        None => {
            Err(Error::new(code::INVALID_CONFIG, "there is no data folder")
                .hint("Set THENAR_HOME."))
        }
    }
}

/// `None` if the operator has not written the file.
pub fn read_optional(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound && !path.is_symlink() => {
            Ok(None)
        }
        Err(cause) => Err(Error::new(
            code::INVALID_CONFIG,
            format!("{} cannot be read: {cause}", path.display()),
        )),
    }
}
