//! What the admin of a market does with it. A market is a folder that holds its settings and its
//! signed index.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use thenar_core::{Error, Result, TomlFile, code};
use thenar_policy::Policy;
use toml::Spanned;

use crate::audit::{Auditor, Basis, Finding, Level, Report, WARNINGS};
use crate::files::{self, MAX_SIGNATURE, signature_path};
use crate::index::{self, FORMAT, Index, MAX_INDEX};
use crate::signature::{self, MARKET, SKILL, fingerprint};
use crate::site::{self, SiteLinks};
use crate::{LOCAL, Listing, Permissions, Wanted, registry};

const SETTINGS: &str = "market.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    days: Option<std::num::NonZeroU16>,
    registry: Option<String>,
    #[serde(default)]
    refuse: Vec<Spanned<String>>,
}

pub struct MarketAdmin {
    folder: PathBuf,
    settings: Settings,
    index: Index,
    /// The key that signed the index. Empty until there is one.
    key: String,
    /// Held so that two admins cannot lose each other's changes.
    _lock: File,
}

#[derive(Serialize)]
pub struct MarketSummary {
    pub market: String,
    pub serial: u32,
    pub expires_at: Timestamp,
    pub key: String,
    pub fingerprint: String,
}

/// A package that the market would take.
pub struct Admitted {
    pub listing: Listing,
    pub bytes: Vec<u8>,
    /// This very file is listed already.
    pub is_published: bool,
    report: Report,
    author: String,
}

struct SignedIndex {
    bytes: Vec<u8>,
    signature: String,
}

fn read_settings_and_lock(folder: &Path) -> Result<(Settings, File)> {
    let path = folder.join(SETTINGS);
    let unreadable = |cause: std::io::Error| {
        Error::new(code::NOT_FOUND, format!("{} cannot be read: {cause}", path.display()))
            .hint("Name the market's folder with --market, or make one: thenar market init DIR")
    };
    // On Windows, a locked file can be read only through the handle that has locked it.
    let lock = File::open(&path).map_err(unreadable)?;
    lock.lock().map_err(|cause| Error::storage("the market cannot be locked", cause))?;
    let mut bytes = Vec::new();
    (&lock).take(1 << 20).read_to_end(&mut bytes).map_err(unreadable)?;
    let file = TomlFile::new(path.to_string_lossy(), code::INVALID_CONFIG, &bytes);
    let settings: Settings = file.parse()?;
    if let Some(check) =
        settings.refuse.iter().find(|check| !WARNINGS.contains(&check.get_ref().as_str()))
    {
        return Err(file.locate(
            check.span(),
            Error::unknown(code::INVALID_CONFIG, "warning", check.get_ref(), WARNINGS),
        ));
    }
    Ok((settings, lock))
}

impl MarketAdmin {
    pub fn init(folder: &Path, name: &str, registry: Option<&str>, key: &Path) -> Result<Self> {
        index::check_name(name)?;
        if folder.join(index::FILE).exists() {
            return Err(Error::new(
                code::CONFLICT,
                format!("{} is a market already", folder.display()),
            ));
        }
        // A key that cannot sign should leave no half-made market.
        signature::sign(key, MARKET, &[])?;
        let registry = match registry {
            Some(registry) => format!("registry = {}", toml::Value::from(registry)),
            None => "# registry = \"registry.example.com/skills\"".to_owned(),
        };
        let text = format!(
            "# Clients refuse an index that has not been signed again within this time.\n\
             days = 30\n\n\
             # Without an OCI registry, packages are kept in this folder.\n{registry}\n\n\
             # Warnings that stop a package being published: {}.\nrefuse = []\n",
            WARNINGS.join(", ")
        );
        if !folder.join(SETTINGS).exists() {
            files::write(&[
                (&folder.join(SETTINGS), text.as_bytes()),
                (&folder.join(".gitattributes"), b"* -text\n"),
            ])?;
        }
        let (settings, lock) = read_settings_and_lock(folder)?;
        let index = Index {
            format: FORMAT,
            name: name.into(),
            serial: 0,
            expires_at: Timestamp::now(),
            publishers: Default::default(),
            packages: Vec::new(),
        };
        let mut admin =
            Self { folder: folder.into(), settings, index, key: String::new(), _lock: lock };
        admin.renew(key)?;
        Ok(admin)
    }

