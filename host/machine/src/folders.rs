//! The operator's folders, from which alone a skill or an agent can name a file.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use thenar_config::Config;
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result};
use thenar_gate::MediaSource;

const MAX_MEDIA_BYTES: u64 = 64 << 20;
const HOW_TO_ADD: &str = "The operator can put it in media/ in the data folder, \
                          or list its folder under media.folders in config.toml.";

/// The file `inner` in `folder`, if it is there and no step on the way leads out or is a link.
pub(crate) fn file_inside(folder: &Path, inner: &Path) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in inner.components() {
        let Component::Normal(name) = part else { return None };
        path.push(name);
        if path.symlink_metadata().ok()?.is_symlink() {
            return None;
        }
    }
    Some(path)
}

pub(crate) struct MediaFolders(Vec<PathBuf>);

impl MediaFolders {
    pub fn new(home: &Path, config: &Config) -> Self {
        Self([&[home.join("media")], config.media.folders.as_slice()].concat())
    }
}

impl MediaSource for MediaFolders {
    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = Path::new(name);
        let shown = quote(&shorten(&one_line(name), 120));
        let within =
            |folder: &PathBuf| file_inside(folder, path.strip_prefix(folder).unwrap_or(path));
        let mut found: Vec<PathBuf> =
            self.0.iter().filter_map(within).filter(|file| file.is_file()).collect();
        found.dedup();
        let file = match found.as_slice() {
            [only] => only,
            [] => {
                let why = "is not a file in the operator's media folders, or it is a link";
                return Err(Error::invalid(format!("{shown} {why}")).hint(HOW_TO_ADD));
            }
            _ => {
                let message = format!("{shown} is in more than one of the operator's folders");
                return Err(Error::invalid(message).hint("Give its whole path."));
            }
        };
        let mut content = Vec::new();
        std::fs::File::open(file)
            .and_then(|file| file.take(MAX_MEDIA_BYTES + 1).read_to_end(&mut content))
            .map_err(|cause| Error::invalid(format!("{shown} cannot be read: {cause}")))?;
        if content.len() as u64 > MAX_MEDIA_BYTES {
            return Err(Error::invalid(format!(
                "{shown} is larger than {} MiB",
                MAX_MEDIA_BYTES >> 20
            )));
        }
        Ok(content)
    }
}
