//! The resident server's code: `u2.jar`, from the Python package uiautomator2.

use std::io::{Cursor, Read};

use thenar_core::{Error, Result, sha256};

/// What `pip download` is asked for.
pub const REQUIREMENT: &str = "uiautomator2==3.7.1";
pub const SHA256: &str = "87c8ac9505970d42aa5922baa90114808fda6f47f9e5fbd4caa0f621c2c8d30d";
pub const WHY_OPT_IN: &str = "while it runs it listens on all of the phone's network interfaces, \
                              with no password, and can run commands";
const IN_WHEEL: &str = "uiautomator2/assets/u2.jar";

/// The jar, out of a wheel or as it is, if it is the pinned one. Errors call the file `name`.
pub fn extract(name: &str, file: &[u8]) -> Result<Vec<u8>> {
    let mut jar = file.to_vec();
    if let Ok(mut wheel) = zip::ZipArchive::new(Cursor::new(file))
        && let Ok(entry) = wheel.by_name(IN_WHEEL)
    {
        jar.clear();
        entry
            .take(16 << 20)
            .read_to_end(&mut jar)
            .map_err(|cause| Error::invalid(format!("{name} is damaged: {cause}")))?;
    }
    match sha256(&jar) {
        found if found == SHA256 => Ok(jar),
        found => Err(Error::invalid(format!(
            "{name} is not the pinned u2.jar: its SHA-256 is {found}, not {SHA256}"
        ))
        .hint(format!("Use the wheel of {REQUIREMENT}, or the jar inside it."))),
    }
}
