//! The skills that can be run: built in, installed, or in a file that the operator names.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Component, Error, Result, code, sha256};
use thenar_package::{About, Manifest, Package, Scope, Skill};

use thenar_store::{Grant, Provenance};

use crate::{Engine, Planner, locked};

const PACKAGES: [&[u8]; 4] = [
    include_bytes!("../../../skills/dist/ui.wasm"),
    include_bytes!("../../../skills/dist/app.wasm"),
    include_bytes!("../../../skills/dist/settings.wasm"),
    include_bytes!("../../../skills/dist/device.wasm"),
];

/// Runs every flow, with that flow's authority.
static INTERPRETER: LazyLock<Arc<dyn Component>> =
    LazyLock::new(|| in_memory(include_bytes!("../../../skills/dist/flow.wasm").as_slice()));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    BuiltIn,
    Installed,
    File,
}

struct InMemory {
    bytes: Cow<'static, [u8]>,
    digest: OnceLock<String>,
}

fn in_memory(bytes: impl Into<Cow<'static, [u8]>>) -> Arc<dyn Component> {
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

struct OnDisk {
    path: PathBuf,
    digest: String,
}

impl Component for OnDisk {
    fn digest(&self) -> &str {
        &self.digest
    }

    fn bytes(&self) -> Result<Vec<u8>> {
        std::fs::read(&self.path).ok().filter(|bytes| sha256(bytes) == self.digest).ok_or_else(|| {
            Error::new(code::TAMPERED, format!("{} is not the file that was installed", self.path.display()))
                .hint("Install the package again.")
        })
    }
}

/// One skill, with the package that it comes in.
pub struct Entry {
    pub skill: Skill,
    pub package: About,
    pub origin: Origin,
    /// The key that signed it, checked when it was installed.
    pub key: Option<String>,
    /// False if its grant is from before Settings included vendors' pages.
    pub(crate) covers_vendor_settings: bool,
    /// Runs it, in place of a component.
    pub(crate) planner: Option<Arc<dyn Planner>>,
    component: Arc<dyn Component>,
    manifest: Arc<Manifest>,
    scope: OnceLock<Result<Scope>>,
}

impl Entry {
    pub fn digest(&self) -> &str {
        self.component.digest()
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.component.bytes()
    }

    pub fn plans(&self) -> bool {
        self.planner.is_some()
    }

    /// The component that runs it.
    pub(crate) fn code(&self) -> Arc<dyn Component> {
        if self.skill.steps.is_some() { INTERPRETER.clone() } else { self.component.clone() }
    }

    /// What that component is given.
    pub(crate) fn guest_input(&self, input: &Value) -> Result<Value> {
        Ok(self.skill.program()?.map_or_else(|| input.clone(), |steps| json!({"steps": steps, "input": input})))
    }

    /// The skill of this name in the same package.
    pub(crate) fn sibling(&self, name: &str) -> Option<Arc<Self>> {
        let skill = self.manifest.skills.iter().find(|skill| skill.name == name)?;
        let sibling = entry(skill, &self.manifest, self.origin, self.key.as_deref(), &self.component);
        Some(Arc::new(Self { covers_vendor_settings: self.covers_vendor_settings, ..sibling }))
    }

    pub(crate) fn covers(&self, package: &str) -> bool {
        self.scope.get_or_init(|| self.skill.scope()).as_ref().is_ok_and(|scope| scope.contains(package))
    }

    /// Empty unless it is proven.
    pub(crate) fn proven_publisher(&self) -> &str {
        if self.origin == Origin::BuiltIn || self.key.is_some() { self.package.publisher() } else { "" }
    }

    /// As the CLI and REST show it.
    pub fn to_json(&self) -> Value {
        let mut value = json!(self.skill);
        for (key, more) in [
            ("package", json!(self.package.name)),
            ("version", json!(self.package.version)),
            ("origin", json!(self.origin)),
            ("digest", json!(self.digest())),
            ("key", json!(self.key)),
        ] {
            value[key] = more;
        }
        value
    }
}

fn entry(
    skill: &Skill,
    manifest: &Arc<Manifest>,
    origin: Origin,
    key: Option<&str>,
    component: &Arc<dyn Component>,
) -> Entry {
    Entry {
        skill: skill.clone(),
        package: manifest.package.clone(),
        origin,
        key: key.map(Into::into),
        covers_vendor_settings: true,
        planner: None,
        component: component.clone(),
        manifest: manifest.clone(),
        scope: OnceLock::new(),
    }
}

fn entries(manifest: &Manifest, origin: Origin, key: Option<&str>, component: &Arc<dyn Component>) -> Vec<Arc<Entry>> {
    let manifest = Arc::new(manifest.clone());
    manifest.skills.iter().map(|skill| Arc::new(entry(skill, &manifest, origin, key, component))).collect()
}

/// A package from outside, checked and not yet run.
pub struct Loaded {
    pub manifest: Manifest,
    pub skills: Vec<Arc<Entry>>,
    /// Set by whoever has checked it.
    pub provenance: Provenance,
    component: Arc<dyn Component>,
}

impl Loaded {
    /// Errors call the file `name`.
    pub fn new(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let package = Package::read(name, &bytes)?;
        package.manifest.check_not_reserved()?;
        package.manifest.check("skill.toml")?;
        package.check_code()?;
        let component = in_memory(bytes);
        Ok(Self {
            skills: entries(&package.manifest, Origin::File, None, &component),
            manifest: package.manifest,
            provenance: Provenance::default(),
            component,
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        Self::new(&path.to_string_lossy(), Self::read_unchecked(path)?)
    }

    /// The file's bytes, up to one more than a package may have.
    pub fn read_unchecked(path: &Path) -> Result<Vec<u8>> {
        if path.is_dir() {
            return Err(Error::invalid(format!("{} is a folder, not a package", path.display()))
                .hint("Build it first: thenar skill build DIR"));
        }
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(thenar_package::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|cause| Error::new(code::SKILL_NOT_FOUND, format!("{} cannot be read: {cause}", path.display())))?;
        Ok(bytes)
    }

    pub fn digest(&self) -> &str {
        self.component.digest()
    }

    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.component.bytes()
    }

    /// The skill of that name, or with none the only skill.
    pub fn skill(&self, name: Option<&str>) -> Result<Arc<Entry>> {
        let names = self.skills.iter().map(|entry| &entry.skill.name);
        match (self.skills.as_slice(), name) {
            ([only], None) => Ok(only.clone()),
            (_, None) => {
                Err(Error::invalid(format!("{} holds several skills", self.manifest.package.name)).suggest("", names))
            }
            (_, Some(name)) => {
                self.skills[0].sibling(name).ok_or_else(|| Error::unknown(code::SKILL_NOT_FOUND, "skill", name, names))
            }
        }
    }
}

type GrantKey = (String, bool);

#[derive(Default)]
pub(crate) struct Catalog {
    built_in: OnceLock<Result<Vec<Arc<Entry>>>>,
    pub planner: OnceLock<Arc<dyn Planner>>,
    /// By digest, and by whether the grant covers vendors' pages of Settings.
    installed: Mutex<HashMap<GrantKey, Vec<Arc<Entry>>>>,
}

impl Catalog {
    fn built_in(&self) -> Result<&[Arc<Entry>]> {
        let read = |bytes: &&'static [u8]| {
            Ok(entries(
                &Package::read("a built-in package", bytes)?.manifest,
                Origin::BuiltIn,
                None,
                &in_memory(*bytes),
            ))
        };
        let planning = |planner: &Arc<dyn Planner>| {
            let text = planner.manifest().as_bytes();
            let mut entries = entries(&Manifest::parse("the planner", text)?, Origin::BuiltIn, None, &in_memory(text));
            entries.iter_mut().filter_map(Arc::get_mut).for_each(|entry| entry.planner = Some(planner.clone()));
            Ok(entries)
        };
        let all = || PACKAGES.iter().map(read).chain(self.planner.get().map(planning)).collect::<Result<Vec<_>>>();
        self.built_in.get_or_init(|| Ok(all()?.concat())).as_deref().map_err(Clone::clone)
    }
}

impl Engine {
    /// Adds the planner's skill to the built-in ones. Call it before any skill is looked up.
    pub fn with_planner(self: Arc<Self>, planner: Arc<dyn Planner>) -> Arc<Self> {
        self.catalog.planner.get_or_init(|| planner);
        self
    }

    /// The built-in skills, then the installed ones.
    pub fn skills(&self) -> Result<Vec<Arc<Entry>>> {
        let (grants, mut all) = (self.store.grants()?, self.catalog.built_in()?.to_vec());
        let mut known = locked(&self.catalog.installed);
        for Grant { name, digest, manifest, provenance, covers_vendor_settings } in grants {
            let key = Some(provenance.key.as_str()).filter(|key| !key.is_empty());
            let grant = (digest.clone(), covers_vendor_settings);
            if !known.contains_key(&grant) {
                let component: Arc<dyn Component> = Arc::new(OnDisk { path: self.store.package_path(&digest), digest });
                let mut entries =
                    entries(&Manifest::parse(&name, manifest.as_bytes())?, Origin::Installed, key, &component);
                entries
                    .iter_mut()
                    .filter_map(Arc::get_mut)
                    .for_each(|entry| entry.covers_vendor_settings = covers_vendor_settings);
                known.insert(grant.clone(), entries);
            }
            all.extend_from_slice(&known[&grant]);
        }
        Ok(all)
    }

    pub fn skill(&self, name: &str) -> Result<Arc<Entry>> {
        let named = |entry: &&Arc<Entry>| entry.skill.name == name;
        if let Some(entry) = self.catalog.built_in()?.iter().find(named) {
            return Ok(entry.clone());
        }
        let all = self.skills()?;
        all.iter().find(named).cloned().ok_or_else(|| {
            Error::unknown(code::SKILL_NOT_FOUND, "skill", name, all.iter().map(|entry| &entry.skill.name))
        })
    }

    fn all_code(&self) -> Result<Vec<Arc<dyn Component>>> {
        Ok(self.skills()?.iter().map(|entry| entry.code()).chain([INTERPRETER.clone()]).collect())
    }

    pub(crate) fn code_by_digest(&self, digest: &str) -> Result<Option<Arc<dyn Component>>> {
        Ok(self.all_code()?.into_iter().find(|code| code.digest() == digest))
    }

    /// Deletes the compiled code of old builds and removed packages.
    pub fn prune_compiled(&self) -> Result<()> {
        self.all_code()
            .map(|all| self.runtime.forget_all_but(&all.iter().map(|code| code.digest()).collect::<Vec<_>>()))
    }
}
