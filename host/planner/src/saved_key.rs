//! A model's key in the OS keyring. It is kept for one server, and sent to no other.

use std::path::PathBuf;

use reqwest::Url;
use thenar_core::{Error, Result, code};
use thenar_machine::os_keyring;

pub struct SavedKey {
    /// An empty file that says that there is a key. Asking the keyring may bring up a prompt, so
    /// it is asked only then.
    marker: PathBuf,
    /// The keyring's name for the key.
    user: String,
    pub server: String,
}

impl SavedKey {
    pub(crate) fn for_server(base: &Url) -> Result<Self> {
        let home = thenar_config::data_folder()?;
        let server = base.origin().ascii_serialization();
        Ok(Self {
            marker: home.join("model-keys").join(thenar_core::sha256(&server)),
            user: format!("key for {server} in {}", home.display()),
            server,
        })
    }

    fn keyring_error(&self, cause: String) -> Error {
        let message =
            format!("the key for {} cannot be reached in the OS keyring: {cause}", self.server);
        Error::new(code::INVALID_CONFIG, message)
            .hint("Without a keyring, put the key in THENAR_MODEL_API_KEY.")
    }

    fn marker_error(&self, cause: std::io::Error) -> Error {
        Error::new(code::STORAGE_FAILED, format!("{}: {cause}", self.marker.display()))
    }

    pub(crate) async fn read(&self) -> Result<Option<String>> {
        if !self.marker.exists() {
            return Ok(None);
        }
        os_keyring::get(self.user.clone())
            .await
            .map(Some)
            .map_err(|cause| self.keyring_error(cause))
    }

    pub async fn save(&self, key: &str) -> Result<()> {
        let key = key.trim().to_owned();
        if key.is_empty() {
            return Err(Error::invalid("the key is empty"));
        }
        check_key(&key)?;
        os_keyring::set(self.user.clone(), key).await.map_err(|cause| self.keyring_error(cause))?;
        std::fs::create_dir_all(self.marker.with_file_name(""))
            .and_then(|()| std::fs::write(&self.marker, ""))
            .map_err(|cause| self.marker_error(cause))
    }

    pub async fn forget(&self) -> Result<()> {
        if !self.marker.exists() {
            return Err(Error::new(code::NOT_FOUND, format!("no key is kept for {}", self.server)));
        }
        os_keyring::delete(self.user.clone()).await.map_err(|cause| self.keyring_error(cause))?;
        std::fs::remove_file(&self.marker).map_err(|cause| self.marker_error(cause))
    }
}

pub(crate) fn check_key(key: &str) -> Result<()> {
    if key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(());
    }
    let message = "the model's key holds a space or a character outside ASCII";
    Err(Error::new(code::INVALID_CONFIG, message).hint("Copy it again."))
}
