//! Writing the entry into a client's own file. Comments, other servers and whatever the user added
//! to thenar's entry stay as they are.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde::Serialize;
use thenar_core::{Error, Result, code};
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::client::Client;
use super::entry::Entry;

const NAME: &str = "thenar";
const OVER_HTTP: &str = "its thenar entry has a url, so it is for thenar serve";

#[derive(Serialize)]
pub struct Installed {
    pub file: PathBuf,
    pub changed: bool,
    pub backup: Option<PathBuf>,
    pub warnings: Vec<String>,
}

struct Merged {
    text: String,
    warnings: Vec<String>,
}

fn json_object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(key).ok_or_else(|| format!("its {key} is not an object"))
}

fn set_json(object: &CstObject, key: &str, value: impl Into<CstInputValue>) {
    match object.get(key) {
        Some(property) => property.set_value(value.into()),
        None => drop(object.append(key, value.into())),
    }
}

fn merged_json(text: &str, servers_key: &str, entry: &Entry) -> Result<Merged, String> {
    let root = CstRootNode::parse(text, &Default::default()).map_err(|cause| cause.to_string())?;
    let top = root.object_value_or_create().ok_or("it is not a JSON object")?;
    let ours = json_object(&json_object(&top, servers_key)?, NAME)?;
    if ["url", "httpUrl", "serverUrl"].iter().any(|key| ours.get(key).is_some()) {
        return Err(OVER_HTTP.into());
    }
    let env = json_object(&ours, "env")?;
    let old = ours.to_serde_value().unwrap_or_default();
    let old_args: Vec<String> = serde_json::from_value(old["args"].clone()).unwrap_or_default();
    let old_variables: Vec<String> =
        old["env"].as_object().into_iter().flat_map(|env| env.keys().cloned()).collect();
    set_json(&ours, "command", &entry.command);
    set_json(&ours, "args", entry.args.clone());
    for (name, value) in &entry.env {
        // A key that the user has written there is theirs.
        if !(entry.references.contains(name) && old_variables.contains(name)) {
            set_json(&env, name, value);
        }
    }
    Ok(Merged { text: root.to_string(), warnings: entry.warnings(&old_args, &old_variables) })
}

fn toml_table<'a>(
    parent: &'a mut dyn TableLike,
    key: &str,
) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut new = Table::new();
        new.set_implicit(true);
        parent.insert(key, Item::Table(new));
    }
    let table = parent.get_mut(key).and_then(Item::as_table_like_mut);
    table.ok_or_else(|| format!("its {key} is not a table"))
}

fn set_toml(table: &mut dyn TableLike, key: &str, value: impl Into<toml_edit::Value>) {
    let mut value = value.into();
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

fn merged_toml(text: &str, servers_key: &str, entry: &Entry) -> Result<Merged, String> {
    // The whole error would quote the line, which may hold a key.
    let mut document = text.parse::<DocumentMut>().map_err(|cause| {
        let before = &text[..cause.span().unwrap_or_default().start];
        format!("{} on line {}", cause.message(), before.split('\n').count())
    })?;
    let ours = toml_table(toml_table(document.as_table_mut(), servers_key)?, NAME)?;
    if ours.contains_key("url") {
        return Err(OVER_HTTP.into());
    }
    let old_args = ours.get("args").and_then(Item::as_array).into_iter().flatten();
    let old_args: Vec<String> = old_args.filter_map(|word| word.as_str().map(Into::into)).collect();
    set_toml(ours, "command", &entry.command);
    set_toml(ours, "args", Array::from_iter(&entry.args));
    for name in &entry.env_vars {
        let mut listed = ours.get("env_vars").and_then(Item::as_array).cloned().unwrap_or_default();
        if !listed.iter().any(|known| known.as_str() == Some(name)) {
            listed.push(name);
            set_toml(ours, "env_vars", listed);
        }
    }
    let env = toml_table(ours, "env")?;
    let old_variables: Vec<String> = env.iter().map(|(name, _)| name.into()).collect();
    for (name, value) in &entry.env {
        set_toml(env, name, value);
    }
    Ok(Merged { text: document.to_string(), warnings: entry.warnings(&old_args, &old_variables) })
}

/// No earlier backup is overwritten.
fn back_up(file: &Path) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let backup = file.with_added_extension(format!("backup-{number}"));
        if !backup.try_exists()? {
            std::fs::copy(file, &backup)?;
            return Ok(backup);
        }
        number += 1;
    }
}

/// Gives the backup, if there was a file.
fn replace(file: &Path, text: &str) -> io::Result<Option<PathBuf>> {
    let folder = file.parent().unwrap_or(file);
    std::fs::create_dir_all(folder)?;
    let mut next = tempfile::NamedTempFile::new_in(folder)?;
    next.write_all(text.as_bytes())?;
    let mut backup = None;
    if let Ok(old) = file.metadata() {
        next.as_file().set_permissions(old.permissions())?;
        backup = Some(back_up(file)?);
    }
    next.persist(file)?;
    Ok(backup)
}

pub fn install(client: Client, entry: &Entry) -> Result<Installed> {
    let named = client.file()?;
    let refusal = |cause: String| {
        Error::new(code::INVALID_CONFIG, format!("{} was not changed: {cause}", named.display()))
            .hint("Correct that, or leave out --install and add the entry yourself.")
    };
    // A link is followed, so that it stays one.
    let file = dunce::canonicalize(&named).or_else(|_| std::path::absolute(&named));
    let file = file.map_err(|cause| refusal(cause.to_string()))?;
    let old = match std::fs::read_to_string(&file) {
        Ok(text) => text,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        Err(cause) => return Err(refusal(cause.to_string())),
    };
    let merge = if client == Client::Codex { merged_toml } else { merged_json };
    let Merged { text: new, warnings } =
        merge(old.trim_start_matches('\u{feff}'), client.servers_key(), entry).map_err(refusal)?;
    if new == old {
        return Ok(Installed { file, changed: false, backup: None, warnings });
    }
    let backup = replace(&file, &new).map_err(|cause| refusal(cause.to_string()))?;
    Ok(Installed { file, changed: true, backup, warnings })
}
