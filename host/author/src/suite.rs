//! `tests.toml`: cases that say what a skill must give on a virtual phone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use thenar_core::{Error, Result, TomlFile, code};
use thenar_screen::Condition;
use thenar_virtual_phone::{FAULTS, Phone, Profile};
use toml::Spanned;

use crate::files;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Before {
    pub skill: String,
    #[serde(default)]
    pub input: Map<String, Value>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LentSecret {
    pub app: String,
    pub value: String,
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "a condition, or a list of them")]
enum Conditions {
    One(String),
    Several(Vec<String>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub(crate) skill: Option<Spanned<String>>,
    phone: Option<Spanned<String>>,
    #[serde(default)]
    pub(crate) before: Vec<Spanned<Before>>,
    #[serde(default)]
    pub(crate) faults: Vec<Spanned<String>>,
    #[serde(default)]
    pub(crate) input: Map<String, Value>,
    #[serde(default)]
    pub(crate) secrets: BTreeMap<String, LentSecret>,
    #[serde(default)]
    pub(crate) approve: bool,
    pub(crate) output: Option<Value>,
    pub(crate) error: Option<String>,
    screen: Option<Spanned<Conditions>>,
    pub(crate) verified: Option<bool>,
}

impl Case {
    /// What must hold on the screen at the end.
    pub(crate) fn screen(&self) -> &[String] {
        match self.screen.as_ref().map(Spanned::get_ref) {
            Some(Conditions::One(condition)) => std::slice::from_ref(condition),
            Some(Conditions::Several(conditions)) => conditions,
            None => &[],
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SuiteFile {
    #[serde(default)]
    packages: Vec<Spanned<String>>,
    #[serde(default)]
    case: Vec<Spanned<Case>>,
}

pub struct Suite {
    pub path: PathBuf,
    pub cases: Vec<Spanned<Case>>,
    /// Packages to install first, for the skills that the tested one calls.
    pub(crate) packages: Vec<Spanned<String>>,
    pub(crate) file: TomlFile,
}

impl Suite {
    pub fn read(path: &Path) -> Result<Self> {
        let path = path.strip_prefix(".").unwrap_or(path);
        let file =
            TomlFile::new(path.to_string_lossy(), code::INVALID_ARGUMENT, &files::read(path)?);
        let SuiteFile { packages, case: cases } = file.parse()?;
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
        Ok(Self { path: path.into(), cases, packages, file })
    }

    /// `tests.toml`, and each `tests/*.toml`.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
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
