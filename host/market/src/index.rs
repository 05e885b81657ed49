//! `index.json`: all that a market says, under one signature.

use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};
use thenar_core::text::{fold, quote, shorten};
use thenar_core::{Error, Result, code};
use thenar_package::{About, MAX_BYTES, Skill};

use crate::audit::Finding;
use crate::signature;

pub(crate) const FILE: &str = "index.json";
pub(crate) const SIGNATURE: &str = "index.json.sig";
/// The signature has this name between the moments at which the index and it are put in place.
pub(crate) const PENDING_SIGNATURE: &str = "index.json.sig.partial";
pub(crate) const FORMAT: u32 = 1;
pub(crate) const MAX_INDEX: usize = 128 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    pub format: u32,
    pub name: String,
    /// Goes up by one at each signing, so that a replayed index can be told.
    pub serial: u32,
    pub expires_at: Timestamp,
    /// The keys of each publisher.
    pub publishers: BTreeMap<String, Vec<String>>,
    pub packages: Vec<Listing>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Permissions {
    pub name: String,
    pub description: String,
    pub capabilities: Vec<String>,
    /// The capabilities in plain words.
    pub may: Vec<String>,
    pub apps: Vec<String>,
    pub calls: Vec<String>,
    pub secrets: Vec<String>,
}

impl Permissions {
    pub fn of(skill: &Skill) -> Self {
        Self {
            name: skill.name.clone(),
            description: skill.description.clone(),
            capabilities: skill.capabilities.iter().map(ToString::to_string).collect(),
            may: skill.capabilities.iter().map(|capability| capability.meaning().into()).collect(),
            apps: skill.apps.clone(),
            calls: skill.calls.clone(),
            secrets: skill.secrets.clone(),
        }
    }

    /// Each kind of permission that the skill has, with a heading for it.
    pub fn lines(&self) -> impl Iterator<Item = (&'static str, String)> {
        let apps = self
            .apps
            .iter()
            .map(|app| if app.chars().all(|c| "*.".contains(c)) { "EVERY APP" } else { app });
        [
            ("may", self.may.join(", ")),
            ("in", apps.collect::<Vec<_>>().join(", ")),
            ("calls", self.calls.join(", ")),
            ("secrets", self.secrets.join(", ")),
        ]
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
    }
}

/// One version of a package.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub name: String,
    pub version: Version,
    pub description: String,
    pub license: Option<String>,
    pub repository: Option<String>,
    pub digest: String,
    pub size: usize,
    /// The publisher's signature of the file.
    pub signature: String,
    /// Where it is in an OCI registry. Without one it lies beside the index.
    pub reference: Option<String>,
    pub published_at: Timestamp,
    pub skills: Vec<Permissions>,
    pub warnings: Vec<Finding>,
    /// The reason, if this version was revoked.
    pub revoked: Option<String>,
}

pub fn version(text: &str) -> Result<Version> {
    text.parse().map_err(|cause| {
        Error::invalid(format!("{} is not a version like 1.0.0: {cause}", quote(text)))
    })
}

/// The one to offer: not revoked, and a pre-release only if there is nothing else.
pub fn newest<'a>(versions: impl IntoIterator<Item = &'a Listing>) -> Option<&'a Listing> {
    versions
        .into_iter()
        .max_by_key(|one| (one.revoked.is_none(), one.version.pre.is_empty(), &one.version))
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if is_plain && (1..=64).contains(&name.len()) {
        return Ok(());
    }
    Err(Error::invalid(format!("{} is not a market's name", quote(&shorten(name, 80))))
        .hint("Use up to 64 lower-case letters, digits and hyphens."))
}

impl Listing {
    pub fn publisher(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// The package's description, or else that of its first skill.
    pub fn summary(&self) -> &str {
        if self.description.is_empty()
            && let Some(skill) = self.skills.first()
        {
            return &skill.description;
        }
        &self.description
    }

    pub(crate) fn path(&self) -> String {
        format!("packages/{}/{}.wasm", self.name, self.version)
    }

    pub(crate) fn report_path(&self) -> String {
        format!("reports/{}/{}.json", self.name, self.version)
    }

    /// What a search looks in.
    pub(crate) fn words(&self) -> String {
        let mut parts = vec![self.name.as_str(), self.description.as_str()];
        for skill in &self.skills {
            parts.push(&skill.name);
            parts.push(&skill.description);
            parts.extend(skill.apps.iter().map(String::as_str));
        }
        fold(&parts.join(" "))
    }

    /// Its name and version become a path, so they are checked as a manifest's are.
    fn check(&self) -> Result<()> {
        let name = self.name.clone();
        let version = self.version.to_string();
        About { name, version, description: String::new(), license: None, repository: None }
            .check()?;
        if self.publisher() == crate::LOCAL || self.size > MAX_BYTES {
            return Err(Error::invalid(format!(
                "{} is local, or too large to be a package",
                self.name
            )));
        }
        Ok(())
    }
}

impl Index {
    /// Gives the key that signed it too. Errors call it the index of `market`.
    pub fn read(market: &str, bytes: &[u8], signature: &[u8]) -> Result<(Self, String)> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let name = format!("the index of {market}");
        let invalid = |why: &str| {
            Error::new(
                code::INVALID_CONFIG,
                format!("{name} cannot be used: {}", shorten(why, 300)),
            )
        };
        if bytes.len() > MAX_INDEX {
            return Err(invalid(&format!("it is larger than {} MiB", MAX_INDEX >> 20)));
        }
        let key = signature::signer(
            &name,
            signature::MARKET,
            bytes,
            &String::from_utf8_lossy(signature),
        )?;
        if serde_json::from_slice::<Head>(bytes).is_ok_and(|head| head.format != FORMAT) {
            return Err(invalid("its format is newer than this thenar").hint("Update thenar."));
        }
        let index: Self =
            serde_json::from_slice(bytes).map_err(|cause| invalid(&cause.to_string()))?;
        check_name(&index.name).map_err(|cause| invalid(&cause.message))?;
        let mut seen = HashSet::new();
        for listing in &index.packages {
            listing.check().map_err(|cause| invalid(&cause.message))?;
            if !seen.insert((&listing.name, &listing.version)) {
                return Err(invalid(&format!(
                    "it lists {} {} twice",
                    listing.name, listing.version
                )));
            }
        }
        Ok((index, key))
    }

    /// The versions of each package.
    pub fn by_name(&self) -> BTreeMap<&str, Vec<&Listing>> {
        let mut all: BTreeMap<&str, Vec<&Listing>> = BTreeMap::new();
        for listing in &self.packages {
            all.entry(&listing.name).or_default().push(listing);
        }
        all
    }
}
