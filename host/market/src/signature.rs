//! OpenSSH signatures. A key is written as in an authorized_keys file, without a comment.

use std::path::{Path, PathBuf};
use std::process::Command;

use ssh_key::{HashAlg, PublicKey, SshSig};
use thenar_core::{Error, Result, code};

use crate::files;

/// What a signature is for, so that one made for another purpose is of no use here.
pub const SKILL: &str = "thenar-skill";
pub const MARKET: &str = "thenar-market";

fn to_openssh_line(key: &PublicKey) -> Result<String> {
    PublicKey::from(key.key_data().clone())
        .to_openssh()
        .map_err(|cause| Error::invalid(cause.to_string()))
}

/// `given` is a public key, or the file that holds one.
pub fn public_key(given: &str) -> Result<String> {
    let bytes = if Path::new(given).is_file() || !given.contains(' ') {
        files::read(Path::new(given), files::MAX_SIGNATURE)?
    } else {
        given.into()
    };
    let key = PublicKey::from_openssh(
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim(),
    );
    to_openssh_line(&key.map_err(|_| {
        Error::invalid("that is not an SSH public key")
            .hint("Give a .pub file, or the line in it: ssh-ed25519 AAAA…")
    })?)
}

/// As `ssh-keygen -l` shows it.
pub fn fingerprint(key: &str) -> String {
    PublicKey::from_openssh(key).map_or_else(
        |_| "an unreadable key".into(),
        |key| key.fingerprint(HashAlg::Sha256).to_string(),
    )
}

/// The key to sign with when none is named.
pub fn default_key() -> Result<PathBuf> {
    let folder = std::env::home_dir().unwrap_or_default().join(".ssh");
    for name in ["id_ed25519", "id_ecdsa", "id_rsa"] {
        let key = folder.join(name);
        if key.is_file() {
            return Ok(key);
        }
    }
    Err(Error::invalid("there is no SSH key in ~/.ssh")
        .hint("Name one with --key, or make one: ssh-keygen -t ed25519"))
}

/// `ssh-keygen` does it, so passphrases, agents and hardware keys work, and thenar never holds a
/// private key.
pub fn sign(key: &Path, purpose: &str, bytes: &[u8]) -> Result<String> {
    files::read(key, 0)?;
    let folder = tempfile::tempdir()
        .map_err(|cause| Error::storage("a temporary folder cannot be made", cause))?;
    let file = folder.path().join("signed");
    files::write(&[(&file, bytes)])?;
    let ran = Command::new("ssh-keygen")
        .args(["-q", "-Y", "sign", "-n", purpose, "-f"])
        .args([key, &file])
        .stdin(std::process::Stdio::inherit())
        .output();
    let ran = ran.map_err(|cause| {
        Error::new(code::TOOLCHAIN_MISSING, format!("ssh-keygen cannot be run: {cause}"))
            .hint("Install OpenSSH's client.")
    })?;
    if ran.status.success()
        && let Ok(signature) = std::fs::read_to_string(files::signature_path(&file))
    {
        return Ok(signature);
    }
    let complaint = thenar_core::text::one_line(String::from_utf8_lossy(&ran.stderr).trim());
    Err(Error::invalid(format!("ssh-keygen cannot sign with {}: {complaint}", key.display())))
}

/// Gives the key that signed these bytes. Errors call them `name`.
pub fn signer(name: &str, purpose: &str, bytes: &[u8], signature: &str) -> Result<String> {
    let signature =
        SshSig::from_pem(signature.trim_start_matches('\u{feff}').trim()).map_err(|_| {
            Error::new(code::TAMPERED, format!("the signature of {name} is not an SSH signature"))
        })?;
    if signature.namespace() != purpose {
        return Err(Error::new(
            code::TAMPERED,
            format!("the signature of {name} was not made for {purpose}"),
        ));
    }
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(purpose, bytes, &signature).map_err(|_| {
        Error::new(code::TAMPERED, format!("{name} has been changed since it was signed"))
            .hint("Do not use it. If it is yours and you changed it, sign it again.")
    })?;
    to_openssh_line(&key)
}

pub(crate) fn unsigned(package: &str) -> Error {
    let message = format!("{package} has no signature, so nothing proves who made it");
    let hint = "Its author makes FILE.sig with: thenar skill sign FILE. \
                Only local/ packages need none.";
    Error::new(code::UNSIGNED, message).hint(hint)
}
