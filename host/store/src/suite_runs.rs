//! The results of the last runs of `thenar test`, each in a file of its own.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;
use thenar_core::{Error, Result};

use crate::database::{json, not_found};
use crate::files::{private_folder, write_private};

const KEPT: usize = 50;

#[derive(Clone)]
pub struct SuiteRunStore(pub(crate) PathBuf);

impl SuiteRunStore {
    fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.json"))
    }

    /// The newest first.
    pub fn ids(&self) -> Vec<String> {
        let names = self.0.read_dir().into_iter().flatten().flatten().map(|file| file.file_name());
        let mut ids: Vec<String> =
            names.filter_map(|name| Some(name.to_str()?.strip_suffix(".json")?.into())).collect();
        ids.sort_by(|one, other| other.cmp(one));
        ids
    }

    pub fn add(&self, results: &impl Serialize) -> Result<()> {
        private_folder(&self.0).map_err(|cause| Error::storage(self.0.display(), cause))?;
        let time: String = thenar_core::now().chars().filter(char::is_ascii_digit).collect();
        write_private(&self.path(&thenar_core::new_id(&time)), json(results).as_bytes())?;
        for old in self.ids().iter().skip(KEPT) {
            // Another run may have removed it.
            let _ = std::fs::remove_file(self.path(old));
        }
        Ok(())
    }

    pub fn get<T: DeserializeOwned>(&self, id: &str) -> Result<T> {
        if !self.ids().iter().any(|kept| kept == id) {
            return Err(not_found("suite run", id));
        }
        let path = self.path(id);
        let bytes = std::fs::read(&path).map_err(|cause| Error::storage(path.display(), cause))?;
        serde_json::from_slice(&bytes).map_err(|cause| Error::storage(path.display(), cause))
    }
}
