//! Installing and removing packages, and checking that a grant still holds.

use serde_json::json;
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result, code};
use thenar_package::Manifest;
use thenar_store::Grant;

use crate::{Engine, Entry, Loaded, Origin};

/// `package` is a name with its version.
pub fn revoked(market: &str, package: &str, reason: &str) -> Error {
    let reason = quote(&shorten(&one_line(reason), 300));
    Error::new(code::REVOKED, format!("the market {market} has revoked {package}: {reason}"))
}

impl Engine {
    /// Refuses a skill with the tool name of one that will be there beside it.
    fn check_names(&self, packages: &[&Loaded]) -> Result<()> {
        let mut all = self.skills()?;
        all.retain(|entry| packages.iter().all(|package| package.manifest.package.name != entry.package.name));
        for entry in packages.iter().flat_map(|package| &package.skills) {
            if let Some(other) = all.iter().find(|other| other.skill.tool_name() == entry.skill.tool_name()) {
                let (name, package) = (&other.skill.name, &other.package.name);
                return Err(Error::new(
                    code::CONFLICT,
                    format!("{} clashes with {name} of {package}", entry.skill.name),
                )
                .hint(format!("Remove that first: thenar skill remove {package}")));
            }
            all.push(entry.clone());
        }
        Ok(())
    }

    /// Compiles the packages, and grants each manifest to its digest: all, or none. Only the operator may call this.
    pub async fn install(&self, packages: &[&Loaded], caller: &str) -> Result<()> {
        self.check_names(packages)?;
        let mut all = Vec::new();
        for package in packages {
            for entry in &package.skills {
                self.runtime.prepare(entry.code()).await?;
            }
            let Manifest { package: about, skills, text } = &package.manifest;
            let permissions = skills.iter().map(|skill| {
                json!({"skill": skill.name, "capabilities": skill.capabilities, "apps": skill.apps, "calls": skill.calls, "secrets": skill.secrets})
            });
            let (digest, provenance) = (package.digest().into(), package.provenance.clone());
            let grant = Grant {
                name: about.name.clone(),
                digest,
                manifest: text.clone(),
                provenance,
                covers_vendor_settings: true,
            };
            all.push((grant, package.bytes()?, permissions.collect()));
        }
        self.store.install(&all, caller)
    }

    /// `name` is an installed package's, or that of one of its skills.
    pub fn grant(&self, name: &str) -> Result<Grant> {
        let package = match self.skill(name) {
            Ok(entry) if entry.origin == Origin::BuiltIn => {
                return Err(Error::invalid(format!("{name} is built in")).hint("A rule in policy.toml can deny it."));
            }
            Ok(entry) => entry.package.name.clone(),
            Err(_) => name.into(),
        };
        let grants = self.store.grants()?;
        grants.iter().find(|grant| grant.name == package).cloned().ok_or_else(|| {
            Error::unknown(code::SKILL_NOT_FOUND, "installed package", name, grants.iter().map(|grant| &grant.name))
        })
    }

    pub fn check_not_revoked(&self, entry: &Entry) -> Result<()> {
        if entry.origin == Origin::BuiltIn {
            return Ok(());
        }
        self.store.revocation(entry.digest())?.map_or(Ok(()), |(market, reason)| {
            let (name, version) = (&entry.package.name, &entry.package.version);
            Err(revoked(&market, &format!("{name} {version}"), &reason)
                .hint(format!("Look for a newer version with: thenar skill update {name}")))
        })
    }

    /// Refuses a skill that is revoked, or whose file has changed since it was installed.
    pub(crate) fn check_grant(&self, entry: &Entry) -> Result<()> {
        self.check_not_revoked(entry)?;
        if entry.origin == Origin::Installed { entry.bytes().map(drop) } else { Ok(()) }
    }
}
