//! Where the skills that are learned through the server are kept.

use std::path::PathBuf;

use thenar_core::{Error, Result};
use thenar_store::Store;

pub(crate) fn learned_folder(store: &Store, name: &str) -> Result<PathBuf> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if !is_plain || !(1..=50).contains(&name.len()) {
        return Err(Error::invalid("a name is 1 to 50 small letters, digits and hyphens"));
    }
    Ok(store.home().join("learned").join(name))
}
