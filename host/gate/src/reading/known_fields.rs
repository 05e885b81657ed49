//! What earlier screens and tasks have shown of a page's fields: their placeholders, where the dump
//! has no hints, and which of them hold passwords.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use thenar_core::Result;
use thenar_screen::{KnownField, Role, Screen, Snapshot};

use crate::state::call::Call;
use crate::state::screen_cache::Observation;

const KEPT_FOR_A_PAGE: usize = 40;
/// This bounds the hashing that one screen can cause.
const MAX_PLACES_SEARCHED: usize = 20_000;
const PLACEHOLDERS: &str = "fields";
const PASSWORDS: &str = "password fields";

fn subject(kind: &str, snapshot: &Snapshot) -> String {
    format!("{kind} {}/{}", snapshot.app(), snapshot.activity())
}

fn load<T: DeserializeOwned>(call: &Call<'_>, kind: &str, snapshot: &Snapshot) -> Result<Vec<T>> {
    let kept = call.store().screens.learned(call.device_name(), &subject(kind, snapshot))?;
    Ok(kept.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
}

fn save<T: Serialize>(
    call: &Call<'_>,
    kind: &str,
    snapshot: &Snapshot,
    fields: &[T],
) -> Result<()> {
    let newest = &fields[fields.len().saturating_sub(KEPT_FOR_A_PAGE)..];
    call.store().screens.learn(
        call.device_name(),
        &subject(kind, snapshot),
        &serde_json::json!(newest).to_string(),
    )
}

pub(crate) fn recall_placeholders(call: &Call<'_>, snapshot: &mut Snapshot) -> Result<()> {
    if snapshot.hierarchy.has_fields_without_hints() {
        let known: Vec<KnownField> = load(call, PLACEHOLDERS, snapshot)?;
        snapshot.hierarchy.recall_fields(&known);
    }
    Ok(())
}

/// Keeps what is now known of a field on the last screen, and gives that screen with it.
pub(crate) fn learn_placeholder(
    call: &mut Call<'_>,
    seen: Observation,
    field: KnownField,
) -> Result<Observation> {
    if !seen.snapshot.hierarchy.has_fields_without_hints() {
        return Ok(seen);
    }
    let mut known: Vec<KnownField> = load(call, PLACEHOLDERS, &seen.snapshot)?;
    known.retain(|other| other.id != field.id || other.placeholder != field.placeholder);
    known.push(field);
    save(call, PLACEHOLDERS, &seen.snapshot, &known)?;
    let mut snapshot = Snapshot::clone(&seen.snapshot);
    snapshot.hierarchy.recall_fields(&known);
    let revised = Observation { snapshot: Arc::new(snapshot), ..seen };
    call.screens.revise_last(|last| *last = revised.clone());
    Ok(revised)
}

/// A field that has hidden its text. "Show password" makes it an ordinary field to the phone.
#[derive(Serialize, Deserialize)]
struct PasswordField {
    name: String,
    /// How many characters it held. `None` if that was its placeholder.
    length: Option<usize>,
}

/// Its id, or where it has none of its own, its place among the page's fields.
fn name_of(screen: &Screen, index: usize) -> String {
    let id = &screen.elements[index].id;
    let fields = || screen.content().filter(|(_, element)| element.role == Role::Field);
    if !id.is_empty() && fields().filter(|(_, field)| field.id == *id).count() == 1 {
        return id.clone();
    }
    format!("{} of {}", fields().take_while(|(other, _)| *other != index).count(), fields().count())
}

/// Whether this field has been seen to hide its text.
pub(crate) fn has_held_password(call: &Call<'_>, screen: &Screen, index: usize) -> Result<bool> {
    let name = name_of(screen, index);
    Ok(load::<PasswordField>(call, PASSWORDS, &screen.snapshot)?
        .iter()
        .any(|known| known.name == name))
}

/// Each run of `length` characters in the text.
fn runs_of(text: &str, length: usize) -> impl Iterator<Item = &str> {
    let bounds = || text.char_indices().map(|(at, _)| at).chain([text.len()]);
    bounds().zip(bounds().skip(length)).map(|(start, end)| &text[start..end])
}

/// Some apps show a password beside its field. Hiding it confirms a guess, so it is looked for only
/// while the field holds that many characters.
fn hide_echo(call: &Call<'_>, screen: &Screen, length: usize) -> Result<()> {
    let labels = screen.content().flat_map(|(_, element)| element.labels());
    let runs = labels.flat_map(|label| runs_of(label, length)).take(MAX_PLACES_SEARCHED);
    if let Some(password) = call.store().passwords.find(runs)? {
        call.task.hide_password(password)?;
    }
    Ok(())
}

/// Notes the screen's password fields, and keeps what such a field now shows in the clear out of
/// all that the task stores. `typed` is a field that has just been given a password.
pub(crate) fn watch_passwords(
    call: &Call<'_>,
    screen: &Screen,
    typed: Option<usize>,
) -> Result<()> {
    let fields: Vec<_> = screen
        .content()
        .filter(|(_, element)| element.role == Role::Field)
        .take(KEPT_FOR_A_PAGE)
        .collect();
    if fields.is_empty() {
        return Ok(());
    }
    let mut known: Vec<PasswordField> = load(call, PASSWORDS, &screen.snapshot)?;
    let mut has_password_field = false;
    for (index, field) in fields {
        let name = name_of(screen, index);
        let text = screen.raw_text(index);
        let is_placeholder =
            text == screen.hint(index) || field.password && screen.unproven_text(index).is_some();
        let length = if is_placeholder { None } else { Some(text.chars().count()) };
        if field.password || typed == Some(index) {
            known.retain(|other| other.name != name);
            known.push(PasswordField { name, length });
            has_password_field = true;
            if let Some(length @ 1..) = length {
                hide_echo(call, screen, length)?;
            }
        } else if length.is_some()
            && known.iter().any(|other| other.name == name && other.length == length)
        {
            call.task.hide_password(text)?;
        }
    }
    if has_password_field {
        save(call, PASSWORDS, &screen.snapshot, &known)?;
    }
    Ok(())
}