    /// Checks the index's signature, so that nobody's edit of it is signed by mistake.
    pub fn open(folder: &Path) -> Result<Self> {
        let (settings, lock) = read_settings_and_lock(folder)?;
        let bytes = files::read(&folder.join(index::FILE), MAX_INDEX)?;
        let read_with = |signature: &Path| {
            Index::read(&folder.to_string_lossy(), &bytes, &files::read(signature, MAX_SIGNATURE)?)
        };
        let signature = folder.join(index::SIGNATURE);
        let pending = folder.join(index::PENDING_SIGNATURE);
        // The last change was cut short between the index and its signature.
        if read_with(&pending).is_ok() {
            std::fs::rename(&pending, &signature).map_err(|cause| {
                Error::storage("the index's signature cannot be put in place", cause)
            })?;
        }
        let (index, key) = read_with(&signature).map_err(|error| {
            error.hint("Put back the index.json and index.json.sig that thenar last wrote.")
        })?;
        Ok(Self { folder: folder.into(), settings, index, key, _lock: lock })
    }

    pub fn summary(&self) -> MarketSummary {
        MarketSummary {
            market: self.index.name.clone(),
            serial: self.index.serial,
            expires_at: self.index.expires_at,
            key: self.key.clone(),
            fingerprint: fingerprint(&self.key),
        }
    }

    fn sign(&mut self, key: &Path) -> Result<SignedIndex> {
        let days = self.settings.days.map_or(30, |days| days.get());
        self.index.serial = self.index.serial.saturating_add(1);
        self.index.expires_at =
            now_in_whole_seconds() + SignedDuration::from_hours(24 * i64::from(days));
        let bytes = pretty_json(&self.index)?;
        let signed = signature::sign(key, MARKET, &bytes)?;
        let (_, signer) = Index::read(&self.index.name, &bytes, signed.as_bytes())?;
        if !self.key.is_empty() && signer != self.key {
            let message = format!(
                "the index is signed by {}, and {} is another key",
                fingerprint(&self.key),
                key.display()
            );
            return Err(
                Error::new(code::WRONG_KEY, message).hint("Name the market's key with --key.")
            );
        }
        self.key = signer;
        Ok(SignedIndex { bytes, signature: signed })
    }

    fn save(&self, SignedIndex { bytes, signature }: &SignedIndex) -> Result<()> {
        let path = self.folder.join(index::FILE);
        files::write(&[(&path, bytes), (&signature_path(&path), signature.as_bytes())])
    }

    pub fn renew(&mut self, key: &Path) -> Result<()> {
        let signed = self.sign(key)?;
        self.save(&signed)
    }

    fn audit(&self, name: &str, bytes: &[u8]) -> Result<Report> {
        let path = self.folder.join("policy.toml");
        let policy = if path.exists() {
            Policy::parse(&path.to_string_lossy(), &files::read(&path, 1 << 20)?)?
        } else {
            Policy::default()
        };
        let listed = self.index.packages.iter().filter(|one| one.revoked.is_none());
        let auditor = Auditor {
            policy: Arc::new(policy),
            skills: listed
                .flat_map(|one| {
                    one.skills.iter().map(|skill| (skill.name.clone(), one.name.clone()))
                })
                .collect(),
            publishers: self.index.publishers.keys().cloned().collect(),
        };
        let mut report = auditor.audit(name, bytes);
        for finding in &mut report.findings {
            if self.settings.refuse.iter().any(|check| *check.get_ref() == finding.check) {
                finding.level = Level::Fail;
                finding.message += ", which this market refuses";
            }
        }
        for skill in &report.skills {
            for preview in skill.policy.iter().filter(|preview| !preview.deny.is_empty()) {
                let name = &skill.permissions.name;
                let what = preview.deny.join(", ");
                let apps = preview.apps.join(", ");
                let message = format!("the market's policy does not let {name} {what} in {apps}");
                report.findings.push(Finding::fail("policy", Basis::Exact, message));
            }
        }
        report.conclude();
        Ok(report)
    }

