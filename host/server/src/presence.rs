//! How `thenar open` finds a server of its own data folder, and never a stranger on the same port.

use std::fs::File;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use thenar_core::{Error, Result};
use thenar_store::{Store, private_file, write_private};

use crate::sessions::SIGN_IN;

/// What the files of this machine's own servers start with, or those of one lab's.
fn prefix(lab: Option<&str>) -> String {
    match lab {
        Some(lab) => format!("lab-server-{}-", &thenar_core::sha256(lab)[..12]),
        None => "server-".into(),
    }
}

/// Says where a server listens, for as long as it is held.
pub(crate) struct Presence {
    _lock: File,
}

fn address_file(lock: &Path) -> PathBuf {
    lock.with_extension("address")
}

impl Presence {
    pub fn announce(store: &Store, lab: Option<&str>, address: SocketAddr) -> Result<Self> {
        let digest = thenar_core::sha256(address.to_string());
        let path =
            store.home().join("locks").join(format!("{}{}.lock", prefix(lab), &digest[..12]));
        write_private(&address_file(&path), address.to_string().as_bytes())?;
        let lock = private_file(&path)?;
        lock.lock().map_err(|cause| Error::storage(path.display(), cause))?;
        Ok(Self { _lock: lock })
    }
}

/// The addresses of the servers that run on this data folder, for this lab or for none.
pub fn running(store: &Store, lab: Option<&str>) -> Vec<SocketAddr> {
    let files = store.home().join("locks").read_dir().into_iter().flatten().flatten();
    let own = files
        .filter(|file| file.file_name().to_string_lossy().starts_with(&prefix(lab)))
        .map(|file| file.path());
    let held = own.filter(|path| thenar_store::is_held(path));
    held.filter_map(|path| std::fs::read_to_string(address_file(&path)).ok()?.parse().ok())
        .collect()
}

/// A link that signs one browser in to the server at `address`, and when it expires.
pub fn sign_in_link(store: &Store, mut address: SocketAddr) -> Result<(String, String)> {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let (ticket, expires_at) = store.tokens.create_ticket()?;
    Ok((format!("http://{address}{}?ticket={ticket}", SIGN_IN), expires_at))
}
