//! One skill, with the package that it comes in.

use std::borrow::Cow;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, OnceLock};

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Component, Error, Result, code, sha256};
use thenar_gate::{GrantedSkill, Origin};
use thenar_package::{Manifest, STEPS_SKILL, Skill};

use crate::hosted::HostedSkill;

/// Runs every flow, with that flow's authority.
pub(crate) static INTERPRETER: LazyLock<Arc<dyn Component>> =
    LazyLock::new(|| in_memory(include_bytes!("../../../../skills/dist/flow.wasm").as_slice()));

struct InMemory {
    bytes: Cow<'static, [u8]>,
    digest: OnceLock<String>,
}

pub(crate) fn in_memory(bytes: impl Into<Cow<'static, [u8]>>) -> Arc<dyn Component> {
    Arc::new(InMemory { bytes: bytes.into(), digest: OnceLock::new() })
}

impl Component for InMemory {
    fn digest(&self) -> &str {
        self.digest.get_or_init(|| sha256(&self.bytes))
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        Ok(self.bytes.to_vec())
    }
}

pub(crate) struct OnDisk {
    pub path: PathBuf,
    pub digest: String,
}

impl Component for OnDisk {
    fn digest(&self) -> &str {
        &self.digest
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        match std::fs::read(&self.path) {
            Ok(bytes) if sha256(&bytes) == self.digest => Ok(bytes),
            _ => {
                let message = format!("{} is not the file that was installed", self.path.display());
                Err(Error::new(code::TAMPERED, message).hint("Install the package again."))
            }
        }
    }
}

/// What all the skills of one package share.
pub(crate) struct PackageTerms {
    pub manifest: Manifest,
    pub file: Arc<dyn Component>,
    pub origin: Origin,
    pub key: Option<String>,
    pub covers_vendor_settings: bool,
    pub is_planner: bool,
    pub hosted: Option<Arc<dyn HostedSkill>>,
}

impl PackageTerms {
    pub fn new(manifest: Manifest, file: Arc<dyn Component>, origin: Origin) -> Self {
        Self {
            manifest,
            file,
            origin,
            key: None,
            covers_vendor_settings: true,
            is_planner: false,
            hosted: None,
        }
    }

    pub fn into_entries(self) -> Vec<Arc<Entry>> {
        let terms = Arc::new(self);
        terms.manifest.skills.iter().map(|skill| Entry::new(skill, &terms)).collect()
    }
}

pub struct Entry {
    pub(crate) granted: Arc<GrantedSkill>,
    terms: Arc<PackageTerms>,
}

impl Deref for Entry {
    type Target = GrantedSkill;

    fn deref(&self) -> &GrantedSkill {
        &self.granted
    }
}

/// A skill as the CLI and REST show it.
#[derive(Serialize)]
pub struct SkillInfo {
    #[serde(flatten)]
    pub skill: Skill,
    pub package: String,
    pub version: String,
    pub origin: Origin,
    pub digest: String,
    pub key: Option<String>,
}

impl Entry {
    fn new(skill: &Skill, terms: &Arc<PackageTerms>) -> Arc<Self> {
        let package = terms.manifest.package.clone();
        let mut granted =
            GrantedSkill::new(skill.clone(), package, terms.origin, terms.file.clone());
        granted.key = terms.key.clone();
        granted.covers_vendor_settings = terms.covers_vendor_settings;
        granted.is_planner = terms.is_planner;
        Arc::new(Self { granted: Arc::new(granted), terms: terms.clone() })
    }

    /// The first skill of the manifest, with `code` in place of a component. It is judged as a skill
    /// from a file is.
    pub fn hosted(manifest: Manifest, code: Arc<dyn HostedSkill>) -> Arc<Self> {
        let file = in_memory(manifest.text.clone().into_bytes());
        let terms = PackageTerms::new(manifest, file, Origin::File);
        PackageTerms { hosted: Some(code), ..terms }.into_entries().swap_remove(0)
    }

    pub(crate) fn hosted_code(&self) -> Option<&dyn HostedSkill> {
        self.terms.hosted.as_deref()
    }

    /// The component that runs it.
    pub(crate) fn code(&self) -> Arc<dyn Component> {
        if self.skill.steps.is_some() || self.skill.name == STEPS_SKILL {
            INTERPRETER.clone()
        } else {
            self.file.clone()
        }
    }

    /// What that component is given.
    pub(crate) fn guest_input(&self, input: &Value) -> Result<Value> {
        if let Some(steps) = self.skill.given_steps(input)? {
            return Ok(json!({"steps": steps.program, "input": {}, "shows_screen": true}));
        }
        Ok(match self.skill.program()? {
            Some(steps) => json!({"steps": steps, "input": input}),
            None => input.clone(),
        })
    }

    /// The skill of this name in the same package.
    pub(crate) fn sibling(&self, name: &str) -> Option<Arc<Self>> {
        let skill = self.terms.manifest.skills.iter().find(|skill| skill.name == name)?;
        Some(Self::new(skill, &self.terms))
    }

    pub fn info(&self) -> SkillInfo {
        SkillInfo {
            skill: self.skill.clone(),
            package: self.package.name.clone(),
            version: self.package.version.clone(),
            origin: self.origin,
            digest: self.digest().into(),
            key: self.key.clone(),
        }
    }
}
