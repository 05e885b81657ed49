//! From the paths that the operator names to the cases that will run.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use thenar_author::Suite;
use thenar_core::text::{counted, quote};
use thenar_core::{Error, Result, code};
use thenar_machine::Machine;
use thenar_package::Scope;
use walkdir::{DirEntry, WalkDir};

use crate::flow_case;
use crate::maestro::command::Flow;
use crate::maestro::loader::Loader;
use crate::maestro::workspace::{self, Workspace};
use crate::own_case::{OwnCase, OwnSuite, project_of};
use crate::settings::Settings;
use crate::source::Source;

#[derive(Clone, Default)]
pub struct Tags {
    /// A case needs one of these, if there are any.
    pub included: Vec<String>,
    pub excluded: Vec<String>,
}

impl Tags {
    fn admit(&self, tags: &[String]) -> bool {
        let is_included =
            self.included.is_empty() || tags.iter().any(|tag| self.included.contains(tag));
        is_included && !tags.iter().any(|tag| self.excluded.contains(tag))
    }
}

pub(crate) enum Kind {
    Flow(Arc<Flow>),
    Own(Box<OwnCase>),
    /// For this reason.
    Skipped(&'static str),
}

pub(crate) struct Case {
    pub name: String,
    pub file: PathBuf,
    /// Those in which `--yes` lifts the guards.
    pub apps: Vec<String>,
    pub retries: Option<u32>,
    pub timeout_seconds: Option<u32>,
    pub kind: Kind,
}

/// Cases that run one after the other on one phone. Most are alone in theirs.
#[derive(Clone)]
pub(crate) struct Sequence {
    pub cases: Vec<usize>,
    pub stops_at_failure: bool,
}

#[derive(Default)]
pub struct Plan {
    pub(crate) cases: Vec<Case>,
    pub(crate) sequences: Vec<Sequence>,
}

#[derive(Serialize)]
pub struct CheckedFile {
    pub path: String,
    pub supported: bool,
    /// Each starts with its file and line, which may be a subflow's.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind == "toml")
}

fn mentions(path: &Path, text: &str) -> bool {
    Source::read(path).is_ok_and(|source| source.text.contains(text))
}

fn is_suite(path: &Path) -> bool {
    is_toml(path) && (path.ends_with("tests.toml") || mentions(path, "[[case]]"))
}

/// Each flow or suite that may be under the folder, by its path from there.
fn files_under(folder: &Path) -> Vec<PathBuf> {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = name.starts_with('.') && name != ".maestro";
        let is_generated = name == "node_modules" || entry.path().join("CACHEDIR.TAG").exists();
        entry.depth() == 0 || !is_hidden && !is_generated
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let files =
        walk.filter_entry(is_searched).flatten().filter(|entry| entry.file_type().is_file());
    let files = files.filter(|file| workspace::is_flow_file(file.path()) || is_suite(file.path()));
    files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.into())).collect()
}

fn shown(path: &Path) -> PathBuf {
    path.strip_prefix(".").unwrap_or(path).into()
}

fn with_hint(error: Error) -> String {
    match error.hint {
        Some(hint) => format!("{}. {hint}", error.message),
        None => error.message,
    }
}

fn checked(path: &Path, found: Result<(Vec<String>, Vec<String>)>) -> CheckedFile {
    let (problems, warnings) = found.unwrap_or_else(|error| (vec![with_hint(error)], Vec::new()));
    CheckedFile {
        path: shown(path).display().to_string(),
        supported: problems.is_empty(),
        problems,
        warnings,
    }
}

fn check_file(loader: &mut Loader, path: &Path) -> CheckedFile {
    if is_toml(path) {
        let read = Source::read(path).and_then(|source| Suite::parse(path, source.text.as_bytes()));
        return checked(path, read.and_then(|_| project_of(path)).map(|_| Default::default()));
    }
    checked(path, loader.load(path).map(|flow| (flow.problems.clone(), flow.warnings.clone())))
}

fn nothing_found(paths: &[PathBuf], what: &str) -> Error {
    let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    Error::new(code::NOT_FOUND, format!("there is no {what} in {}", names.join(", ")))
}

/// Reads every flow and suite under the paths, subflows too. It builds and runs nothing.
pub fn check(paths: &[PathBuf]) -> Result<Vec<CheckedFile>> {
    let mut loader = Loader::default();
    let mut all = Vec::new();
    for path in paths {
        if !path.is_dir() {
            all.push(check_file(&mut loader, path));
            continue;
        }
        let workspace = Workspace::of(path).unwrap_or_else(|error| {
            all.push(checked(&workspace::config_in(path).unwrap_or_default(), Err(error)));
            Workspace::default()
        });
        for inner in files_under(path) {
            let file = path.join(&inner);
            // A project has YAML of other kinds too.
            if is_toml(&file) || workspace.runs(&inner) || mentions(&file, "appId") {
                all.push(check_file(&mut loader, &file));
            }
        }
    }
    if all.is_empty() { Err(nothing_found(paths, "flow or suite")) } else { Ok(all) }
}

impl Case {
    pub async fn of_flow(flow: Arc<Flow>, settings: &Settings) -> Self {
        let header = flow_case::header_of(&flow, settings).await;
        Self {
            name: header.name,
            file: flow.source.path.clone(),
            apps: header.apps,
            retries: None,
            timeout_seconds: None,
            kind: Kind::Flow(flow),
        }
    }

