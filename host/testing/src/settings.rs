//! What the operator says of a whole run.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use heck::ToSnakeCase;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use thenar_core::{Error, Result};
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Baselines {
    Compare,
    Update,
}

/// What holds a case that a lab's node was sent, and that its operator did not write.
#[derive(Clone)]
pub struct Confinement {
    /// It reads and writes no file outside this, which holds no links.
    pub(crate) folder: PathBuf,
    pub(crate) apps: Vec<String>,
}

/// The path without its `.` and `..`. The disk is not asked.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut whole = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_default().components() {
        if part == Component::ParentDir {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    whole
}

impl Confinement {
    pub(crate) fn check(&self, path: &Path) -> Result<()> {
        if normalized(path).starts_with(&self.folder) {
            return Ok(());
        }
        Err(Error::invalid("it names a file that was not sent with the case")
            .hint("In a lab, name files by their way from the flow or suite."))
    }
}

/// What a flow's variable holds in place of a node's secret, so that no script ever has the value.
pub(crate) fn secret_placeholder(name: &str) -> String {
    format!("[secret {name}]")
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
    /// Only a lab's node sets this.
    pub confinement: Option<Confinement>,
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
    pub(crate) fn check_path(&self, path: &Path) -> Result<()> {
        self.confinement.as_ref().map_or(Ok(()), |confinement| confinement.check(path))
    }

    /// The name of the node's secret that this text stands for.
    pub(crate) fn secret_in(&self, text: &str) -> Option<String> {
        self.confinement.as_ref()?;
        Some(text.strip_prefix("[secret ")?.strip_suffix(']')?.into())
    }

    /// A broker stores what it is sent, so a credential must be a node's secret instead.
    pub fn check_may_be_sent(&self) -> Result<()> {
        let Some(name) = self.variables.keys().find(|name| names_a_credential(name)) else {
            return Ok(());
        };
        let hint = format!(
            "Each node's operator can store it: \
             thenar secret set {name} --app APP --skill \"local.test_*\""
        );
        Err(Error::invalid(format!("{name} looks like a credential, so it is not sent to a lab"))
            .hint(hint))
    }

    /// The values that must show in no report, log or stored task, also as a link has them.
    pub(crate) fn credentials(&self) -> Vec<String> {
        let mut credentials = Vec::new();
        for (name, value) in &self.variables {
            if names_a_credential(name)
                && value.chars().count() >= MIN_CREDENTIAL_CHARS
                && self.secret_in(value).is_none()
            {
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
