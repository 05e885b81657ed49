//! The values of secrets. They live in the OS keyring or in an environment variable, never in
//! thenar's files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use async_trait::async_trait;
use thenar_core::text::quote;
use thenar_core::{Error, Result, apps, code, locked};
use thenar_gate::SecretValues;
use thenar_store::{Secret, SecretStore};

use crate::os_keyring;

/// Masking something shorter would blank ordinary words on every screen.
const MIN_CHARS: usize = 4;
const MAX_CHARS: usize = 1_000;

fn unavailable(name: &str, why: &str) -> Error {
    Error::new(code::SECRET_UNAVAILABLE, format!("the secret {} {why}", quote(name)))
}

fn unreachable_in_keyring(name: &str, cause: &str) -> Error {
    unavailable(name, &format!("cannot be reached in the OS keyring: {cause}"))
        .hint("Without a keyring, name an environment variable: --env VARIABLE")
}

fn check_length(name: &str, value: &str) -> Result<()> {
    let length = value.chars().filter(|c| !c.is_whitespace() && *c != '-').count();
    if !(MIN_CHARS..=MAX_CHARS).contains(&length) {
        return Err(unavailable(
            name,
            &format!("must be {MIN_CHARS} to {MAX_CHARS} characters long"),
        ));
    }
    Ok(())
}

fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
}

/// A glob must not reach the skills of a publisher whom the operator never heard of.
fn check_glob(glob: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_valid = glob.split_once('.').is_some_and(|(publisher, rest)| {
        !publisher.is_empty()
            && publisher.chars().all(is_plain)
            && rest.chars().all(|c| is_plain(c) || "_.*?".contains(c))
    });
    if is_valid {
        return Ok(());
    }
    Err(Error::invalid(format!("the glob {} does not start with a publisher's name", quote(glob)))
        .hint("Write it as acme.* or acme.test_*."))
}

pub struct Secrets {
    home: PathBuf,
    records: SecretStore,
    /// The values that live only in this process, by name.
    lent: Mutex<HashMap<String, String>>,
}

impl Secrets {
    pub(crate) fn new(home: PathBuf, records: SecretStore) -> Self {
        Self { home, records, lent: Mutex::default() }
    }

    fn keyring_user(&self, name: &str) -> String {
        format!("{name} in {}", self.home.display())
    }

    /// `value` goes to the keyring. Only the operator may call this.
    pub async fn set(&self, secret: &Secret, value: Option<String>, caller: &str) -> Result<()> {
        if !is_name(&secret.name) {
            let rule = "a secret's name is 1 to 64 letters, digits, dots, hyphens or underscores";
            return Err(Error::invalid(rule));
        }
        if !secret.variable.as_deref().is_none_or(is_name) {
            return Err(Error::invalid("--env takes the name of a variable, not its value"));
        }
        if !apps::is_id(&secret.app) {
            let app = quote(&secret.app);
            return Err(Error::invalid(format!(
                "{app} is not a package id such as com.example.app"
            )));
        }
        for glob in secret
            .skills
            .iter()
            .filter(|skill| secret.has_globs && skill.contains(['*', '?', '[', '{']))
        {
            check_glob(glob)?;
        }
        if let Some(value) = value {
            check_length(&secret.name, &value)?;
            os_keyring::set(self.keyring_user(&secret.name), value)
                .await
                .map_err(|cause| unreachable_in_keyring(&secret.name, &cause))?;
        }
        self.records.set(secret, caller)
    }

    /// Sets a secret whose value only this process has, for a test.
    pub async fn lend(&self, secret: &Secret, value: String, caller: &str) -> Result<()> {
        check_length(&secret.name, &value)?;
        locked(&self.lent).insert(secret.name.clone(), value);
        self.set(secret, None, caller).await
    }

    pub async fn remove(&self, name: &str, caller: &str) -> Result<()> {
        let secrets = self.records.list()?;
        let Some(secret) = secrets.iter().find(|secret| secret.name == name) else {
            return Err(Error::unknown(
                code::NOT_FOUND,
                "secret",
                name,
                secrets.iter().map(|secret| &secret.name),
            ));
        };
        if secret.variable.is_none() {
            os_keyring::delete(self.keyring_user(name))
                .await
                .map_err(|cause| unreachable_in_keyring(name, &cause))?;
        }
        self.records.remove(name, caller)
    }
}

#[async_trait]
impl SecretValues for Secrets {
    async fn value(&self, secret: &Secret) -> Result<String> {
        if let Some(value) = locked(&self.lent).get(&secret.name) {
            return Ok(value.clone());
        }
        let value = match &secret.variable {
            Some(variable) => std::env::var(variable).map_err(|_| {
                let why = format!("is in the variable {variable}, which is not set");
                unavailable(&secret.name, &why)
                    .hint("Set it in the environment that thenar runs in.")
            })?,
            None => os_keyring::get(self.keyring_user(&secret.name))
                .await
                .map_err(|cause| unreachable_in_keyring(&secret.name, &cause))?,
        };
        check_length(&secret.name, &value)?;
        Ok(value)
    }
}
