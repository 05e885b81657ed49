//! A market, to its users.

use std::collections::BTreeSet;

use jiff::Timestamp;
use semver::Version;
use thenar_core::text::fold;
use thenar_core::{Error, Result, code, sha256};
use thenar_engine::Engine;
use thenar_store::{Market, Shelved};

use crate::files::MAX_SIGNATURE;
use crate::index::{self, Index, MAX_INDEX};
use crate::offer::Arrival;
use crate::signature::{fingerprint, public_key};
use crate::source::{self, Source};
use crate::{Listing, Offer, newest, registry};

/// `publisher/name`, or `publisher/name@version`.
pub struct Wanted {
    pub name: String,
    pub version: Option<Version>,
}

impl std::str::FromStr for Wanted {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, version) = text.split_once('@').map_or((text, None), |(name, version)| (name, Some(version)));
        Ok(Self { name: name.into(), version: version.map(index::version).transpose()? })
    }
}

/// An index that is signed by its market's key, and has not expired.
pub(crate) struct Fetched {
    pub market: Market,
    pub index: Index,
}

impl Fetched {
    /// `key` is a key or its fingerprint. With none, any is taken.
    pub async fn from(name: Option<&str>, source: &str, key: Option<&str>) -> Result<Self> {
        let (called, place) = (name.unwrap_or(source), Source::open(source).await?);
        let bytes = place.read(index::FILE, MAX_INDEX).await?;
        let (index, signer) = Index::read(called, &bytes, &place.read("index.json.sig", MAX_SIGNATURE).await?)?;
        if key.is_some_and(|key| key != signer && key != fingerprint(&signer)) {
            let message =
                format!("the index of {called} is signed by {}, not by the market's key", fingerprint(&signer));
            return Err(Error::new(code::WRONG_KEY, message)
                .hint("Ask its keeper which key is right. To change a market's key, remove it and add it again."));
        }
        let expires_at = index.expires_at.to_string();
        if index.expires_at < Timestamp::now() {
            return Err(Error::new(code::INDEX_STALE, format!("the index of {called} expired at {expires_at}"))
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
        index::check_name(&market.name).map(|()| Self { market, index })
    }
}

pub struct Client<'a> {
    pub engine: &'a Engine,
    pub caller: &'a str,
}

impl Client<'_> {
    pub(crate) fn keep(&self, Fetched { market, index }: &Fetched) -> Result<()> {
        let keys = index.publishers.iter().flat_map(|(name, keys)| keys.iter().map(move |key| (&**name, &**key)));
        let offered: BTreeSet<_> =
            index.by_name().into_values().filter_map(newest).map(|one| (&one.name, &one.version)).collect();
        let versions: Vec<String> = index.packages.iter().map(|one| one.version.to_string()).collect();
        let shelved = index.packages.iter().zip(&versions).map(|(one, version)| Shelved {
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
        self.engine.store.save_market(market, &keys.collect::<Vec<_>>(), &shelved.collect::<Vec<_>>(), self.caller)
    }

    /// The one of that name, or with none all of them.
    pub fn markets(&self, name: Option<&str>) -> Result<Vec<Market>> {
        let all = self.engine.store.markets()?;
        match name {
            Some(name) if all.iter().all(|market| market.name != name) => {
                Err(Error::unknown(code::NOT_FOUND, "market", name, all.iter().map(|market| &market.name)))
            }
            _ => Ok(all.into_iter().filter(|market| name.is_none_or(|name| name == market.name)).collect()),
        }
    }

    /// `key` is a public key, its file or its fingerprint. With none, the key that signed the index is pinned.
    pub async fn add(&self, source: &str, name: Option<&str>, key: Option<&str>) -> Result<Market> {
        let key =
            key.map(|key| if key.starts_with("SHA256:") { Ok(key.into()) } else { public_key(key) }).transpose()?;
        let fetched = Fetched::from(name, &source::settled(source), key.as_deref()).await?;
        if self.markets(Some(&fetched.market.name)).is_ok() {
            return Err(Error::new(
                code::CONFLICT,
                format!("there is already a market called {}", fetched.market.name),
            )
            .hint("Refresh that one, or give this one another --name."));
        }
        self.keep(&fetched).map(|()| fetched.market)
    }

    pub(crate) async fn fetch_again(&self, known: &Market) -> Result<Fetched> {
        let fetched = Fetched::from(Some(&known.name), &known.source, Some(&known.key)).await?;
        let (name, now) = (&known.name, &fetched.market);
        if now.digest == known.digest {
            return Ok(fetched);
        }
        if now.title != known.title {
            return Err(Error::new(code::TAMPERED, format!("{name} now serves the index of {}", now.title)));
        }
        if now.serial <= known.serial {
            let message = format!(
                "the index of {name} is a replay: it is number {}, and number {} has been seen",
                now.serial, known.serial
            );
            return Err(
                Error::new(code::INDEX_STALE, message).hint("It could be hiding a revocation. The last one is kept.")
            );
        }
        let before = self.engine.store.listed_digests(name)?;
        for one in &fetched.index.packages {
            if before.get(&(one.name.clone(), one.version.to_string())).is_some_and(|digest| *digest != one.digest) {
                return Err(Error::new(
                    code::TAMPERED,
                    format!("{name} has replaced the file of {} {}", one.name, one.version),
                ));
            }
        }
        self.keep(&fetched).map(|()| fetched)
    }

    pub async fn refresh(&self, known: &Market) -> Result<Market> {
        Ok(self.fetch_again(known).await.map_err(|error| error.detail("market", known.name.as_str()))?.market)
    }

    pub fn search(&self, query: &str, limit: u32) -> Result<Vec<(String, Listing)>> {
        self.engine.store.search(&fold(query).split_whitespace().take(32).collect::<Vec<_>>(), limit)
    }

    /// The market that lists a package, and the versions there, newest first.
    pub fn versions(&self, name: &str, market: Option<&str>) -> Result<(Market, Vec<Listing>)> {
        let (mut markets, listed) = (self.markets(market)?, self.engine.store.listings::<Listing>(name)?);
        let hint = if markets.is_empty() {
            "Add one with: thenar market add SOURCE"
        } else if !name.contains('/') {
            "A package's name is PUBLISHER/NAME. To find a skill's package, try: thenar market search WORD"
        } else {
            "Try: thenar market search WORD"
        };
        markets.retain(|market| listed.iter().any(|(lister, _)| *lister == market.name));
        if markets.len() > 1 {
            let names: Vec<&str> = markets.iter().map(|market| market.name.as_str()).collect();
            return Err(Error::invalid(format!("several markets list {name}: {}", names.join(", ")))
                .hint("Choose with --market."));
        }
        let market =
            markets.pop().ok_or_else(|| Error::new(code::NOT_FOUND, format!("no market lists {name}")).hint(hint))?;
        let mut versions: Vec<Listing> =
            listed.into_iter().filter(|(lister, _)| *lister == market.name).map(|(_, listing)| listing).collect();
        versions.sort_by(|one, other| other.version.cmp(&one.version));
        Ok((market, versions))
    }

    /// Finds a version in the indexes as they were last refreshed.
    pub fn find(&self, wanted: &Wanted, market: Option<&str>) -> Result<(Market, Listing)> {
        let (market, versions) = self.versions(&wanted.name, market)?;
        let found =
            newest(versions.iter().filter(|one| wanted.version.as_ref().is_none_or(|version| *version == one.version)));
        let found = found.cloned().ok_or_else(|| {
            let given = wanted.version.as_ref().map(ToString::to_string).unwrap_or_default();
            Error::unknown(code::NOT_FOUND, "version", &given, versions.iter().map(|one| one.version.to_string()))
        })?;
        Ok((market, found))
    }

    /// Refreshes first. A market that fails only matters if the package is, or could be, in it.
    pub async fn find_fresh(&self, wanted: &Wanted, market: Option<&str>) -> Result<(Market, Listing)> {
        let mut failures = Vec::new();
        for known in self.markets(market)? {
            failures.extend(self.refresh(&known).await.err().map(|error| (known.name, error)));
        }
        let found = self.find(wanted, market);
        let matters = |name: &str| {
            found.as_ref().map_or_else(|error| error.is(code::NOT_FOUND), |(market, _)| market.name == name)
        };
        failures.into_iter().find(|(name, _)| matters(name)).map_or(found, |(_, error)| Err(error))
    }

    /// Downloads and checks a package. Nothing that the index says of it is taken on trust.
    pub async fn offer(&self, market: &Market, listing: &Listing) -> Result<Offer> {
        let (bytes, signature) = (download(market, listing).await?, Some(listing.signature.clone()));
        let keys = self.engine.store.market_keys(listing.publisher())?;
        let name = format!("{} {}", listing.name, listing.version);
        let offer = Offer::new(self.engine, &name, bytes, Arrival { signature, market: market.name.clone(), keys })?;
        offer.check_is(&listing.name, &listing.version.to_string()).map(|()| offer)
    }
}

impl Offer {
    pub(crate) fn check_is(&self, name: &str, version: &str) -> Result<()> {
        let about = &self.package.manifest.package;
        if (&*about.name, &*about.version) == (name, version) {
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
        return Err(thenar_engine::revoked(&market.name, &name, reason));
    }
    let bytes = match &listing.reference {
        Some(reference) => registry::pull(reference, listing).await?,
        None => Source::open(&market.source).await?.read(&listing.path(), listing.size).await?,
    };
    if bytes.len() < listing.size {
        let message = format!("the download of {name} ended after {} of {} bytes", bytes.len(), listing.size);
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
