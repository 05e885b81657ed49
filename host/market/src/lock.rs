//! A file that reproduces the installed packages on another machine.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use thenar_core::{Error, Result, TomlFile, code, sha256};
use thenar_package::{MAX_BYTES, Manifest};

use crate::address::is_remote;
use crate::client::{FetchedIndex, download};
use crate::offer::PackageOrigin;
use crate::{Client, Listing, Offer, files};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockFile {
    format: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    market: Vec<LockedMarket>,
    #[serde(default)]
    package: Vec<Locked>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LockedMarket {
    name: String,
    source: String,
    key: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Locked {
    name: String,
    version: String,
    digest: String,
    /// Without one, the package lies in the folder beside the lock file.
    market: Option<String>,
}

impl Locked {
    fn copy_path(&self, lock: &Path) -> Result<PathBuf> {
        if self.digest.len() != 64 || !self.digest.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Error::new(
                code::INVALID_CONFIG,
                format!("the digest of {} is not a SHA-256", self.name),
            ));
        }
        Ok(lock.with_added_extension("d").join(format!("{}.wasm", self.digest)))
    }
}

/// What a lock file asks for, downloaded and checked. Nothing is installed or added yet.
pub struct Lock {
    pub offers: Vec<Offer>,
    new_markets: Vec<FetchedIndex>,
}

pub struct LockCounts {
    /// How many packages the lock file holds.
    pub packages: usize,
    /// How many of them were copied beside it, because no other machine could fetch them.
    pub copied: usize,
}

impl Lock {
    pub fn write(client: &Client<'_>, path: &Path) -> Result<LockCounts> {
        let store = &client.engine.services.store;
        let mut markets = client.markets(None)?;
        // A copy would run on a machine that has not heard of the revocation.
        for entry in client.engine.catalog.skills()? {
            client
                .engine
                .catalog
                .check_not_revoked(&entry)
                .map_err(|error| error.hint("Update it or remove it, then lock again."))?;
        }
        let mut package = Vec::new();
        for grant in store.packages.grants()? {
            let from = &grant.provenance;
            let listed = store.markets.listings::<Listing>(&grant.name)?;
            let is_listed = listed
                .iter()
                .any(|(market, one)| *market == from.market && one.digest == grant.digest);
            let market = markets.iter().find(|market| {
                is_listed && market.name == from.market && is_remote(&market.source)
            });
            let version = Manifest::parse(&grant.name, grant.manifest.as_bytes())?.package.version;
            let locked = Locked {
                name: grant.name,
                version,
                digest: grant.digest,
                market: market.map(|one| one.name.clone()),
            };
            if market.is_none() {
                let copy = locked.copy_path(path)?;
                let bytes = files::read(&store.packages.path(&locked.digest), MAX_BYTES)?;
                files::write(&[(&copy, &bytes)])?;
                if !from.signature.is_empty() {
                    files::write(&[(&files::signature_path(&copy), from.signature.as_bytes())])?;
                }
            }
            package.push(locked);
        }
        markets.retain(|market| {
            package.iter().any(|locked| locked.market.as_ref() == Some(&market.name))
        });
        let market = markets.into_iter().map(|one| LockedMarket {
            name: one.name,
            source: one.source,
            key: one.key,
        });
        let counts = LockCounts {
            packages: package.len(),
            copied: package.iter().filter(|locked| locked.market.is_none()).count(),
        };
        let file = LockFile { format: 1, market: market.collect(), package };
        let text = toml::to_string(&file)
            .map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?;
        files::write(&[(path, text.as_bytes())])?;
        Ok(counts)
    }

    pub async fn read(client: &Client<'_>, path: &Path) -> Result<Self> {
        let invalid =
            |why: String| Error::new(code::INVALID_CONFIG, format!("{} {why}", path.display()));
        let file: LockFile = TomlFile::new(
            path.to_string_lossy(),
            code::INVALID_CONFIG,
            &files::read(path, 1 << 20)?,
        )
        .parse()?;
        if file.format != 1 {
            return Err(invalid("has a format that is newer than this thenar".into()));
        }
        let mut known = Vec::new();
        let mut new_markets = Vec::new();
        for LockedMarket { name, source, key } in &file.market {
            match client.markets(None)?.iter().find(|market| market.name == *name) {
                Some(market) if market.key == *key => known.push(client.fetch_again(market).await?),
                Some(_) => {
                    return Err(Error::new(
                        code::WRONG_KEY,
                        format!("your market {name} has another key than the lock file's"),
                    ));
                }
                None => new_markets.push(FetchedIndex::fetch(Some(name), source, Some(key)).await?),
            }
        }
        let mut offers: Vec<Offer> = Vec::new();
        for locked in &file.package {
            let name = format!("{} {}", locked.name, locked.version);
            let (bytes, origin) = if let Some(market) = &locked.market {
                let fetched =
                    known.iter().chain(&new_markets).find(|one| one.market.name == *market);
                let fetched =
                    fetched.ok_or_else(|| invalid(format!("has no [[market]] called {market}")))?;
                let listing = fetched.index.packages.iter().find(|one| one.digest == locked.digest);
                let listing = listing.ok_or_else(|| {
                    Error::new(
                        code::NOT_FOUND,
                        format!("{market} does not list the locked file of {name}"),
                    )
                })?;
                let keys =
                    fetched.index.publishers.get(listing.publisher()).cloned().unwrap_or_default();
                let origin = PackageOrigin {
                    signature: Some(listing.signature.clone()),
                    market: market.clone(),
                    keys,
                };
                (download(&fetched.market, listing).await?, origin)
            } else {
                let (bytes, signature) = files::read_package(&locked.copy_path(path)?)?;
                (bytes, PackageOrigin { signature, ..PackageOrigin::default() })
            };
            if sha256(&bytes) != locked.digest {
                return Err(Error::new(
                    code::TAMPERED,
                    format!("{name} is not the file that was locked"),
                ));
            }
            let offer = Offer::new(client.engine, &name, bytes, origin)?;
            offer.check_is(&locked.name, &locked.version)?;
            // Each offer was checked only against the keys known before, so two unknown keys
            // could claim the same publisher.
            let about = &offer.package.manifest.package;
            let key = &offer.package.provenance.key;
            for other in offers.iter().map(|other| &other.package) {
                if other.manifest.package.name == about.name {
                    return Err(invalid(format!("has {} twice", about.name)));
                }
                let is_rival = other.manifest.package.publisher() == about.publisher()
                    && other.provenance.key != *key;
                if is_rival && offer.is_new_publisher && locked.market.is_none() {
                    return Err(Error::new(
                        code::WRONG_KEY,
                        format!("two keys claim the publisher {}", about.publisher()),
                    )
                    .hint("If both are its own, pin each with: thenar publisher trust"));
                }
            }
            offers.push(offer);
        }
        Ok(Self { offers, new_markets })
    }

    pub fn new_markets(&self) -> impl Iterator<Item = &thenar_store::Market> {
        self.new_markets.iter().map(|fetched| &fetched.market)
    }

    /// Adds the new markets, so that their revocations and updates reach this machine.
    pub fn add_markets(&self, client: &Client<'_>) -> Result<()> {
        for fetched in &self.new_markets {
            client.save_index(fetched)?;
        }
        Ok(())
    }
}
