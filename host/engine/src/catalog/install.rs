//! Installing and removing packages. Only the operator may call these.

use serde_json::{Value, json};
use thenar_core::{Error, Result, code};
use thenar_gate::Origin;
use thenar_package::Skill;
use thenar_store::Grant;

use crate::catalog::index::Catalog;
use crate::catalog::loaded::Loaded;

/// For the audit log.
fn permissions(skill: &Skill) -> Value {
    json!({
        "skill": skill.name,
        "capabilities": skill.capabilities,
        "apps": skill.apps,
        "calls": skill.calls,
        "secrets": skill.secrets,
    })
}

impl Catalog {
    /// Refuses a skill with the tool name of one that will be there beside it.
    fn check_names(&self, packages: &[&Loaded]) -> Result<()> {
        let mut all = self.skills()?;
        all.retain(|entry| {
            packages.iter().all(|package| package.manifest.package.name != entry.package.name)
        });
        for entry in packages.iter().flat_map(|package| &package.skills) {
            let tool_name = entry.skill.tool_name();
            if let Some(other) = all.iter().find(|other| other.skill.tool_name() == tool_name) {
                let name = &other.skill.name;
                let package = &other.package.name;
                let message = format!("{} clashes with {name} of {package}", entry.skill.name);
                return Err(Error::new(code::CONFLICT, message)
                    .hint(format!("Remove that first: thenar skill remove {package}")));
            }
            all.push(entry.clone());
        }
        Ok(())
    }

    /// Compiles the packages, and grants each manifest to its digest: all, or none.
    pub async fn install(&self, packages: &[&Loaded], caller: &str) -> Result<()> {
        self.check_names(packages)?;
        let mut all = Vec::new();
        for package in packages {
            for entry in &package.skills {
                self.runtime.prepare(entry.code()).await?;
            }
            let manifest = &package.manifest;
            let grant = Grant {
                name: manifest.package.name.clone(),
                digest: package.digest().into(),
                manifest: manifest.text.clone(),
                provenance: package.provenance.clone(),
                covers_vendor_settings: true,
            };
            all.push((grant, package.bytes()?, manifest.skills.iter().map(permissions).collect()));
        }
        self.services.store.packages.install(&all, caller)
    }

    /// `name` is an installed package's, or that of one of its skills.
    pub fn grant(&self, name: &str) -> Result<Grant> {
        let package = match self.skill(name) {
            Ok(entry) if entry.origin == Origin::BuiltIn => {
                return Err(Error::invalid(format!("{name} is built in"))
                    .hint("A rule in policy.toml can deny it."));
            }
            Ok(entry) => entry.package.name.clone(),
            Err(_) => name.into(),
        };
        let grants = self.services.store.packages.grants()?;
        let names = grants.iter().map(|grant| &grant.name);
        grants
            .iter()
            .find(|grant| grant.name == package)
            .cloned()
            .ok_or_else(|| Error::unknown(code::SKILL_NOT_FOUND, "installed package", name, names))
    }

    /// Its running tasks stop at their next call. Gives the package's name.
    pub fn remove(&self, name: &str, caller: &str) -> Result<String> {
        let grant = self.grant(name)?;
        self.services.store.packages.remove(&grant, caller)?;
        Ok(grant.name)
    }
}
