//! `policy.toml`, which is read again for each decision.
//!
//! An editor empties or removes a file for a moment while it saves. Neither may pass for a policy
//! with no rules, so a marker in the data folder remembers that there has been a policy.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use thenar_core::{Error, Result, code, locked};
use thenar_policy::Policy;

use crate::data_folder::read_optional;

const SAVE_TAKES: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_millis(20);

enum Content {
    Missing,
    Empty,
    Written(Vec<u8>),
}

/// The bytes that were last read, and what they say.
#[derive(Default)]
struct Parsed {
    bytes: Vec<u8>,
    policy: Arc<Policy>,
}

pub struct PolicyFile {
    path: PathBuf,
    marker: PathBuf,
    last: Mutex<Parsed>,
}

impl PolicyFile {
    pub fn in_folder(home: &Path) -> Self {
        Self {
            path: home.join("policy.toml"),
            marker: home.join("locks/policy-seen"),
            last: Mutex::default(),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn read(&self) -> Result<Content> {
        let Some(bytes) = read_optional(&self.path)? else { return Ok(Content::Missing) };
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        Ok(if text.trim_ascii().is_empty() { Content::Empty } else { Content::Written(bytes) })
    }

    fn may_be_saving(&self, content: &Content) -> bool {
        match content {
            Content::Written(_) => false,
            Content::Missing => self.marker.exists(),
            Content::Empty => {
                let modified = self.path.metadata().and_then(|metadata| metadata.modified());
                modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < SAVE_TAKES))
            }
        }
    }

    /// It blocks its thread, but only during a save or once after the file was deleted.
    fn read_after_saving(&self) -> Result<Content> {
        let began = Instant::now();
        loop {
            let content = self.read()?;
            if !self.may_be_saving(&content) || began.elapsed() > SAVE_TAKES {
                return Ok(content);
            }
            std::thread::sleep(RETRY);
        }
    }

    /// The policy in force. An edit of the file applies from the next decision on.
    pub fn current(&self) -> Result<Arc<Policy>> {
        let bytes = match self.read_after_saving()? {
            Content::Written(bytes) => bytes,
            Content::Empty if self.marker.exists() => {
                let message = format!(
                    "{} is empty, as after a save that did not finish",
                    self.path.display()
                );
                return Err(Error::new(code::INVALID_CONFIG, message).hint(
                    "Save it again. To have no rules, delete it or write: profile = \"standard\"",
                ));
            }
            Content::Empty => Vec::new(),
            Content::Missing => {
                let _ = std::fs::remove_file(&self.marker);
                Vec::new()
            }
        };
        if !bytes.is_empty() && !self.marker.exists() {
            // In a folder that cannot be written, no task runs.
            let _ = std::fs::write(&self.marker, "");
        }
        let mut last = locked(&self.last);
        if bytes != last.bytes {
            let policy = Policy::parse(&self.path.to_string_lossy(), &bytes)?;
            tracing::debug!(rules = policy.rules.len(), "read policy.toml");
            for warning in policy.warnings() {
                tracing::warn!("{}", thenar_core::text::one_line(&warning.message));
            }
            *last = Parsed { bytes, policy: Arc::new(policy) };
        }
        Ok(last.policy.clone())
    }
}
