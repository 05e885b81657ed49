//! `tests.toml`: cases that say what a skill must give.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use thenar_core::{Error, Result, TomlFile, code};
use thenar_engine::Loaded;
use thenar_screen::Condition;
use thenar_virtual_phone::{FAULTS, Phone, Profile};
use toml::Spanned;
use walkdir::WalkDir;

use crate::case::{Case, SkillCall};
use crate::{Project, files};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(default)]
    apps: Vec<String>,
    /// These five are for every case.
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    setup: Vec<Spanned<SkillCall>>,
    #[serde(default)]
    teardown: Vec<Spanned<SkillCall>>,
    timeout_seconds: Option<u32>,
    retries: Option<u32>,
    #[serde(default)]
    packages: Vec<Spanned<String>>,
    #[serde(default)]
    case: Vec<Spanned<Case>>,
}

impl SuiteFile {
    /// Each with what the suite gives all, and once for each of its rows.
    fn cases(&self) -> Vec<Spanned<Case>> {
        let mut cases = Vec::new();
        for written in &self.case {
            let mut case = written.get_ref().clone();
            case.tags.extend_from_slice(&self.tags);
            case.before.splice(..0, self.setup.clone());
            case.after.extend_from_slice(&self.teardown);
            case.timeout_seconds = case.timeout_seconds.or(self.timeout_seconds);
            case.retries = case.retries.or(self.retries);
            let rows = std::mem::take(&mut case.each);
            for (number, row) in (1..).zip(&rows) {
                let (mut filled, _) = case.filled(row);
                if filled.name == case.name {
                    filled.name += &format!(" #{number}");
                }
                cases.push(Spanned::new(written.span(), filled));
            }
            if rows.is_empty() {
                cases.push(Spanned::new(written.span(), case));
            }
        }
        cases
    }
}

pub struct Suite {
    /// The apps that it tests, beside those of its skills.
    pub apps: Vec<String>,
    pub path: PathBuf,
    pub cases: Vec<Spanned<Case>>,
    /// Packages to install first, for the skills that the tested one calls.
    packages: Vec<Spanned<String>>,
    pub(crate) file: TomlFile,
}

impl Suite {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &files::read(path)?)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self> {
        let path = path.strip_prefix(".").unwrap_or(path);
        let file = TomlFile::new(path.to_string_lossy(), code::INVALID_ARGUMENT, bytes);
        let written: SuiteFile = file.parse()?;
        let cases = written.cases();
        if cases.is_empty() {
            return Err(file.error(0..0, "there is no [[case]]"));
        }
        for case in cases.iter().map(Spanned::get_ref) {
            let faults = FAULTS.map(|(name, _)| name);
            if let Some(fault) =
                case.faults.iter().find(|fault| !faults.contains(&fault.get_ref().as_str()))
            {
                return Err(file.locate(
                    fault.span(),
                    Error::unknown(code::INVALID_ARGUMENT, "fault", fault.get_ref(), faults),
                ));
            }
            let place = case.screen.as_ref().map(Spanned::span).unwrap_or_default();
            for condition in case.screen() {
                Condition::parse(condition).map_err(|cause| file.locate(place.clone(), cause))?;
            }
        }
        Ok(Self { apps: written.apps, path: path.into(), cases, packages: written.packages, file })
    }

    pub fn line(&self, span: std::ops::Range<usize>) -> usize {
        self.file.line(span)
    }

    /// Whether running it would run a toolchain, and so a folder's own build scripts.
    pub fn builds_code(&self) -> bool {
        self.packages.iter().any(|named| {
            Project::open(&self.beside(named.get_ref()))
                .is_ok_and(|project| project.manifest.needs_code())
        })
    }

    /// Whether it is safe to run if a stranger wrote it: it builds no code, and all that it names
    /// is a plain file or folder under `folder`.
    pub fn is_contained_in(&self, folder: &Path) -> bool {
        let Ok(root) = dunce::canonicalize(Path::new(".").join(folder)) else { return false };
        let is_contained = |path: PathBuf| {
            let is_inside = dunce::canonicalize(&path).is_ok_and(|whole| whole.starts_with(&root));
            let mut kinds =
                WalkDir::new(&path).into_iter().flatten().map(|entry| entry.file_type());
            !path.exists() || is_inside && kinds.all(|kind| kind.is_file() || kind.is_dir())
        };
        let phones = self.cases.iter().filter_map(|case| case.get_ref().phone.as_ref());
        let named = self
            .packages
            .iter()
            .chain(phones)
            .map(|name| self.beside(name.get_ref().trim_start_matches("virtual:")));
        !self.builds_code()
            && named.chain([self.path.clone(), self.beside("media")]).all(is_contained)
    }

    /// Builds those that are folders.
    pub fn load_packages(&self) -> Result<Vec<Loaded>> {
        let load = |named: &Spanned<String>| {
            let path = self.beside(named.get_ref());
            let package = if path.is_dir() {
                Project::open(&path)
                    .and_then(|project| Loaded::new(named.get_ref(), project.build()?))
            } else {
                Loaded::read(&path)
            };
            package.map_err(|cause| self.file.locate(named.span(), cause))
        };
        self.packages.iter().map(load).collect()
    }

    /// `tests.toml`, and each `tests/*.toml`.
    pub fn paths_in(folder: &Path) -> Vec<PathBuf> {
        let listed = folder
            .join("tests")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let mut paths: Vec<PathBuf> = listed.chain([folder.join("tests.toml")]).collect();
        paths.retain(|path| path.is_file() && path.extension().is_some_and(|kind| kind == "toml"));
        paths.sort();
        paths
    }

    /// It is an error if there are none.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        let paths = Self::paths_in(folder);
        if paths.is_empty() {
            return Err(Error::invalid(format!("there is no tests.toml in {}", folder.display()))
                .hint("Write one with a [[case]], or name a file with --suite."));
        }
        paths.iter().map(|path| Self::read(path)).collect()
    }

    /// Resolves a path that the suite names, from the suite's own folder.
    pub(crate) fn beside(&self, path: &str) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// The case's phone. It is never a real one, because a suite can approve whatever it likes.
    pub(crate) fn phone(&self, case: &Case, default: Option<&Path>) -> Result<Phone> {
        let Some(named) = &case.phone else {
            return match default {
                Some(path) => Phone::from_path(path),
                None => Ok(Phone::built_in()),
            };
        };
        if named.get_ref() == "virtual" {
            return Ok(Phone::built_in());
        }
        let name = named.get_ref().trim_start_matches("virtual:");
        let path = self.beside(name);
        if let Some(profile) = Profile::named(name)
            && !path.exists()
        {
            return Ok(Phone::new(profile));
        }
        Phone::from_path(&path).map_err(|cause| self.file.locate(named.span(), cause))
    }
}
