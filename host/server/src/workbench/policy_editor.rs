//! Reading, trying and saving `policy.toml`.

use std::io::Write;
use std::path::Path;

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::json;
use similar::TextDiff;
use thenar_core::{Decision, Error, Result, code, sha256};
use thenar_engine::DescribedAction;
use thenar_policy::Policy;
use thenar_store::{Actor, lock_file};

use crate::http::extract::Body;
use crate::http::reply::{Caller, Reply, State};

const NAME: &str = "policy.toml";

/// A text, and the digest of the file that it was read or made from.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Draft {
    text: String,
    digest: String,
}

/// The file as a browser's text box holds it.
struct OnDisk {
    draft: Draft,
    has_crlf: bool,
}

impl OnDisk {
    fn read(path: &Path) -> Result<Self> {
        let bytes = thenar_config::read_optional(path)?.unwrap_or_default();
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        Ok(Self {
            has_crlf: text.contains("\r\n"),
            draft: Draft { text: text.replace("\r\n", "\n"), digest: sha256(&bytes) },
        })
    }

    /// The difference that saving would make, if the draft is a policy and was made from this file.
    fn review(&self, edited: &Draft) -> Result<String> {
        if edited.digest != self.draft.digest {
            return Err(Error::new(
                code::CONFLICT,
                "policy.toml has changed since you opened it, so your copy is stale",
            )
            .hint("Copy what you wrote, load the file again, and make your change there."));
        }
        if edited.text.trim().is_empty() {
            return Err(Error::invalid("a policy cannot be empty")
                .hint("To have no rules, write: profile = \"standard\""));
        }
        if let Some(cannot_match) = Policy::parse(NAME, edited.text.as_bytes())?.warnings().next() {
            return Err(cannot_match.clone());
        }
        let mut differ = TextDiff::configure();
        let lines = differ
            .timeout(std::time::Duration::from_secs(1))
            .diff_lines(&self.draft.text, &edited.text);
        Ok(lines.unified_diff().missing_newline_hint(false).to_string())
    }
}

pub(super) async fn file(shared: State) -> Reply<Draft> {
    Ok(Json(OnDisk::read(shared.machine.policy.path())?.draft))
}

pub(super) async fn check(shared: State, Body(edited): Body<Draft>) -> Reply<String> {
    Ok(Json(OnDisk::read(shared.machine.policy.path())?.review(&edited)?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trial {
    text: String,
    skill: String,
    action: DescribedAction,
}

pub(super) async fn try_action(shared: State, Body(trial): Body<Trial>) -> Reply<Decision> {
    let policy = Policy::parse(NAME, trial.text.as_bytes())?;
    let entry = shared.machine.catalog.skill(&trial.skill)?;
    Ok(Json(trial.action.judge(&entry, &policy, &*shared.machine.services.devices).await?))
}

/// Replaces the file whole. If it is a link, as into a folder of dotfiles, the link stays.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = dunce::canonicalize(path).unwrap_or(path.into());
    let mut next = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    next.write_all(text.as_bytes())?;
    next.as_file().sync_all()?;
    next.persist(&path)?;
    Ok(())
}

pub(super) async fn save(shared: State, client: Caller, Body(edited): Body<Draft>) -> Reply<Draft> {
    client.require_session()?;
    let store = &shared.machine.store;
    let path = shared.machine.policy.path();
    let _only_editor = lock_file(&store.home().join("locks/policy-editor.lock")).await?;
    let old = OnDisk::read(path)?;
    let difference = old.review(&edited)?;
    let text = if old.has_crlf { edited.text.replace('\n', "\r\n") } else { edited.text.clone() };
    let digest = sha256(&text);
    // The entry comes first, so that no change can lack one.
    let detail = json!({"from": old.draft.digest, "to": digest, "difference": difference});
    store.audit.append(&Actor::operator(&client.caller), "policy", detail)?;
    replace(path, &text).map_err(|cause| Error::storage(path.display(), cause))?;
    Ok(Json(Draft { digest, ..edited }))
}
