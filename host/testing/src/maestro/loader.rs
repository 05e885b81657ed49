//! Reading flows with all the files that they name. Each file is read once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use thenar_core::{Error, Result};

use super::command::Flow;
use super::parser::{self, Files};
use super::script;
use crate::settings::Confinement;
use crate::source::Source;

const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub struct Loader {
    /// By their whole paths, each with how deep its subflows go.
    flows: HashMap<PathBuf, (Arc<Flow>, usize)>,
    scripts: HashMap<PathBuf, Result<Arc<Source>>>,
    media: Vec<PathBuf>,
    confinement: Option<Confinement>,
    /// Those that are being read, the outermost first.
    open: Vec<PathBuf>,
    /// It stands in for the file at its path.
    edited: Option<Arc<Source>>,
}

fn whole(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.into())
}

/// A subflow is shown by its way from the working folder, and not by that from its caller.
fn shown(path: &Path) -> PathBuf {
    let path = whole(path);
    path.strip_prefix(whole(Path::new("."))).map_or(path.clone(), Into::into)
}

impl Loader {
    pub fn with_edited(source: Source) -> Self {
        Self { edited: Some(Arc::new(source)), ..Self::default() }
    }

    pub fn within(confinement: Confinement) -> Self {
        Self { confinement: Some(confinement), ..Self::default() }
    }

    /// The whole path of each file that the flows which it has read consist of, or name.
    pub fn files(&self) -> Vec<PathBuf> {
        self.flows.keys().chain(self.scripts.keys()).chain(&self.media).cloned().collect()
    }

    /// The sources of those flows.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.flows.values().map(|(flow, _)| &*flow.source)
    }

    fn check_path(&self, path: &Path) -> Result<()> {
        self.confinement.as_ref().map_or(Ok(()), |confinement| confinement.check(path))
    }

    fn depth_of(&self, flow: &Flow) -> usize {
        let known =
            flow.subflows.iter().filter_map(|inner| self.flows.get(&whole(&inner.source.path)));
        1 + known.map(|(_, depth)| *depth).max().unwrap_or(0)
    }

    pub fn load(&mut self, path: &Path) -> Result<Arc<Flow>> {
        let key = whole(path);
        if let Some(start) = self.open.iter().position(|open| *open == key) {
            let circle = self.open[start..].iter().chain([&key]);
            let names: Vec<String> = circle.map(|path| shown(path).display().to_string()).collect();
            return Err(Error::invalid(format!(
                "these flows run each other in a circle: {}",
                names.join(" > ")
            )));
        }
        let known = self.flows.get(&key);
        if self.open.len() + known.map_or(1, |(_, depth)| *depth) > MAX_DEPTH {
            return Err(Error::invalid(format!(
                "flows may run each other {MAX_DEPTH} deep at most"
            )));
        }
        if let Some((flow, _)) = known {
            return Ok(flow.clone());
        }
        let source = match &self.edited {
            Some(edited) if whole(&edited.path) == key => edited.clone(),
            _ => Arc::new(Source::read(path)?),
        };
        self.open.push(key.clone());
        let flow = Arc::new(parser::parse(source, self));
        self.open.pop();
        self.flows.insert(key, (flow.clone(), self.depth_of(&flow)));
        Ok(flow)
    }
}

fn read_script(path: &Path) -> Result<Arc<Source>> {
    let source = Arc::new(Source::read(path)?);
    if let Some((line, feature)) = script::unsupported_in(&source.text).first() {
        return Err(Error::invalid(format!("{}: {feature} is not supported", source.place(*line))));
    }
    script::check_syntax(&source)?;
    Ok(source)
}

impl Files for Loader {
    fn flow(&mut self, path: PathBuf) -> Result<Arc<Flow>> {
        self.check_path(&path)?;
        self.load(&shown(&path))
    }

    fn media(&mut self, path: PathBuf) -> Result<PathBuf> {
        self.check_path(&path)?;
        let missing = |_| Error::invalid(format!("{} does not exist", path.display()));
        let whole = dunce::canonicalize(&path).map_err(missing)?;
        self.media.push(whole.clone());
        Ok(whole)
    }

    fn script(&mut self, path: PathBuf) -> Result<Arc<Source>> {
        self.check_path(&path)?;
        self.scripts.entry(whole(&path)).or_insert_with(|| read_script(&shown(&path))).clone()
    }
}
