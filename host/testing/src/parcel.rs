//! A case on its way to a lab's node, and what comes back.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result, code};

use crate::outcome::{Attempt, Picture};
use crate::settings::Baselines;

const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 10_000;

fn decoded(text: &str) -> Result<Vec<u8>> {
    STANDARD.decode(text).map_err(|cause| Error::invalid(format!("a file is damaged: {cause}")))
}

/// A path under some folder, with `/` between its names on every system.
pub(crate) fn portable(path: &Path, folder: &Path) -> String {
    let inner = path.strip_prefix(folder).unwrap_or(path);
    inner.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Where such a path leads from `folder`, which it may not leave.
pub(crate) fn under(folder: &Path, path: &str) -> Result<PathBuf> {
    if Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(folder.join(path));
    }
    Err(Error::invalid(format!("the path {} leads out of its folder", quote(&shorten(path, 80)))))
}

/// Files by their portable paths, in base64.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Folder(BTreeMap<String, String>);

impl Folder {
    pub fn read(root: &Path, files: &[PathBuf]) -> Result<Self> {
        let sizes = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len());
        if sizes.sum::<u64>() > MAX_BYTES {
            let message = format!("the case's files are larger than {} MiB", MAX_BYTES >> 20);
            return Err(Error::new(code::TOO_LARGE, message));
        }
        let mut folder = Self::default();
        for file in files {
            let bytes = std::fs::read(file).map_err(|cause| {
                Error::invalid(format!("{} cannot be read: {cause}", file.display()))
            })?;
            folder.0.insert(portable(file, root), STANDARD.encode(bytes));
        }
        Ok(folder)
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        if self.0.len() > MAX_FILES {
            return Err(Error::new(
                code::TOO_LARGE,
                format!("a case has {MAX_FILES} files at most"),
            ));
        }
        for (name, content) in &self.0 {
            let file = under(root, name)?;
            let bytes = decoded(content)?;
            std::fs::create_dir_all(file.parent().unwrap_or(root))
                .and_then(|()| std::fs::write(&file, bytes))
                .map_err(|cause| {
                    Error::invalid(format!("{} cannot be written: {cause}", file.display()))
                })?;
        }
        Ok(())
    }

    pub fn without_those_in(mut self, other: &Self) -> Self {
        self.0.retain(|name, content| other.0.get(name) != Some(content));
        self
    }

    /// A node must not be able to put a script or a flow on the machine that sent the case.
    pub fn only_pictures_and_videos(mut self) -> Self {
        self.0.retain(|name, _| is_picture(Path::new(name)) || name.ends_with(".mp4"));
        self
    }
}

pub(crate) fn is_picture(path: &Path) -> bool {
    let kind = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["png", "jpg", "jpeg"].iter().any(|known| kind == *known)
}

/// Which case of a suite of thenar's own.
#[derive(Serialize, Deserialize)]
pub(crate) struct SuitePlace {
    pub index: usize,
    /// The name of the skill that it tests.
    pub skill: String,
}

#[derive(Serialize, Deserialize)]
pub struct SentCase {
    pub(crate) files: Folder,
    /// That of the flow or the suite.
    pub(crate) file: String,
    /// Reports name files by their way from here.
    pub(crate) working_folder: String,
    pub(crate) in_suite: Option<SuitePlace>,
    /// The skills that it names which are not built in, each with its package's digest.
    pub digests: BTreeMap<String, String>,
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) baselines: Baselines,
    pub(crate) timeout_seconds: Option<u32>,
}

#[derive(Serialize, Deserialize)]
struct SentPicture {
    caption: String,
    media_type: String,
    base64: String,
}

/// The parts of a failure that only the HTML report shows.
#[derive(Default, Serialize, Deserialize)]
struct Evidence {
    source: Option<(usize, Vec<(usize, String)>)>,
    screen: Option<String>,
    pictures: Vec<SentPicture>,
    log: String,
    trail: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct CaseReport {
    attempt: Attempt,
    evidence: Evidence,
    /// The screenshots and recordings that the flow saved.
    pub(crate) output: Folder,
    /// Those that were written anew.
    pub(crate) baselines: Folder,
}

impl CaseReport {
    pub(crate) fn new(attempt: Attempt, output: Folder, baselines: Folder) -> Self {
        let send = |picture: &Picture| SentPicture {
            caption: picture.caption.clone(),
            media_type: picture.media_type.clone(),
            base64: STANDARD.encode(&picture.bytes),
        };
        let evidence = attempt.failure.as_ref().map(|failure| Evidence {
            source: failure.source.clone(),
            screen: failure.screen.clone(),
            pictures: failure.pictures.iter().map(send).collect(),
            log: failure.log.clone(),
            trail: failure.trail.clone(),
        });
        Self { attempt, evidence: evidence.unwrap_or_default(), output, baselines }
    }

    /// The code and the message of its failure.
    pub fn failure(&self) -> Option<Error> {
        let failure = self.attempt.failure.as_ref()?;
        let error = Error::new(&failure.code, failure.headline());
        Some(if self.attempt.has_acted { error.after_input() } else { error })
    }

    pub(crate) fn attempt(&self) -> Result<Attempt> {
        let mut attempt = self.attempt.clone();
        let Some(failure) = &mut attempt.failure else { return Ok(attempt) };
        failure.source = self.evidence.source.clone();
        failure.screen = self.evidence.screen.clone();
        failure.log = self.evidence.log.clone();
        failure.trail = self.evidence.trail.clone();
        for picture in &self.evidence.pictures {
            failure.pictures.push(Picture {
                caption: picture.caption.clone(),
                media_type: picture.media_type.clone(),
                bytes: decoded(&picture.base64)?,
            });
        }
        Ok(attempt)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sent_file_cannot_be_written_outside_its_folder() {
        let outer = tempfile::tempdir().unwrap();
        let escape = outer.path().join("out.png");
        for name in ["../out.png", "a/../../out.png", escape.to_str().unwrap()] {
            let folder = Folder([(name.into(), "AAAA".into())].into());
            let error = folder.write(&outer.path().join("case")).unwrap_err();
            assert!(error.message.contains("leads out"), "{name}: {error}");
        }
        assert!(!escape.exists());
    }
}
