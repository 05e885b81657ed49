//! What the users of a market do with it: add, refresh, search and download.

use std::collections::BTreeSet;

use jiff::Timestamp;
use semver::Version;
use thenar_core::text::fold;
use thenar_core::{Error, Result, code, sha256};
use thenar_engine::Engine;
use thenar_store::{ListedVersion, Market};

use crate::files::MAX_SIGNATURE;
use crate::index::{self, Index, MAX_INDEX};
use crate::offer::PackageOrigin;
use crate::signature::{fingerprint, public_key};
use crate::source::Source;
use crate::{Listing, Offer, address, newest, registry};

/// `publisher/name`, or `publisher/name@version`.
pub struct Wanted {
    pub name: String,
    pub version: Option<Version>,
}

impl Wanted {
    pub(crate) fn accepts(&self, version: &Version) -> bool {
        self.version.as_ref().is_none_or(|wanted| wanted == version)
    }
}

impl std::str::FromStr for Wanted {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('@') {
            Some((name, version)) => {
                Ok(Self { name: name.into(), version: Some(index::version(version)?) })
            }
            None => Ok(Self { name: text.into(), version: None }),
        }
    }
}

/// An index that is signed by its market's key, and has not expired.
pub(crate) struct FetchedIndex {
    pub market: Market,
    pub index: Index,
}

impl FetchedIndex {
    /// `key` is a key or its fingerprint. Without one, any signer is accepted.
    pub async fn fetch(name: Option<&str>, source: &str, key: Option<&str>) -> Result<Self> {
        let called = name.unwrap_or(source);
        let place = Source::open(source).await?;
        let bytes = place.read(index::FILE, MAX_INDEX).await?;
        let read_with =
            async |file: &str| Index::read(called, &bytes, &place.read(file, MAX_SIGNATURE).await?);
        let (index, signer) = match read_with(index::SIGNATURE).await {
            Err(error) if error.is(code::TAMPERED) => {
                read_with(index::PENDING_SIGNATURE).await.or(Err(error))?
            }
            read => read?,
        };
        if key.is_some_and(|key| key != signer && key != fingerprint(&signer)) {
            let message = format!(
                "the index of {called} is signed by {}, not by the market's key",
                fingerprint(&signer)
            );
            let hint = "Ask its keeper which key is right. \
                        To change a market's key, remove it and add it again.";
            return Err(Error::new(code::WRONG_KEY, message).hint(hint));
        }
        let expires_at = index.expires_at.to_string();
        if index.expires_at < Timestamp::now() {
            return Err(Error::new(
                code::INDEX_STALE,
                format!("the index of {called} expired at {expires_at}"),
            )
            .hint("It could be hiding a revocation. Its keeper can run: thenar market renew"));
        }
        let market = Market {
            name: name.unwrap_or(&index.name).into(),
            title: index.name.clone(),
            source: source.into(),
            key: signer,
            serial: index.serial,
            digest: sha256(&bytes),
            expires_at,
            packages: index.by_name().len(),
        };
        index::check_name(&market.name)?;
        Ok(Self { market, index })
    }
}

pub struct Client<'a> {
    pub engine: &'a Engine,
    pub caller: &'a str,
}

