//! What the operator says of a whole run.

use std::collections::BTreeMap;
use std::path::PathBuf;

use heck::ToSnakeCase;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use thenar_screen::Mask;

/// What JavaScript's `encodeURIComponent` encodes.
const URI_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

/// Hiding anything shorter would blank ordinary words.
const MIN_CREDENTIAL_CHARS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    Ask,
    /// Guards are lifted in each case's own apps, and in the dialogs over them.
    GivenInOwnApps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Baselines {
    Compare,
    Update,
}

#[derive(Clone)]
pub struct Settings {
    /// Those of `-e`, over the environment's `MAESTRO_*`.
    pub variables: BTreeMap<String, String>,
    /// `HOST` or `HOST:PORT`, for the HTTP of scripts.
    pub hosts: Vec<String>,
    /// Where flows' screenshots and recordings go.
    pub output: PathBuf,
    pub consent: Consent,
    pub baselines: Baselines,
    /// These two are for cases that do not give their own.
    pub retries: u32,
    pub timeout_seconds: Option<u32>,
}

fn names_a_credential(name: &str) -> bool {
    if thenar_gate::names_a_password(name) {
        return true;
    }
    let name = name.to_snake_case();
    let is_key = name.split('_').any(|word| ["key", "apikey", "auth", "cvv"].contains(&word));
    is_key || ["token", "secret", "credential"].iter().any(|word| name.contains(word))
}

impl Settings {
    /// The values that must show in no report, log or stored task, also as a link has them.
    pub(crate) fn credentials(&self) -> Vec<String> {
        let mut credentials = Vec::new();
        for (name, value) in &self.variables {
            if names_a_credential(name) && value.chars().count() >= MIN_CREDENTIAL_CHARS {
                credentials.push(value.clone());
                credentials.push(value.replace(' ', "%20"));
                credentials.push(utf8_percent_encode(value, URI_COMPONENT).to_string());
            }
        }
        credentials.dedup();
        credentials
    }

    pub(crate) fn mask(&self) -> Mask {
        let mut mask = Mask::default();
        for credential in self.credentials() {
            mask.add(&credential);
        }
        mask
    }
}
