//! A folder of flows, with its `config.yaml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{GlobBuilder, GlobSet};
use thenar_core::{Error, Result};

use super::fields::Fields;
use super::yaml::{self, Node, Parsed};
use crate::source::Source;

const MAX_DOUBLE_STARS: usize = 4;

#[derive(Default)]
pub struct Workspace {
    included: Option<GlobSet>,
    excluded: GlobSet,
    pub include_tags: Vec<String>,
    pub exclude_tags: Vec<String>,
    /// The names of the flows that run first, in this order, on one phone.
    pub order: Vec<String>,
    /// A failure among those skips the rest of them.
    pub stops_at_failure: bool,
}

pub fn is_flow_file(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind == "yaml" || kind == "yml")
        && path.file_stem().is_some_and(|stem| stem != "config")
}

pub fn config_in(folder: &Path) -> Option<PathBuf> {
    ["config.yaml", "config.yml"].iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

fn texts(fields: &mut Fields<'_>, key: &'static str) -> Parsed<Vec<String>> {
    Ok(fields.take(key).map(|node| node.texts(key)).transpose()?.unwrap_or_default())
}

/// To Java, two stars cross folders wherever they stand. So each pair has two forms here.
fn forms_of(pattern: &str) -> Vec<String> {
    let Some((start, rest)) = pattern.split_once("**") else { return vec![pattern.into()] };
    let both = |rest: String| [format!("{start}*{rest}"), format!("{start}*/**/*{rest}")];
    forms_of(rest).into_iter().flat_map(both).collect()
}

fn glob_set<'a>(node: &Node, patterns: impl Iterator<Item = &'a str>) -> Parsed<GlobSet> {
    let problem = |cause: globset::Error| node.problem(cause.to_string());
    let mut set = GlobSet::builder();
    for pattern in patterns {
        if pattern.matches("**").count() > MAX_DOUBLE_STARS {
            return Err(
                node.problem(format!("a pattern may have ** {MAX_DOUBLE_STARS} times at most"))
            );
        }
        for form in forms_of(pattern.trim_start_matches("./")) {
            set.add(GlobBuilder::new(&form).literal_separator(true).build().map_err(problem)?);
        }
    }
    set.build().map_err(problem)
}

impl Workspace {
    fn parse(text: &str) -> Parsed<Self> {
        let mut workspace = Self::default();
        let documents = yaml::documents(text)?;
        let Some(config) = documents.first() else { return Ok(workspace) };
        let mut fields = Fields::new("the configuration", config, None)?;
        if let Some(flows) = fields.take("flows") {
            let patterns = flows.texts("flows")?;
            let positive = patterns.iter().map(String::as_str).filter(|one| !one.starts_with('!'));
            workspace.included = Some(glob_set(flows, positive)?);
            workspace.excluded =
                glob_set(flows, patterns.iter().filter_map(|one| one.strip_prefix('!')))?;
        }
        workspace.include_tags = texts(&mut fields, "includeTags")?;
        workspace.exclude_tags = texts(&mut fields, "excludeTags")?;
        if let Some(order) = fields.take("executionOrder") {
            let mut fields = Fields::new("executionOrder", order, None)?;
            workspace.order = texts(&mut fields, "flowsOrder")?;
            workspace.stops_at_failure = fields.flag("continueOnFailure")? == Some(false);
        }
        Ok(workspace)
    }

    pub fn of(folder: &Path) -> Result<Self> {
        let Some(path) = config_in(folder) else { return Ok(Self::default()) };
        let source = Arc::new(Source::read(&path)?);
        Self::parse(&source.text).map_err(|problem| {
            Error::invalid(format!("{}: {}", source.place(problem.line), problem.message))
        })
    }

    /// `path` starts at the folder. Unless `flows` says more, only the folder's own files run.
    pub fn runs(&self, path: &Path) -> bool {
        let is_included = match &self.included {
            Some(globs) => globs.is_match(path),
            None => path.components().count() == 1,
        };
        is_flow_file(path) && is_included && !self.excluded.is_match(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_mean_what_they_mean_to_maestro() {
        let files = ["a.yaml", "config.yaml", "t/b.yml", "t/u/c.yaml", "t/u/v/d.yaml"];
        for (config, run) in [
            ("", "a.yaml"),
            ("flows: '**'", "a.yaml t/b.yml t/u/c.yaml t/u/v/d.yaml"),
            ("flows: ['t/*']", "t/b.yml"),
            ("flows: ['t/**', '!t/u/*']", "t/b.yml t/u/v/d.yaml"),
            ("flows: ['**/*.yaml']", "t/u/c.yaml t/u/v/d.yaml"),
            ("flows: ['**/u/**']", "t/u/c.yaml t/u/v/d.yaml"),
            ("flows: ['t/**.yaml']", "t/u/c.yaml t/u/v/d.yaml"),
        ] {
            let workspace = Workspace::parse(config).unwrap();
            let chosen: Vec<&str> =
                files.into_iter().filter(|file| workspace.runs(file.as_ref())).collect();
            assert_eq!(chosen.join(" "), run, "{config}");
        }
    }
}
