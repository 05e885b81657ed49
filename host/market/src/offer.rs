//! A package that has passed every check, and waits for the operator's consent.

use std::cmp::Ordering;
use std::path::Path;

use thenar_core::{Error, Result, code};
use thenar_engine::{Engine, Loaded};
use thenar_package::{About, Manifest, Package};
use thenar_store::Provenance;

use crate::audit::{Auditor, Report};
use crate::signature::{self, fingerprint};
use crate::{Change, LOCAL, change, index};

pub struct Offer {
    pub package: Loaded,
    pub audit: Report,
    /// The version that is installed.
    pub replaces: Option<String>,
    pub changes: Vec<Change>,
    /// These very bytes are installed.
    pub is_installed: bool,
    pub needs_consent: bool,
    /// Neither the operator nor a market has bound the publisher to a key.
    pub(crate) is_stranger: bool,
}

/// Where a package came from.
#[derive(Default)]
pub(crate) struct Arrival {
    pub signature: Option<String>,
    pub market: String,
    /// The publisher's keys according to that place. Pinned keys overrule them.
    pub keys: Vec<String>,
}

fn check_not_older(old: &About, new: &About) -> Result<()> {
    let (name, hint) = (&new.name, format!("To have it anyway, first run: thenar skill remove {}", new.name));
    match index::version(&new.version)?.cmp_precedence(&index::version(&old.version)?) {
        Ordering::Greater => Ok(()),
        Ordering::Equal => {
            Err(Error::new(code::CONFLICT, format!("another file is installed as {name} {}", old.version)))
        }
        Ordering::Less => Err(Error::new(
            code::DOWNGRADE,
            format!("{name} {} is older than the installed {}", new.version, old.version),
        )),
    }
    .map_err(|error| error.hint(hint))
}

impl Offer {
    pub fn of_file(engine: &Engine, path: &Path) -> Result<Self> {
        let (bytes, signature) = crate::read_package(path)?;
        Self::new(engine, &path.to_string_lossy(), bytes, Arrival { signature, ..Arrival::default() })
    }

    pub fn of_unsigned(engine: &Engine, name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::new(engine, name, bytes, Arrival::default())
    }

    /// Who made it, as far as that is proven.
    pub fn signed(&self) -> String {
        let (publisher, key) = (self.package.manifest.package.publisher(), &self.package.provenance.key);
        match (key.is_empty(), self.is_stranger) {
            (true, _) => "Unsigned: nothing proves who made it.".into(),
            (false, false) => format!("Signed by {publisher}, with {}.", fingerprint(key)),
            (false, true) => {
                format!("Signed with {}, a new key. Installing binds the name {publisher} to it.", fingerprint(key))
            }
        }
    }

    pub(crate) fn new(engine: &Engine, name: &str, bytes: Vec<u8>, arrival: Arrival) -> Result<Self> {
        let is_local = Package::read(name, &bytes).is_ok_and(|package| package.manifest.package.publisher() == LOCAL);
        let signature = arrival.signature.filter(|_| !is_local);
        let key =
            signature.as_ref().map(|signed| signature::signer(name, signature::SKILL, &bytes, signed)).transpose()?;
        let audit = Auditor::local(engine)?.audit(name, &bytes);
        let manifest = audit.check()?;
        let (about, publisher) = (&manifest.package, manifest.package.publisher());

        let pinned = engine.store.pinned_keys()?.into_iter().filter(|(name, _)| name == publisher).map(|(_, key)| key);
        let (pinned, vouched) = (pinned.collect::<Vec<_>>(), engine.store.market_keys(publisher)?);
        let keys = [&pinned, &arrival.keys, &vouched].into_iter().find(|keys| !keys.is_empty());
        match (&key, keys) {
            (None, _) if !is_local => return Err(signature::unsigned(&about.name)),
            (Some(key), Some(keys)) if !keys.contains(key) => {
                let message =
                    format!("{} is signed by {}, which is not a key of {publisher}", about.name, fingerprint(key));
                return Err(Error::new(code::WRONG_KEY, message).hint(format!(
                    "If {publisher} confirms that key to you, run: thenar publisher trust {publisher} '{key}'"
                )));
            }
            _ => {}
        }
        if !is_local {
            // A later update must be able to compare itself with this one.
            index::version(&about.version)?;
        }

        let mut package = Loaded::new(name, bytes)?;
        engine.check_not_revoked(&package.skills[0])?;
        let grant = engine.store.grants()?.into_iter().find(|grant| grant.name == about.name);
        let old = grant.as_ref().map(|grant| Manifest::parse(&grant.name, grant.manifest.as_bytes())).transpose()?;
        let is_installed = grant.as_ref().is_some_and(|grant| grant.digest == package.digest());
        if let (Some(old), false) = (&old, is_local || is_installed) {
            check_not_older(&old.package, about)?;
        }
        let changes = old.as_ref().map(|old| change::between(old, manifest)).unwrap_or_default();
        // Anyone can name a file local/, so nothing says that this one should inherit another's secrets.
        let is_unproven =
            if is_local { manifest.skills.iter().any(|skill| !skill.secrets.is_empty()) } else { pinned.is_empty() };
        let needs_consent =
            !is_installed && (old.is_none() || is_unproven || changes.iter().any(|change| change.wider));
        // A file that updates a market's package still follows that market.
        let market = Some(arrival.market).filter(|market| !market.is_empty());
        package.provenance = Provenance {
            signature: signature.unwrap_or_default(),
            key: key.unwrap_or_default(),
            market: market.or(grant.map(|grant| grant.provenance.market)).unwrap_or_default(),
        };
        let is_stranger = !is_local && pinned.is_empty() && vouched.is_empty();
        let replaces = old.map(|old| old.package.version);
        Ok(Self { package, replaces, changes, is_installed, needs_consent, is_stranger, audit })
    }
}
