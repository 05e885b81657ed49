//! `skill_learn`, which makes a flow of the caller's own tasks.

use std::path::{Path, PathBuf};

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use serde::Deserialize;
use serde_json::json;
use thenar_author::{Learned, Project, TypedText};
use thenar_core::{Error, Result, code};
use thenar_market::Offer;
use thenar_store::{Filter, Store};

use super::call::{Call, arguments};
use super::install::{Install, check_replaces_nothing};
use super::options::Access;
use super::result;
use crate::learned_folder::learned_folder;

const MAX_TASKS: u32 = 200;
/// A model must not be able to fill the disk.
const MAX_FOLDERS: usize = 500;
const PACKAGE_FILE: &str = "skill.wasm";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    name: String,
    tasks: Option<Vec<String>>,
    last: Option<u32>,
    install: Option<bool>,
}

/// Even an operator's client learns only from what it did itself.
async fn own_tasks(call: &Call<'_>, arguments: &Arguments) -> Result<Vec<String>> {
    let caller = &call.client.caller;
    let count =
        arguments.tasks.as_ref().map_or(arguments.last.unwrap_or(1), |ids| ids.len() as u32);
    if !(1..=MAX_TASKS).contains(&count) {
        return Err(Error::invalid(format!("a skill is learned from 1 to {MAX_TASKS} tasks")));
    }
    let Some(ids) = &arguments.tasks else {
        let filter = Filter { caller: Some(caller), ..Filter::default() };
        return thenar_author::last_successes(&call.shared.machine.engine, count, filter);
    };
    if arguments.last.is_some() {
        return Err(Error::invalid("give tasks or last, not both"));
    }
    for id in ids {
        if call.client.task(call.shared, id).await?.caller != *caller {
            return Err(Error::new(code::FORBIDDEN, format!("the task {id} is not this client's")));
        }
    }
    Ok(ids.clone())
}

async fn check_proven(call: &Call<'_>, learned: &Learned) -> Result<()> {
    let tried = learned.try_out(&call.shared.machine.engine).await?;
    let problem = match tried.problems.first() {
        Some(problem) => format!("its test fails: {problem}"),
        None if learned.passes_unsaved => "its checks would pass on the unsaved form".into(),
        None => return Ok(()),
    };
    Err(Error::new(code::NOT_VERIFIED, format!("the skill was not kept, since {problem}"))
        .hint("Start by opening the app, and end on a screen that shows the result."))
}

/// Moves the new folder to its place. The same skill may be there already, from the call that a
/// client repeats with its answer.
fn keep(store: &Store, learned: &Learned, package: &[u8], folder: &Path) -> Result<()> {
    let skill = &learned.project.manifest.skills[0].name;
    let taken = |why: &str| {
        Error::new(code::CONFLICT, format!("the name {skill} {why}")).hint("Use another name.")
    };
    if folder.exists() {
        let kept = Project::open(folder).and_then(|project| project.build());
        let is_same = kept.is_ok_and(|kept| kept == package);
        return if is_same { Ok(()) } else { Err(taken("belongs to an earlier skill")) };
    }
    if store.secrets.list()?.iter().any(|secret| secret.skills.contains(skill)) {
        return Err(taken("has been given a secret"));
    }
    let made = &learned.project.folder;
    std::fs::write(made.join(PACKAGE_FILE), package)
        .and_then(|()| std::fs::rename(made, folder))
        .map_err(|cause| Error::storage(folder.display(), cause))
}

/// A folder beside the learned ones, which is removed unless the skill is kept.
fn scratch_beside(folder: &Path) -> Result<tempfile::TempDir> {
    let all = folder.parent().map(PathBuf::from).unwrap_or_default();
    let failed = |cause| Error::storage(all.display(), cause);
    thenar_store::private_folder(&all).map_err(failed)?;
    if !folder.exists() && all.read_dir().map_err(failed)?.count() >= MAX_FOLDERS {
        let message = format!("{MAX_FOLDERS} skills have been learned already");
        return Err(Error::new(code::LIMIT_EXCEEDED, message)
            .hint("Ask the user to delete some from the folder learned in thenar's data folder."));
    }
    tempfile::tempdir_in(&all).map_err(failed)
}

pub(super) async fn learn(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResponse> {
    if call.options.access == Access::ReadOnly {
        return Err(Error::new(code::SKILL_NOT_FOUND, "a read-only client cannot learn skills"));
    }
    call.shared.check_not_lab()?;
    let arguments: Arguments = arguments(request)?;
    let machine = &call.shared.machine;
    let name = arguments.name.trim_start_matches("local.").replace('_', "-");
    let folder = learned_folder(&machine.store, &name)?;
    let tasks = own_tasks(call, &arguments).await?;

    let scratch = scratch_beside(&folder)?;
    let made = scratch.path().join(&name);
    let learned = thenar_author::learn(&machine.engine, &tasks, &made, TypedText::LeftOut)?;
    let package = learned.project.build()?;
    let offer = Offer::of_unsigned(&machine.engine, &name, package.clone())?;
    check_replaces_nothing(&offer)?;
    check_proven(call, &learned).await?;
    keep(&machine.store, &learned, &package, &folder)?;

    let manifest = &learned.project.manifest;
    let answer = json!({
        "skill": manifest.skills[0].name,
        "installed": offer.is_installed,
        "passed": true,
        "untrusted": {"notes": learned.notes, "manifest": manifest.text},
    });
    if arguments.install != Some(true) {
        return Ok(result::data(answer).into());
    }
    let steps = manifest.text.lines().skip_while(|line| *line != "steps = [").skip(1);
    let mut about = vec!["The agent learned it from its own tasks. Its steps are:".to_owned()];
    about.extend(steps.filter(|line| *line != "]").map(|step| format!("> {}", step.trim())));
    about.extend(learned.notes.iter().cloned());
    let source = format!("\"{}\"", folder.join(PACKAGE_FILE).display());
    Install { offer, about, source, answer }.ask(call, request).await
}