    pub fn of_suite(
        suite: &Arc<OwnSuite>,
        index: usize,
        machine: &Machine,
        settings: &Settings,
    ) -> Result<Self> {
        let written = &suite.suite.cases[index];
        let place = suite.place(written.span());
        let locate =
            |error: Error| Error { message: format!("{place}: {}", error.message), ..error };
        let case = written.get_ref().with_variables(&settings.variables).map_err(locate)?;
        for call in case.before.iter().chain(&case.after) {
            suite.skill(machine, Some(&call.get_ref().skill)).map_err(locate)?;
        }
        let skill = suite.skill(machine, case.skill_name()).map_err(locate)?;
        if let Some(app) = suite.suite.apps.iter().find(|app| app.contains(['*', '?'])) {
            let message = format!("the suite's apps has the wildcard {}", quote(app));
            return Err(locate(Error::invalid(message).hint("Name each app that it tests.")));
        }
        // A skill for any app has none of its own.
        let named = skill.skill.apps.iter().filter(|app| !app.contains(['*', '?']));
        let apps: Vec<String> = suite.suite.apps.iter().chain(named).cloned().collect();
        Scope::new(&apps).map_err(locate)?;
        Ok(Self {
            name: case.name.clone(),
            file: suite.source.path.clone(),
            apps,
            retries: case.retries,
            timeout_seconds: case.timeout_seconds,
            kind: if case.needs_virtual_phone() {
                Kind::Skipped(
                    "it names a virtual phone or its faults, so it is for thenar skill test",
                )
            } else {
                Kind::Own(Box::new(OwnCase { suite: suite.clone(), index, case, place }))
            },
        })
    }
}

struct Finder<'a> {
    machine: &'a Machine,
    settings: &'a Settings,
    loader: Loader,
    seen: HashSet<PathBuf>,
    problems: Vec<String>,
    plan: Plan,
}

impl Finder<'_> {
    async fn add_file(&mut self, path: &Path, tags: &Tags) -> Result<()> {
        if !self.seen.insert(dunce::canonicalize(path).unwrap_or(path.into())) {
            return Ok(());
        }
        if is_toml(path) {
            let suite = Arc::new(OwnSuite::open(path, None)?);
            for (index, case) in suite.suite.cases.iter().enumerate() {
                if tags.admit(&case.get_ref().tags) {
                    self.plan.cases.push(Case::of_suite(
                        &suite,
                        index,
                        self.machine,
                        self.settings,
                    )?);
                }
            }
            return Ok(());
        }
        let flow = self.loader.load(path)?;
        if flow.tags.as_ref().is_none_or(|own| tags.admit(own)) {
            self.problems.extend(flow.problems.iter().cloned());
            self.plan.cases.push(Case::of_flow(flow, self.settings).await);
        }
        Ok(())
    }

    /// As for Maestro, the order ends at the first name that is not among the cases from `first` on.
    fn add_order(&mut self, workspace: &Workspace, first: usize) -> Result<()> {
        let cases = &self.plan.cases;
        let place_of =
            |name: &String| (first..cases.len()).find(|index| cases[*index].name == *name);
        let mut ordered: Vec<usize> = Vec::new();
        for index in workspace.order.iter().map_while(place_of) {
            if !ordered.contains(&index) {
                ordered.push(index);
            }
        }
        if !ordered.is_empty() {
            self.plan
                .sequences
                .push(Sequence { cases: ordered, stops_at_failure: workspace.stops_at_failure });
        } else if workspace.order.iter().any(|name| place_of(name).is_some()) {
            let name = quote(&workspace.order[0]);
            return Err(Error::invalid(format!(
                "flowsOrder starts with {name}, which is not among the flows"
            )));
        }
        Ok(())
    }

    async fn add_folder(&mut self, folder: &Path, tags: &Tags) -> Result<()> {
        let workspace = Workspace::of(folder)?;
        let mut flow_tags = tags.clone();
        flow_tags.included.extend_from_slice(&workspace.include_tags);
        flow_tags.excluded.extend_from_slice(&workspace.exclude_tags);
        let first = self.plan.cases.len();
        for inner in files_under(folder) {
            if is_toml(&inner) || workspace.runs(&inner) {
                let tags = if is_toml(&inner) { tags } else { &flow_tags };
                if let Err(error) = self.add_file(&folder.join(inner), tags).await {
                    self.problems.push(with_hint(error));
                }
            }
        }
        self.add_order(&workspace, first)
    }
}

impl Plan {
    /// Fails, with every problem that it finds, if any chosen case could not run.
    pub async fn new(
        paths: &[PathBuf],
        tags: &Tags,
        machine: &Machine,
        settings: &Settings,
    ) -> Result<Self> {
        let mut finder = Finder {
            machine,
            settings,
            loader: Loader::default(),
            seen: HashSet::new(),
            problems: Vec::new(),
            plan: Self::default(),
        };
        for path in paths {
            let added = if path.is_dir() {
                finder.add_folder(path, tags).await
            } else {
                finder.add_file(path, tags).await
            };
            finder.problems.extend(added.err().map(with_hint));
        }
        let Finder { mut problems, mut plan, seen, .. } = finder;
        let mut named = HashSet::new();
        problems.retain(|problem| named.insert(problem.clone()));
        if !problems.is_empty() {
            let message = format!(
                "nothing was run, because of {}:\n{}",
                counted(problems.len(), "problem"),
                problems.join("\n")
            );
            return Err(Error::invalid(message).detail("problems", problems));
        }
        if seen.is_empty() {
            return Err(nothing_found(paths, "flow or suite").hint(
                "Flows in folders below it run only if flows in its config.yaml names them.",
            ));
        }
        if plan.cases.is_empty() {
            return Err(nothing_found(paths, "case that the tags let through"));
        }
        let ordered: HashSet<usize> =
            plan.sequences.iter().flat_map(|one| one.cases.clone()).collect();
        let others = (0..plan.cases.len()).filter(|index| !ordered.contains(index));
        plan.sequences
            .extend(others.map(|index| Sequence { cases: vec![index], stops_at_failure: false }));
        Ok(plan)
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
    }
}
