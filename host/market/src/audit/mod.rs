//! What a package may do, and what is wrong with it, found without running it.

mod policy_preview;
mod risks;
mod text;

use serde::{Deserialize, Serialize};
use thenar_core::{Error, Result, code, sha256};
use thenar_engine::Engine;
use thenar_package::{MAX_BYTES, Manifest, Package, SECTION};
use thenar_policy::Policy;
use wasmparser::{Parser, Payload};

pub use policy_preview::PolicyPreview;
pub use risks::WARNINGS;
pub(crate) use text::visit_strings;

use crate::Permissions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Fail,
    Warn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// A fact about the file.
    Exact,
    /// A guess, which can be wrong and can be evaded.
    Heuristic,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub level: Level,
    pub check: String,
    pub basis: Basis,
    pub message: String,
}

impl Finding {
    pub(crate) fn fail(check: &str, basis: Basis, message: String) -> Self {
        Self { level: Level::Fail, check: check.into(), basis, message }
    }

    fn warn(check: &str, basis: Basis, message: String) -> Self {
        Self { level: Level::Warn, ..Self::fail(check, basis, message) }
    }
}

#[derive(Serialize)]
pub struct Audited {
    #[serde(flatten)]
    pub permissions: Permissions,
    pub policy: Vec<PolicyPreview>,
}

#[derive(Serialize)]
pub struct Report {
    pub passed: bool,
    /// None if the manifest cannot be read.
    pub package: Option<String>,
    pub version: Option<String>,
    pub digest: String,
    pub skills: Vec<Audited>,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub manifest: Option<Manifest>,
}

impl Report {
    /// Fails the report for a signature that does not fit. A local package needs no signature, so
    /// a bad one does not fail it.
    pub fn note_bad_signature(&mut self, error: &Error) {
        if self
            .manifest
            .as_ref()
            .is_none_or(|manifest| manifest.package.publisher() != crate::LOCAL)
        {
            self.fail("signature", format!("{}; if it is yours, sign it again", error.message));
        }
    }

    pub fn fail(&mut self, check: &str, message: String) {
        self.findings.push(Finding::fail(check, Basis::Exact, message));
        self.conclude();
    }

    /// Fails it if one of this machine's markets has revoked the file.
    pub fn note_revocation(&mut self, engine: &Engine) -> Result<()> {
        if let Some((market, reason)) = engine.services.store.markets.revocation(&self.digest)? {
            self.fail("revoked", thenar_gate::revoked(&market, "it", &reason).message);
        }
        Ok(())
    }

    pub(crate) fn conclude(&mut self) {
        self.findings.sort_by_key(|finding| finding.level);
        self.passed = self.findings.iter().all(|finding| finding.level == Level::Warn);
    }

    /// The manifest, if the package passed.
    pub fn check(&self) -> Result<&Manifest> {
        if self.passed
            && let Some(manifest) = &self.manifest
        {
            return Ok(manifest);
        }
        let failures = self.findings.iter().filter(|finding| finding.level == Level::Fail);
        let failures: Vec<&str> =
            failures.take(3).map(|finding| finding.message.as_str()).collect();
        let name = self.package.as_deref().unwrap_or("the package");
        let message = format!("{name} fails the audit: {}", failures.join("; "));
        Err(Error::new(code::AUDIT_FAILED, message)
            .detail("findings", serde_json::json!(self.findings)))
    }
}

/// Where a package would go: this machine, or a market.
pub struct Auditor {
    pub(crate) policy: std::sync::Arc<Policy>,
    /// The skills there, each with its package.
    pub(crate) skills: Vec<(String, String)>,
    pub(crate) publishers: Vec<String>,
}

/// A manifest inside an inner module could show one tool what thenar does not enforce.
fn check_one_manifest(name: &str, bytes: &[u8]) -> Result<()> {
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(|cause| Error::invalid(format!("{name} is damaged: {cause}")))? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::CustomSection(section) if depth > 1 && section.name() == SECTION => {
                return Err(Error::invalid(format!(
                    "{name} has a manifest nested in an inner module or component"
                )));
            }
            _ => {}
        }
    }
    Ok(())
}

impl Auditor {
    pub fn local(engine: &Engine) -> Result<Self> {
        let skills = engine
            .catalog
            .skills()?
            .iter()
            .map(|entry| (entry.skill.name.clone(), entry.package.name.clone()))
            .collect();
        Ok(Self {
            policy: engine.services.policy.current()?,
            skills,
            publishers: engine.services.store.markets.known_publishers()?,
        })
    }

    fn check_names(&self, manifest: &Manifest) -> Result<()> {
        manifest.check_not_reserved()?;
        let own: Vec<String> = manifest.skills.iter().map(|skill| skill.tool_name()).collect();
        for (skill, package) in &self.skills {
            let tool = skill.replace('.', "_");
            if *package != manifest.package.name && own.contains(&tool) {
                return Err(Error::invalid(format!(
                    "its tool {tool} clashes with {skill} of {package}"
                )));
            }
        }
        Ok(())
    }

    /// `name` is what the findings call the file.
    pub fn audit(&self, name: &str, bytes: &[u8]) -> Report {
        let exact = |check, error: Error| Finding::fail(check, Basis::Exact, error.message);
        let mut report = Report {
            passed: false,
            package: None,
            version: None,
            digest: sha256(bytes),
            skills: Vec::new(),
            findings: Vec::new(),
            manifest: None,
        };
        let package = match Package::read(name, bytes) {
            Ok(package) => package,
            Err(error) => {
                let check = if bytes.len() > MAX_BYTES { "size" } else { "manifest" };
                report.findings.push(exact(check, error));
                return report;
            }
        };
        let manifest = &package.manifest;
        let checks = [
            ("manifest", check_one_manifest(name, bytes)),
            ("manifest", manifest.check("skill.toml")),
            ("imports", package.check_code()),
            ("names", self.check_names(manifest)),
        ];
        for (check, result) in checks {
            if let Err(error) = result {
                report.findings.push(exact(check, error));
            }
        }
        report.findings.extend(text::findings(manifest));
        report.findings.extend(risks::findings(manifest, &self.publishers));
        let audited = |skill| Audited {
            permissions: Permissions::of(skill),
            policy: policy_preview::of(&self.policy, manifest.package.publisher(), skill),
        };
        report.skills = manifest.skills.iter().map(audited).collect();
        report.package = Some(manifest.package.name.clone());
        report.version = Some(manifest.package.version.clone());
        report.manifest = Some(package.manifest);
        report.conclude();
        report
    }
}
