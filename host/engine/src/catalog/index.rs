//! Finding skills by name, and whether their grants hold.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use thenar_core::{Component, Error, Result, Runtime, code, locked};
use thenar_gate::{Origin, Services};
use thenar_package::{Manifest, Package};
use thenar_store::{Grant, Provenance, Secret};

use crate::catalog::entry::{Entry, INTERPRETER, OnDisk, PackageTerms, in_memory};
use crate::catalog::remote::RemoteSkills;

const BUILT_IN: [&[u8]; 4] = [
    include_bytes!("../../../../skills/dist/ui.wasm"),
    include_bytes!("../../../../skills/dist/app.wasm"),
    include_bytes!("../../../../skills/dist/settings.wasm"),
    include_bytes!("../../../../skills/dist/device.wasm"),
];

/// All of a grant that shapes its entries.
#[derive(PartialEq, Eq, Hash)]
struct GrantKey {
    digest: String,
    signing_key: String,
    covers_vendor_settings: bool,
}

pub struct Catalog {
    pub(crate) services: Arc<Services>,
    pub(crate) runtime: Arc<dyn Runtime>,
    planner_manifest: Option<&'static str>,
    built_in: OnceLock<Result<Vec<Arc<Entry>>>>,
    installed: Mutex<HashMap<GrantKey, Vec<Arc<Entry>>>>,
    remote: Mutex<Option<RemoteSkills>>,
}

impl Catalog {
    pub(crate) fn new(
        services: Arc<Services>,
        runtime: Arc<dyn Runtime>,
        planner_manifest: Option<&'static str>,
    ) -> Self {
        Self {
            services,
            runtime,
            planner_manifest,
            built_in: OnceLock::new(),
            installed: Mutex::default(),
            remote: Mutex::default(),
        }
    }

    /// From now on it lists these in place of what is installed in this data folder.
    pub fn list_remote(&self, skills: RemoteSkills) {
        *locked(&self.remote) = Some(skills);
    }

    pub(crate) fn listed_grants(&self) -> Result<Vec<Grant>> {
        let Some(remote) = locked(&self.remote).clone() else {
            return self.services.store.packages.grants();
        };
        let grants = remote.packages.into_iter().map(|package| Grant {
            name: package.name,
            digest: package.digest,
            manifest: package.manifest,
            provenance: Provenance::default(),
            covers_vendor_settings: true,
        });
        Ok(grants.collect())
    }

    /// Those that the listed skills may have typed.
    pub fn secrets(&self) -> Result<Vec<Secret>> {
        match &*locked(&self.remote) {
            Some(remote) => Ok(remote.secrets.clone()),
            None => self.services.store.secrets.list(),
        }
    }

    fn read_built_in(&self) -> Result<Vec<Arc<Entry>>> {
        let mut entries = Vec::new();
        for bytes in BUILT_IN {
            let manifest = Package::read("a built-in package", bytes)?.manifest;
            entries.extend(
                PackageTerms::new(manifest, in_memory(bytes), Origin::BuiltIn).into_entries(),
            );
        }
        if let Some(text) = self.planner_manifest {
            let manifest = Manifest::parse("the planner", text.as_bytes())?;
            let terms = PackageTerms::new(manifest, in_memory(text.as_bytes()), Origin::BuiltIn);
            entries.extend(PackageTerms { is_planner: true, ..terms }.into_entries());
        }
        Ok(entries)
    }

    fn built_in(&self) -> Result<&[Arc<Entry>]> {
        self.built_in.get_or_init(|| self.read_built_in()).as_deref().map_err(Clone::clone)
    }

    fn entries_of(&self, grant: Grant) -> Result<Vec<Arc<Entry>>> {
        let grant_key = GrantKey {
            digest: grant.digest.clone(),
            signing_key: grant.provenance.key.clone(),
            covers_vendor_settings: grant.covers_vendor_settings,
        };
        if let Some(known) = locked(&self.installed).get(&grant_key) {
            return Ok(known.clone());
        }
        let manifest = Manifest::parse(&grant.name, grant.manifest.as_bytes())?;
        let path = self.services.store.packages.path(&grant.digest);
        let file = Arc::new(OnDisk { path, digest: grant.digest });
        let mut terms = PackageTerms::new(manifest, file, Origin::Installed);
        terms.covers_vendor_settings = grant.covers_vendor_settings;
        if !grant.provenance.key.is_empty() {
            terms.key = Some(grant.provenance.key);
        }
        let entries = terms.into_entries();
        locked(&self.installed).insert(grant_key, entries.clone());
        Ok(entries)
    }

    /// The built-in skills, then the installed ones.
    pub fn skills(&self) -> Result<Vec<Arc<Entry>>> {
        let mut all = self.built_in()?.to_vec();
        for grant in self.listed_grants()? {
            all.extend(self.entries_of(grant)?);
        }
        Ok(all)
    }

    pub fn skill(&self, name: &str) -> Result<Arc<Entry>> {
        let is_named = |entry: &&Arc<Entry>| entry.skill.name == name;
        if let Some(entry) = self.built_in()?.iter().find(is_named) {
            return Ok(entry.clone());
        }
        let all = self.skills()?;
        let names = all.iter().map(|entry| &entry.skill.name);
        all.iter()
            .find(is_named)
            .cloned()
            .ok_or_else(|| Error::unknown(code::SKILL_NOT_FOUND, "skill", name, names))
    }

    pub fn check_not_revoked(&self, entry: &Entry) -> Result<()> {
        thenar_gate::check_not_revoked(&self.services.store.markets, entry)
    }

    /// Refuses a skill that is revoked, or whose file has changed since it was installed.
    pub(crate) fn check_grant(&self, entry: &Entry) -> Result<()> {
        self.check_not_revoked(entry)?;
        if entry.origin == Origin::Installed {
            entry.file.bytes()?;
        }
        Ok(())
    }

    pub(crate) fn all_code(&self) -> Result<Vec<Arc<dyn Component>>> {
        Ok(self.skills()?.iter().map(|entry| entry.code()).chain([INTERPRETER.clone()]).collect())
    }

    /// Deletes the compiled code of old builds and removed packages.
    pub fn prune_compiled(&self) -> Result<()> {
        let kept = self.all_code()?;
        self.runtime.forget_all_but(&kept.iter().map(|code| code.digest()).collect::<Vec<_>>());
        Ok(())
    }
}
