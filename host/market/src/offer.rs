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
    pub(crate) is_new_publisher: bool,
}

/// Where a package came from.
#[derive(Default)]
pub(crate) struct PackageOrigin {
    pub signature: Option<String>,
    pub market: String,
    /// The publisher's keys according to that place. Pinned keys overrule them.
    pub keys: Vec<String>,
}

fn check_not_older(old: &About, new: &About) -> Result<()> {
    let name = &new.name;
    let error = match index::version(&new.version)?.cmp_precedence(&index::version(&old.version)?) {
        Ordering::Greater => return Ok(()),
        Ordering::Equal => Error::new(
            code::CONFLICT,
            format!("another file is installed as {name} {}", old.version),
        ),
        Ordering::Less => Error::new(
            code::DOWNGRADE,
            format!("{name} {} is older than the installed {}", new.version, old.version),
        ),
    };
    Err(error.hint(format!("To have it anyway, first run: thenar skill remove {name}")))
}

impl Offer {
    pub fn of_file(engine: &Engine, path: &Path) -> Result<Self> {
        let (bytes, signature) = crate::read_package(path)?;
        Self::new(
            engine,
            &path.to_string_lossy(),
            bytes,
            PackageOrigin { signature, ..PackageOrigin::default() },
        )
    }

    pub fn of_unsigned(engine: &Engine, name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::new(engine, name, bytes, PackageOrigin::default())
    }

    /// Who made it, as far as that is proven.
    pub fn signed(&self) -> String {
        let publisher = self.package.manifest.package.publisher();
        let key = &self.package.provenance.key;
        if key.is_empty() {
            return "Unsigned: nothing proves who made it.".into();
        }
        let key = fingerprint(key);
        if self.is_new_publisher {
            format!("Signed with {key}, a new key. Installing binds the name {publisher} to it.")
        } else {
            format!("Signed by {publisher}, with {key}.")
        }
    }

    pub(crate) fn new(
        engine: &Engine,
        name: &str,
        bytes: Vec<u8>,
        origin: PackageOrigin,
    ) -> Result<Self> {
        let is_local = Package::read(name, &bytes)
            .is_ok_and(|package| package.manifest.package.publisher() == LOCAL);
        let signature = if is_local { None } else { origin.signature };
        let key = signature
            .as_ref()
            .map(|signed| signature::signer(name, signature::SKILL, &bytes, signed))
            .transpose()?;
        let audit = Auditor::local(engine)?.audit(name, &bytes);
        let manifest = audit.check()?;
        let about = &manifest.package;
        let publisher = about.publisher();

        let pinned = engine
            .services
            .store
            .markets
            .pinned_keys()?
            .into_iter()
            .filter(|(name, _)| name == publisher)
            .map(|(_, key)| key);
        let pinned: Vec<String> = pinned.collect();
        let vouched = engine.services.store.markets.market_keys(publisher)?;
        let keys = [&pinned, &origin.keys, &vouched].into_iter().find(|keys| !keys.is_empty());
        if key.is_none() && !is_local {
            return Err(signature::unsigned(&about.name));
        }
        if let Some(key) = &key
            && keys.is_some_and(|keys| !keys.contains(key))
        {
            let message = format!(
                "{} is signed by {}, which is not a key of {publisher}",
                about.name,
                fingerprint(key)
            );
            return Err(Error::new(code::WRONG_KEY, message).hint(format!(
                "If {publisher} confirms that key to you, run: \
                 thenar publisher trust {publisher} '{key}'"
            )));
        }
        if !is_local {
            // A later update must be able to compare itself with this one.
            index::version(&about.version)?;
        }

        let mut package = Loaded::new(name, bytes)?;
        engine.catalog.check_not_revoked(&package.skills[0])?;
        let grant = engine
            .services
            .store
            .packages
            .grants()?
            .into_iter()
            .find(|grant| grant.name == about.name);
        let old = grant
            .as_ref()
            .map(|grant| Manifest::parse(&grant.name, grant.manifest.as_bytes()))
            .transpose()?;
        let is_installed = grant.as_ref().is_some_and(|grant| grant.digest == package.digest());
        if let Some(old) = &old
            && !is_local
            && !is_installed
        {
            check_not_older(&old.package, about)?;
        }
        let changes = old.as_ref().map(|old| change::between(old, manifest)).unwrap_or_default();
        // Anyone can name a file local/, so nothing says that this one should inherit another's
        // secrets.
        let is_unproven = if is_local {
            manifest.skills.iter().any(|skill| !skill.secrets.is_empty())
        } else {
            pinned.is_empty()
        };
        let needs_consent = !is_installed
            && (old.is_none() || is_unproven || changes.iter().any(|change| change.wider));
        // A file that updates a market's package still follows that market.
        let market = if origin.market.is_empty() {
            grant.map(|grant| grant.provenance.market).unwrap_or_default()
        } else {
            origin.market
        };
        package.provenance = Provenance {
            signature: signature.unwrap_or_default(),
            key: key.unwrap_or_default(),
            market,
        };
        let is_new_publisher = !is_local && pinned.is_empty() && vouched.is_empty();
        let replaces = old.map(|old| old.package.version);
        Ok(Self {
            package,
            replaces,
            changes,
            is_installed,
            needs_consent,
            is_new_publisher,
            audit,
        })
    }
}