    /// Checks all that can be checked without running the package. It changes nothing.
    pub fn admit(&self, file: &Path) -> Result<Admitted> {
        let name = file.to_string_lossy();
        let (bytes, signed) = files::read_package(file)?;
        let author = signed
            .as_ref()
            .map(|signed| signature::signer(&name, SKILL, &bytes, signed))
            .transpose()?;
        let report = self.audit(&name, &bytes)?;
        let manifest = report.check()?;
        let about = manifest.package.clone();
        let publisher = manifest.package.publisher();
        if publisher == LOCAL {
            return Err(Error::invalid(format!(
                "{} is local, and cannot be published",
                about.name
            ))
            .hint(
                "In its folder, run thenar skill rename YOUR_NAME. Then build and sign it again.",
            ));
        }
        let (Some(signature), Some(author)) = (signed, author) else {
            return Err(signature::unsigned(&about.name));
        };
        if self.index.publishers.get(publisher).is_some_and(|keys| !keys.contains(&author)) {
            let message = format!(
                "the name {publisher} belongs to another key than {}",
                fingerprint(&author)
            );
            return Err(Error::new(code::NAME_TAKEN, message)
                .hint("If its owner has a new key, add it with: thenar market trust"));
        }
        let version = index::version(&about.version)?;
        let published = self
            .index
            .packages
            .iter()
            .find(|one| one.name == about.name && one.version.cmp_precedence(&version).is_eq());
        if let Some(published) = published {
            if published.digest == report.digest && published.revoked.is_none() {
                return Ok(Admitted {
                    listing: published.clone(),
                    bytes,
                    is_published: true,
                    report,
                    author,
                });
            }
            let message =
                format!("{} {version} is published already, and never changes", about.name);
            return Err(Error::new(code::CONFLICT, message).hint("Give it a new version."));
        }
        let tagged = |place: &String| registry::reference(place, &about.name, &about.version);
        let listing = Listing {
            reference: self.settings.registry.as_ref().map(tagged),
            name: about.name,
            version,
            description: about.description,
            license: about.license,
            repository: about.repository,
            digest: report.digest.clone(),
            size: bytes.len(),
            signature,
            published_at: now_in_whole_seconds(),
            skills: manifest.skills.iter().map(Permissions::of).collect(),
            warnings: report.findings.clone(),
            revoked: None,
        };
        Ok(Admitted { listing, bytes, is_published: false, report, author })
    }

    /// The first package of a publisher binds its name to the key that signed it.
    pub async fn publish(&mut self, admitted: Admitted, key: &Path) -> Result<Listing> {
        let Admitted { listing, bytes, is_published, report, author } = admitted;
        if is_published {
            return Ok(listing);
        }
        self.index.publishers.entry(listing.publisher().into()).or_insert_with(|| vec![author]);
        self.index.packages.push(listing.clone());
        // The index is signed first, to prove the key, and saved last, so that it never lists what
        // is not there.
        let signed = self.sign(key)?;
        let path = self.folder.join(listing.path());
        match &listing.reference {
            Some(reference) => registry::push(reference, &listing, &bytes).await?,
            None => files::write(&[
                (&path, &bytes),
                (&signature_path(&path), listing.signature.as_bytes()),
            ])?,
        }
        files::write(&[(&self.folder.join(listing.report_path()), &pretty_json(&report)?)])?;
        self.save(&signed)?;
        Ok(listing)
    }

