//! A request can hold a password, so the database gets only a keyed hash of it. The key is in a
//! file of its own, and a copy of the database alone lets nobody test a guess.

use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use thenar_core::Result;

use crate::files::write_private;

#[derive(Clone)]
pub(crate) struct FingerprintKey(Vec<u8>);

impl FingerprintKey {
    /// The caller holds the lock for opening the folder, so no other process makes a key meanwhile.
    pub fn read_or_create(folder: &Path) -> Result<Self> {
        let path = folder.join("fingerprint.key");
        if let Ok(key) = std::fs::read(&path) {
            return Ok(Self(key));
        }
        let key = thenar_core::new_token().replace("thenar_", "").into_bytes();
        write_private(&path, &key)?;
        Ok(Self(key))
    }

    pub fn seal(&self, fingerprint: &str) -> String {
        let mut hash = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes any key");
        hash.update(fingerprint.as_bytes());
        hex::encode(hash.finalize().into_bytes())
    }
}
