//! The skills that can be run: built in, installed, or in a file that the operator names.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;
use serde_json::{Value, json};
use thenar_core::{Component, Error, Result, code, sha256};
use thenar_package::{About, BUILT_IN, Manifest, Package, Scope, Skill};
use thenar_screen::Condition;
use thenar_store::Grant;

use crate::{Engine, locked};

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
            Error::new(code::INVALID_PACKAGE, format!("{} is not the file that was installed", self.path.display()))
                .hint("Install the package again.")
        })
    }
}

/// One skill, with the package that it comes in.
pub struct Entry {
    pub skill: Skill,
    pub package: About,
    pub origin: Origin,
    pub(crate) component: Arc<dyn Component>,
    scope: OnceLock<Result<Scope>>,
}

impl Entry {
    pub fn digest(&self) -> &str {
        self.component.digest()
    }

    pub(crate) fn covers(&self, package: &str) -> bool {
        self.scope.get_or_init(|| self.skill.scope()).as_ref().is_ok_and(|scope| scope.contains(package))
    }

    /// Empty unless it is proven.
    pub(crate) fn proven_publisher(&self) -> &str {
        if self.origin == Origin::BuiltIn { BUILT_IN } else { "" }
    }

    /// As the CLI and REST show it.
    pub fn to_json(&self) -> Value {
        let mut value = json!(self.skill);
        for (key, more) in [
            ("package", json!(self.package.name)),
            ("version", json!(self.package.version)),
            ("origin", json!(self.origin)),
            ("digest", json!(self.digest())),
        ] {
            value[key] = more;
        }
        value
    }
}

fn entries(manifest: &Manifest, origin: Origin, component: &Arc<dyn Component>) -> Vec<Arc<Entry>> {
    let entry = |skill: &Skill| Entry {
        skill: skill.clone(),
        package: manifest.package.clone(),
        origin,
        component: component.clone(),
        scope: OnceLock::new(),
    };
    manifest.skills.iter().map(entry).map(Arc::new).collect()
}

/// A package from outside, checked and not yet run.
pub struct Loaded {
    pub manifest: Manifest,
    pub skills: Vec<Arc<Entry>>,
    component: Arc<dyn Component>,
}

impl Loaded {
    /// Checks what [`Manifest::parse`] leaves. Errors call the file `name`.
    pub fn check_manifest(name: &str, manifest: &Manifest) -> Result<()> {
        manifest.check(name, |skill| {
            for template in &skill.postconditions {
                let declared = || skill.inputs().map(|(name, _)| name);
                if let Some(input) = Condition::inputs_of(template)?
                    .iter()
                    .find(|input| skill.input.is_some() && !declared().any(|name| name == *input))
                {
                    return Err(Error::unknown(code::INVALID_PACKAGE, "input", input, declared()));
                }
            }
            Ok(())
        })
    }

    /// Errors call the file `name`.
    pub fn new(name: &str, bytes: Vec<u8>) -> Result<Self> {
        let package = Package::read(name, &bytes)?;
        package.manifest.check_not_reserved()?;
        Self::check_manifest("skill.toml", &package.manifest)?;
        package.check_imports()?;
        let component: Arc<dyn Component> = Arc::new(InMemory { bytes: bytes.into(), digest: OnceLock::new() });
        Ok(Self { skills: entries(&package.manifest, Origin::File, &component), manifest: package.manifest, component })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(thenar_package::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map_err(|cause| Error::new(code::SKILL_NOT_FOUND, format!("{} cannot be read: {cause}", path.display())))?;
        Self::new(&path.to_string_lossy(), bytes)
    }

    pub fn digest(&self) -> &str {
        self.component.digest()
    }
}

pub(crate) struct Catalog {
    packages: &'static [&'static [u8]],
    built_in: OnceLock<Result<Vec<Arc<Entry>>>>,
    /// By digest.
    installed: Mutex<HashMap<String, Vec<Arc<Entry>>>>,
}

impl Catalog {
    pub fn new(packages: &'static [&'static [u8]]) -> Self {
        Self { packages, built_in: OnceLock::new(), installed: Mutex::default() }
    }

    fn built_in(&self) -> Result<&[Arc<Entry>]> {
        let read = |bytes: &&'static [u8]| {
            let component: Arc<dyn Component> =
                Arc::new(InMemory { bytes: Cow::Borrowed(*bytes), digest: OnceLock::new() });
            Ok(entries(&Package::read("a built-in package", bytes)?.manifest, Origin::BuiltIn, &component))
        };
        self.built_in
            .get_or_init(|| Ok(self.packages.iter().map(read).collect::<Result<Vec<_>>>()?.concat()))
            .as_deref()
            .map_err(Clone::clone)
    }
}

impl Engine {
    /// The built-in skills, then the installed ones.
    pub fn skills(&self) -> Result<Vec<Arc<Entry>>> {
        let (grants, mut all) = (self.store.grants()?, self.catalog.built_in()?.to_vec());
        let mut known = locked(&self.catalog.installed);
        for Grant { name, digest, manifest } in grants {
            if !known.contains_key(&digest) {
                let component: Arc<dyn Component> =
                    Arc::new(OnDisk { path: self.store.package_path(&digest), digest: digest.clone() });
                known.insert(
                    digest.clone(),
                    entries(&Manifest::parse(&name, manifest.as_bytes())?, Origin::Installed, &component),
                );
            }
            all.extend_from_slice(&known[&digest]);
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

    /// Refuses a package that has a skill with the name of another package's.
    pub fn check_names(&self, package: &Loaded) -> Result<()> {
        for other in self.skills()?.iter().filter(|other| other.package.name != package.manifest.package.name) {
            if let Some(skill) =
                package.manifest.skills.iter().find(|skill| skill.tool_name() == other.skill.tool_name())
            {
                return Err(Error::new(
                    code::CONFLICT,
                    format!("{} clashes with {} of {}", skill.name, other.skill.name, other.package.name),
                )
                .hint(format!("Remove that first: thenar skill remove {}", other.package.name)));
            }
        }
        Ok(())
    }

    /// Compiles the package, and grants its manifest to its digest. Only the operator may call this.
    pub async fn install(&self, package: &Loaded, caller: &str) -> Result<()> {
        self.check_names(package)?;
        self.runtime.prepare(package.component.clone()).await?;
        let Manifest { package: about, skills, text } = &package.manifest;
        let permissions = skills.iter().map(|skill| {
            json!({"skill": skill.name, "capabilities": skill.capabilities, "apps": skill.apps, "calls": skill.calls, "secrets": skill.secrets})
        });
        let grant = Grant { name: about.name.clone(), digest: package.digest().into(), manifest: text.clone() };
        self.store.install(&grant, &package.component.bytes()?, permissions.collect(), caller)
    }

    /// `name` is a package's, or that of one of its skills. Gives the package's.
    pub fn remove(&self, name: &str, caller: &str) -> Result<String> {
        let package = match self.skill(name) {
            Ok(entry) if entry.origin == Origin::BuiltIn => {
                return Err(Error::invalid(format!("{name} is built in")).hint("A rule in policy.toml can deny it."));
            }
            Ok(entry) => entry.package.name.clone(),
            Err(_) => name.into(),
        };
        let grants = self.store.grants()?;
        let unknown =
            || Error::unknown(code::SKILL_NOT_FOUND, "installed package", name, grants.iter().map(|grant| &grant.name));
        self.store.remove(grants.iter().find(|grant| grant.name == package).ok_or_else(unknown)?, caller)?;
        Ok(package)
    }
}