    /// Revokes the wanted version, or every version if none is named. Gives the revoked versions.
    pub fn revoke(&mut self, wanted: &Wanted, reason: &str, key: &Path) -> Result<Vec<String>> {
        let is_wanted =
            |one: &&mut Listing| one.name == wanted.name && wanted.accepts(&one.version);
        let mut versions = Vec::new();
        for listing in self.index.packages.iter_mut().filter(is_wanted) {
            listing.revoked = Some(reason.into());
            versions.push(listing.version.to_string());
        }
        if versions.is_empty() {
            return Err(Error::new(
                code::NOT_FOUND,
                format!("{} lists no such version of {}", self.index.name, wanted.name),
            ));
        }
        self.renew(key)?;
        Ok(versions)
    }

    /// Binds a publisher's name to one more key.
    pub fn trust(&mut self, publisher: &str, public_key: &str, key: &Path) -> Result<()> {
        thenar_package::check_publisher(publisher)?;
        let keys = self.index.publishers.entry(publisher.into()).or_default();
        keys.retain(|other| other != public_key);
        keys.push(public_key.into());
        self.renew(key)
    }

    /// Takes one key away from a publisher's name.
    pub fn distrust(&mut self, publisher: &str, public_key: &str, key: &Path) -> Result<()> {
        thenar_package::check_publisher(publisher)?;
        let keys = self.index.publishers.entry(publisher.into()).or_default();
        if keys.iter().all(|other| other != public_key) {
            return Err(Error::invalid(format!(
                "{} is not a key of {publisher}",
                fingerprint(public_key)
            )));
        }
        keys.retain(|other| other != public_key);
        if keys.is_empty() {
            if self.index.packages.iter().any(|one| one.publisher() == publisher) {
                return Err(Error::invalid(format!(
                    "that is the only key of {publisher}, which has packages here"
                ))
                .hint("Trust its new key first."));
            }
            self.index.publishers.remove(publisher);
        }
        self.renew(key)
    }

    /// Writes the catalogue, and gives its first page.
    pub fn site(&self, folder: Option<&Path>, links: &SiteLinks) -> Result<PathBuf> {
        let folder = folder.unwrap_or(&self.folder);
        if dunce::canonicalize(folder).ok() != dunce::canonicalize(&self.folder).ok() {
            self.check_may_replace(folder)?;
            self.copy_to(folder)?;
        }
        site::write(&self.index, &self.key, links, folder)
    }

    /// Only an earlier copy of this market's own index may be replaced.
    fn check_may_replace(&self, folder: &Path) -> Result<()> {
        let Ok(bytes) = files::read(&folder.join(index::FILE), MAX_INDEX) else { return Ok(()) };
        let is_earlier_copy = serde_json::from_slice::<Index>(&bytes)
            .is_ok_and(|other| other.name == self.index.name && other.serial <= self.index.serial);
        if is_earlier_copy && !folder.join(SETTINGS).exists() {
            return Ok(());
        }
        let message =
            format!("{} has an index.json that is not a copy of this market's", folder.display());
        Err(Error::new(code::CONFLICT, message).hint("Name another folder."))
    }

    /// Copies what clients fetch, so that the catalogue's own address is a market.
    fn copy_to(&self, folder: &Path) -> Result<()> {
        let read = |path: &str| files::read(&self.folder.join(path), MAX_INDEX);
        for listing in &self.index.packages {
            let mut paths = vec![listing.report_path()];
            if listing.reference.is_none() && listing.revoked.is_none() {
                paths.extend([listing.path(), listing.path() + ".sig"]);
            }
            for path in paths {
                files::write_unsynced(&folder.join(&path), &read(&path)?)?;
            }
        }
        files::write(&[
            (&folder.join(index::FILE), &read(index::FILE)?),
            (&folder.join(index::SIGNATURE), &read(index::SIGNATURE)?),
        ])
    }

    /// Writes a GitHub workflow that audits the packages in pull requests, and gives its file.
    pub fn write_github_workflow(&self) -> Result<PathBuf> {
        let path = self.folder.join(".github/workflows/audit.yml");
        if path.exists() {
            return Err(Error::new(code::CONFLICT, format!("{} exists already", path.display())));
        }
        files::write(&[(&path, include_bytes!("../ci/github.yml"))])?;
        Ok(path)
    }
}

fn now_in_whole_seconds() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

fn pretty_json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec_pretty(value).map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))
}