impl Client<'_> {
    pub(crate) fn save_index(&self, FetchedIndex { market, index }: &FetchedIndex) -> Result<()> {
        let keys = index
            .publishers
            .iter()
            .flat_map(|(name, keys)| keys.iter().map(move |key| (&**name, &**key)));
        let offered: BTreeSet<_> = index
            .by_name()
            .into_values()
            .filter_map(newest)
            .map(|one| (&one.name, &one.version))
            .collect();
        let versions: Vec<String> =
            index.packages.iter().map(|one| one.version.to_string()).collect();
        let listed = index.packages.iter().zip(&versions).map(|(one, version)| ListedVersion {
            name: &one.name,
            version,
            digest: &one.digest,
            words: if one.revoked.is_none() && offered.contains(&(&one.name, &one.version)) {
                one.words()
            } else {
                String::new()
            },
            revoked: one.revoked.as_deref(),
            record: one,
        });
        self.engine.services.store.markets.save(
            market,
            &keys.collect::<Vec<_>>(),
            &listed.collect::<Vec<_>>(),
            self.caller,
        )
    }

    /// The market of that name, or all markets if no name is given.
    pub fn markets(&self, name: Option<&str>) -> Result<Vec<Market>> {
        let all = self.engine.services.store.markets.list()?;
        let Some(name) = name else { return Ok(all) };
        if all.iter().all(|market| market.name != name) {
            return Err(Error::unknown(
                code::NOT_FOUND,
                "market",
                name,
                all.iter().map(|market| &market.name),
            ));
        }
        Ok(all.into_iter().filter(|market| market.name == name).collect())
    }

    /// `key` is a public key, its file or its fingerprint. With none, the key that signed the index
    /// is pinned.
    pub async fn add(&self, source: &str, name: Option<&str>, key: Option<&str>) -> Result<Market> {
        let key = match key {
            Some(key) if key.starts_with("SHA256:") => Some(key.to_owned()),
            Some(key) => Some(public_key(key)?),
            None => None,
        };
        let source = address::canonical(source);
        let fetched = match FetchedIndex::fetch(name, &source, key.as_deref()).await {
            Err(_)
                if address::git_address(&source).is_none()
                    && Source::is_repository(&source).await =>
            {
                FetchedIndex::fetch(name, &format!("git+{source}"), key.as_deref()).await?
            }
            Err(error) => match address::above_package_page(&source) {
                Some(market) => {
                    FetchedIndex::fetch(name, market, key.as_deref()).await.or(Err(error))?
                }
                None => return Err(error),
            },
            Ok(fetched) => fetched,
        };
        if self.markets(Some(&fetched.market.name)).is_ok() {
            return Err(Error::new(
                code::CONFLICT,
                format!("there is already a market called {}", fetched.market.name),
            )
            .hint("Refresh that one, or give this one another --name."));
        }
        self.save_index(&fetched)?;
        Ok(fetched.market)
    }

    pub(crate) async fn fetch_again(&self, known: &Market) -> Result<FetchedIndex> {
        let fetched =
            FetchedIndex::fetch(Some(&known.name), &known.source, Some(&known.key)).await?;
        let name = &known.name;
        let now = &fetched.market;
        if now.digest == known.digest {
            return Ok(fetched);
        }
        if now.title != known.title {
            return Err(Error::new(
                code::TAMPERED,
                format!("{name} now serves the index of {}", now.title),
            ));
        }
        if now.serial <= known.serial {
            let message = format!(
                "the index of {name} is a replay: it is number {}, and number {} has been seen",
                now.serial, known.serial
            );
            return Err(Error::new(code::INDEX_STALE, message)
                .hint("It could be hiding a revocation. The last one is kept."));
        }
        let before = self.engine.services.store.markets.listed_digests(name)?;
        for one in &fetched.index.packages {
            let known_digest = before.get(&(one.name.clone(), one.version.to_string()));
            if known_digest.is_some_and(|digest| *digest != one.digest) {
                return Err(Error::new(
                    code::TAMPERED,
                    format!("{name} has replaced the file of {} {}", one.name, one.version),
                ));
            }
        }
        self.save_index(&fetched)?;
        Ok(fetched)
    }

    pub async fn refresh(&self, known: &Market) -> Result<Market> {
        let fetched = self
            .fetch_again(known)
            .await
            .map_err(|error| error.detail("market", known.name.as_str()))?;
        Ok(fetched.market)
    }

    pub fn search(&self, query: &str, limit: u32) -> Result<Vec<(String, Listing)>> {
        self.engine
            .services
            .store
            .markets
            .search(&fold(query).split_whitespace().take(32).collect::<Vec<_>>(), limit)
    }

    /// The market that lists a package, and the versions there, newest first.
    pub fn versions(&self, name: &str, market: Option<&str>) -> Result<(Market, Vec<Listing>)> {
        let mut markets = self.markets(market)?;
        let listed = self.engine.services.store.markets.listings::<Listing>(name)?;
        let hint = if markets.is_empty() {
            "Add one with: thenar market add SOURCE"
        } else if !name.contains('/') {
            "A package's name is PUBLISHER/NAME. \
             To find a skill's package, try: thenar market search WORD"
        } else {
            "Try: thenar market search WORD"
        };
        markets.retain(|market| listed.iter().any(|(lister, _)| *lister == market.name));
        if markets.len() > 1 {
            let names: Vec<&str> = markets.iter().map(|market| market.name.as_str()).collect();
            return Err(Error::invalid(format!(
                "several markets list {name}: {}",
                names.join(", ")
            ))
            .hint("Choose with --market."));
        }
        let market = markets.pop().ok_or_else(|| {
            Error::new(code::NOT_FOUND, format!("no market lists {name}")).hint(hint)
        })?;
        let mut versions: Vec<Listing> = listed
            .into_iter()
            .filter(|(lister, _)| *lister == market.name)
            .map(|(_, listing)| listing)
            .collect();
        versions.sort_by(|one, other| other.version.cmp(&one.version));
        Ok((market, versions))
    }

    /// Finds a version in the indexes as they were last refreshed.
    pub fn find(&self, wanted: &Wanted, market: Option<&str>) -> Result<(Market, Listing)> {
        let (market, versions) = self.versions(&wanted.name, market)?;
        let found = newest(versions.iter().filter(|one| wanted.accepts(&one.version)));
        let found = found.cloned().ok_or_else(|| {
            let given = wanted.version.as_ref().map(ToString::to_string).unwrap_or_default();
            Error::unknown(
                code::NOT_FOUND,
                "version",
                &given,
                versions.iter().map(|one| one.version.to_string()),
            )
        })?;
        Ok((market, found))
    }

    /// Refreshes first. A market that fails only matters if the package is, or could be, in it.
    pub async fn find_fresh(
        &self,
        wanted: &Wanted,
        market: Option<&str>,
    ) -> Result<(Market, Listing)> {
        let mut failures = Vec::new();
        for known in self.markets(market)? {
            if let Err(error) = self.refresh(&known).await {
                failures.push((known.name, error));
            }
        }
        let found = self.find(wanted, market);
        for (name, failure) in failures {
            let matters = match &found {
                Ok((market, _)) => market.name == name,
                Err(error) => error.is(code::NOT_FOUND),
            };
            if matters {
                return Err(failure);
            }
        }
        found
    }

    /// Downloads and checks a package. Nothing that the index says of it is taken on trust.
    pub async fn offer(&self, market: &Market, listing: &Listing) -> Result<Offer> {
        let bytes = download(market, listing).await?;
        let signature = Some(listing.signature.clone());
        let keys = self.engine.services.store.markets.market_keys(listing.publisher())?;
        let name = format!("{} {}", listing.name, listing.version);
        let origin = PackageOrigin { signature, market: market.name.clone(), keys };
        let offer = Offer::new(self.engine, &name, bytes, origin)?;
        offer.check_is(&listing.name, &listing.version.to_string())?;
        Ok(offer)
    }
}

impl Offer {
    pub(crate) fn check_is(&self, name: &str, version: &str) -> Result<()> {
        let about = &self.package.manifest.package;
        if about.name == name && about.version == version {
            return Ok(());
        }
        Err(Error::new(
            code::TAMPERED,
            format!("what is listed as {name} {version} is {} {}", about.name, about.version),
        ))
    }
}

pub(crate) async fn download(market: &Market, listing: &Listing) -> Result<Vec<u8>> {
    let name = format!("{} {}", listing.name, listing.version);
    if let Some(reason) = &listing.revoked {
        return Err(thenar_gate::revoked(&market.name, &name, reason));
    }
    let bytes = match &listing.reference {
        Some(reference) => registry::pull(reference, listing).await?,
        None => Source::open(&market.source).await?.read(&listing.path(), listing.size).await?,
    };
    if bytes.len() < listing.size {
        let message =
            format!("the download of {name} ended after {} of {} bytes", bytes.len(), listing.size);
        return Err(Error::new(code::DOWNLOAD_FAILED, message));
    }
    if sha256(&bytes) != listing.digest {
        return Err(Error::new(
            code::TAMPERED,
            format!("{name} is not the file that the index of {} lists", market.name),
        ));
    }
    Ok(bytes)
}
