//! Remembers that the helper failed on a phone, for every thenar process, so that the attempt is
//! paid for once. A phone that restarts has another file, and is tried again.

use std::path::Path;
use std::time::Duration;

use super::process::DIGEST;

/// The cause may have been one app or one moment, so it is not held against the phone for good.
const REMEMBERED_FOR: Duration = Duration::from_secs(60 * 60);

pub(crate) fn record(file: &Path, why: &str) {
    // If this fails, the next task only tries the helper again.
    let _ = std::fs::write(file, format!("{}\n{why}", *DIGEST));
}

/// Why this build of the helper failed, if it did so lately.
pub(crate) fn recall(file: &Path) -> Option<String> {
    if file.metadata().ok()?.modified().ok()?.elapsed().ok()? > REMEMBERED_FOR {
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    Some(text.strip_prefix(DIGEST.as_str())?.trim().into())
}
