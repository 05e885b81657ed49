//! The values of secrets. They live in the OS keyring or in an environment variable, never in thenar's files.

use thenar_core::text::quote;
use thenar_core::{Error, Result, apps, code};
use thenar_store::Secret;

use crate::Engine;

/// Masking something shorter would blank ordinary words on every screen.
const MIN_CHARS: usize = 4;
const MAX_CHARS: usize = 1_000;

fn unavailable(name: &str, why: impl std::fmt::Display) -> Error {
    Error::new(code::SECRET_UNAVAILABLE, format!("the secret {} {why}", quote(name)))
}

fn check_length(name: &str, value: String) -> Result<String> {
    match value.chars().filter(|c| !c.is_whitespace() && *c != '-').count() {
        MIN_CHARS..=MAX_CHARS => Ok(value),
        _ => Err(unavailable(name, format_args!("must be {MIN_CHARS} to {MAX_CHARS} characters long"))),
    }
}

impl Engine {
    /// The keyring blocks, sometimes on a prompt.
    async fn in_keyring<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
    ) -> Result<T> {
        let user = format!("{name} in {}", self.store.home().display());
        let done = tokio::task::spawn_blocking(move || {
            keyring::Entry::new("thenar", &user).and_then(work).map_err(|cause| cause.to_string())
        })
        .await;
        done.unwrap_or_else(|panic| Err(panic.to_string())).map_err(|cause| {
            unavailable(name, format_args!("cannot be reached in the OS keyring: {cause}"))
                .hint("Without a keyring, name an environment variable: --env VARIABLE")
        })
    }

    pub(crate) async fn secret_value(&self, secret: &Secret) -> Result<String> {
        if let Some(value) = crate::locked(&self.lent).get(&secret.name) {
            return Ok(value.clone());
        }
        let value = match &secret.variable {
            Some(variable) => std::env::var(variable).map_err(|_| {
                unavailable(&secret.name, format_args!("is in the variable {variable}, which is not set"))
                    .hint("Set it in the environment that thenar runs in.")
            })?,
            None => self.in_keyring(&secret.name, |entry| entry.get_password()).await?,
        };
        check_length(&secret.name, value)
    }

    /// `value` goes to the keyring. Only the operator may call this.
    pub async fn set_secret(&self, secret: &Secret, value: Option<String>, caller: &str) -> Result<()> {
        let is_name = |name: &str| {
            (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        };
        if !is_name(&secret.name) {
            return Err(Error::invalid("a secret's name is 1 to 64 letters, digits, dots, hyphens or underscores"));
        }
        if !secret.variable.as_deref().is_none_or(is_name) {
            return Err(Error::invalid("--env takes the name of a variable, not its value"));
        }
        if !apps::is_id(&secret.app) {
            return Err(Error::invalid(format!("{} is not a package id such as com.example.app", quote(&secret.app))));
        }
        if let Some(value) = value {
            let value = check_length(&secret.name, value)?;
            self.in_keyring(&secret.name, move |entry| entry.set_password(&value)).await?;
        }
        self.store.set_secret(secret, caller)
    }

    /// Sets a secret whose value only this process has, for a test.
    pub async fn lend_secret(&self, secret: &Secret, value: String, caller: &str) -> Result<()> {
        crate::locked(&self.lent).insert(secret.name.clone(), check_length(&secret.name, value)?);
        self.set_secret(secret, None, caller).await
    }

    pub async fn remove_secret(&self, name: &str, caller: &str) -> Result<()> {
        let secrets = self.store.secrets()?;
        let unknown = || Error::unknown(code::NOT_FOUND, "secret", name, secrets.iter().map(|secret| &secret.name));
        if secrets.iter().find(|secret| secret.name == name).ok_or_else(unknown)?.variable.is_none() {
            let delete = |entry: keyring::Entry| {
                entry
                    .delete_credential()
                    .or_else(|cause| if matches!(cause, keyring::Error::NoEntry) { Ok(()) } else { Err(cause) })
            };
            self.in_keyring(name, delete).await?;
        }
        self.store.remove_secret(name, caller)
    }
}
