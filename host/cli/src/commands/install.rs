//! Auditing, signing, installing, updating and locking packages.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::{Error, Result, code};
use thenar_engine::{Engine, Loaded};
use thenar_market::audit::Auditor;
use thenar_market::signature::{self, SKILL, fingerprint};
use thenar_market::{Client, Lock, LockCounts, Offer, Wanted, read_package, signature_path};
use thenar_store::Grant;

use super::write_file;
use crate::out::{self, tell};
use crate::{CALLER, Context, review};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say what a package may do and what is wrong with it, without running it
    Audit { file: PathBuf },
    /// Sign a package with your SSH key, as FILE.sig
    Sign {
        file: PathBuf,
        #[command(flatten)]
        key: SigningKey,
    },
    /// Verify and audit a package, show its permissions, ask, and grant them to that file
    Install {
        /// A file, or PUBLISHER/NAME[@VERSION] from a market
        #[arg(required_unless_present = "lock")]
        package: Option<String>,
        /// The market, if several list it
        #[arg(long)]
        market: Option<String>,
        /// Install all that a lock file lists
        #[arg(long, value_name = "FILE", conflicts_with_all = ["package", "market"])]
        lock: Option<PathBuf>,
        #[command(flatten)]
        agreement: Agreement,
    },
    /// Install newer versions. It asks only if one wants more authority
    Update {
        /// An installed package, or a newer file [default: all that came from markets]
        package: Option<String>,
        #[command(flatten)]
        agreement: Agreement,
    },
    /// Write a file from which another machine can install the same packages
    Lock {
        #[arg(default_value = "skills.lock")]
        file: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct SigningKey {
    /// The SSH key to sign with [default: ~/.ssh/id_ed25519, id_ecdsa or id_rsa]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl SigningKey {
    pub fn path(self) -> Result<PathBuf> {
        self.key.map_or_else(signature::default_key, Ok)
    }
}

fn is_file(given: &str) -> bool {
    Path::new(given).is_file()
        || given.ends_with(".wasm")
        || given.starts_with(['.', '/'])
        || Path::new(given).join("skill.toml").exists()
}

/// When the operator is asked.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Ask {
    Never,
    IfAuthorityGrows,
    Always,
}

impl Ask {
    fn unless_agreed(agreement: &Agreement) -> Self {
        if agreement.yes { Self::Never } else { Self::IfAuthorityGrows }
    }
}

#[derive(clap::Args)]
pub struct Agreement {
    /// Grant without asking
    #[arg(long, short)]
    yes: bool,
}

/// Shows the offers, and asks once for all of them.
async fn grant(engine: &Engine, offers: &[Offer], ask: Ask) -> Result<()> {
    for offer in offers.iter().filter(|offer| !offer.is_installed) {
        tell(review::offer(offer));
    }
    let asking = offers.iter().find(|offer| offer.needs_consent);
    if ask == Ask::Always || ask == Ask::IfAuthorityGrows && asking.is_some() {
        if !out::is_interactive() {
            let message =
                asking.map_or_else(|| "adding a market needs approval".into(), review::why_it_asks);
            return Err(Error::new(code::APPROVAL_REQUIRED, message)
                .hint("Run this in a terminal, or add --yes.")
                .detail("changes", json!(asking.map(|offer| &offer.changes))));
        }
        if !out::confirm("Grant this and install?").await {
            return Err(Error::new(code::APPROVAL_DENIED, "nothing was installed"));
        }
    }
    engine
        .catalog
        .install(&offers.iter().map(|offer| &offer.package).collect::<Vec<_>>(), CALLER)
        .await
}

fn skills(offer: &Offer) -> Vec<&str> {
    offer.package.manifest.skills.iter().map(|skill| skill.name.as_str()).collect()
}

fn to_json(offer: &Offer) -> Value {
    let package = &offer.package;
    let about = &package.manifest.package;
    let key = Some(&package.provenance.key).filter(|key| !key.is_empty());
    json!({
        "package": about.name,
        "version": about.version,
        "digest": package.digest(),
        "skills": skills(offer),
        "key": key,
        "replaces": offer.replaces,
        "changes": offer.changes,
        "warnings": offer.audit.findings,
    })
}

async fn install(context: &Context, engine: &Engine, offer: Offer, ask: Ask) -> Result<ExitCode> {
    grant(engine, std::slice::from_ref(&offer), ask).await?;
    context.out.show(&to_json(&offer), || format!("Installed {}.", skills(&offer).join(", ")))
}

async fn install_lock_file(
    context: &Context,
    client: &Client<'_>,
    file: &Path,
    agreement: &Agreement,
) -> Result<ExitCode> {
    let lock = Lock::read(client, file).await?;
    for market in lock.new_markets() {
        let key = fingerprint(&market.key);
        tell(format!(
            "Adds the market {} at {}, with the key {key}.\n",
            market.name, market.source
        ));
    }
    let adds_market = lock.new_markets().next().is_some();
    let ask =
        if adds_market && !agreement.yes { Ask::Always } else { Ask::unless_agreed(agreement) };
    grant(client.engine, &lock.offers, ask).await?;
    lock.add_markets(client)?;
    let installed: Vec<Value> = lock.offers.iter().map(to_json).collect();
    let names: Vec<&str> = lock.offers.iter().flat_map(skills).collect();
    let text = if names.is_empty() {
        "The lock file lists nothing.".into()
    } else {
        format!("Installed {}.", names.join(", "))
    };
    context.out.show(&json!({"installed": installed}), || text)
}

fn write_lock_file(context: &Context, client: &Client<'_>, file: &Path) -> Result<ExitCode> {
    let LockCounts { packages, copied } = Lock::write(client, file)?;
    context.out.show(&json!({"file": file, "packages": packages, "copied": copied}), || {
        let file = file.display();
        let mut text = format!("Packages locked in {file}: {packages}.");
        if copied != 0 {
            text += &format!(" Take {file}.d with it: no remote market has {copied} of them.");
        }
        text
    })
}

/// Gives what was installed, if there was something newer.
async fn update_one(client: &Client<'_>, old: &Grant, ask: Ask) -> Result<Option<Offer>> {
    let wanted = Wanted { name: old.name.clone(), version: None };
    let (market, listing) = client.find(&wanted, Some(&old.provenance.market))?;
    let installed =
        thenar_package::Manifest::parse(&old.name, old.manifest.as_bytes())?.package.version;
    if thenar_market::version(&installed)? >= listing.version {
        let entries = client.engine.catalog.skills()?;
        if let Some(entry) = entries.iter().find(|entry| entry.digest() == old.digest)
            && let Err(error) = client.engine.catalog.check_not_revoked(entry)
        {
            let mut hint = format!(
                "There is no newer version. Wait for one, or run: thenar skill remove {}.",
                listing.name
            );
            if listing.revoked.is_none() {
                hint += &format!(" You can then install {}.", listing.version);
            }
            return Err(error.hint(hint));
        }
        return Ok(None);
    }
    let offer = client.offer(&market, &listing).await?;
    grant(client.engine, std::slice::from_ref(&offer), ask).await?;
    Ok(Some(offer))
}

/// One that is refused does not hold back the others.
async fn update(
    context: &Context,
    client: &Client<'_>,
    name: Option<&str>,
    ask: Ask,
) -> Result<ExitCode> {
    let mut grants = match name {
        Some(name) => vec![client.engine.catalog.grant(name)?],
        None => client.engine.services.store.packages.grants()?,
    };
    grants.retain(|grant| !grant.provenance.market.is_empty());
    if let Some(name) = name
        && grants.is_empty()
    {
        return Err(Error::invalid(format!("{name} did not come from a market"))
            .hint("Give the newer file instead."));
    }
    let mut updated: Vec<Value> = Vec::new();
    let mut failures: Vec<Error> = Vec::new();
    for market in client.markets(None)? {
        let own: Vec<Grant> =
            grants.extract_if(.., |grant| grant.provenance.market == market.name).collect();
        if own.is_empty() {
            continue;
        }
        if let Err(error) = client.refresh(&market).await {
            failures.push(error);
            continue;
        }
        for old in &own {
            match update_one(client, old, ask).await {
                Ok(Some(offer)) => updated.push(to_json(&offer)),
                Ok(None) => {}
                Err(error) => failures.push(error),
            }
        }
    }
    for grant in &grants {
        tell(format!("{} is not updated: its market has been removed.", grant.name));
    }
    let mut lines = Vec::new();
    for offer in &updated {
        let line = format!("Updated {} to {}.", offer["package"], offer["version"]);
        lines.push(line.replace('"', ""));
    }
    let text = lines.join("\n");
    if let Some(last) = failures.pop() {
        for failure in &failures {
            tell(out::error_text(failure));
        }
        if !text.is_empty() {
            tell(text);
        }
        return Err(last.detail("updated", updated));
    }
    context.out.show(&json!({"updated": updated}), || {
        if text.is_empty() { "There is nothing newer.".into() } else { text }
    })
}

fn audit(context: &Context, engine: &Engine, file: &Path) -> Result<ExitCode> {
    let name = file.to_string_lossy();
    let (bytes, signed) = read_package(file)?;
    let mut report = Auditor::local(engine)?.audit(&name, &bytes);
    report.note_revocation(engine)?;
    let signer = signed.map(|signed| signature::signer(&name, SKILL, &bytes, &signed));
    let signed = match &signer {
        Some(Ok(key)) => {
            format!("Signed by {}. Installing checks whose key that is.", fingerprint(key))
        }
        Some(Err(error)) => {
            report.note_bad_signature(error);
            "Its signature does not fit it.".into()
        }
        None => "Unsigned: nothing proves who made it.".into(),
    };
    let mut value = json!(report);
    value["signature"] = match signer {
        Some(signer) => json!({"valid": signer.is_ok(), "key": signer.ok()}),
        None => Value::Null,
    };
    context.out.show(&value, || review::audit(&report, &signed))?;
    Ok(if report.passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn sign(context: &Context, file: &Path, key: &Path) -> Result<ExitCode> {
    let loaded = Loaded::read(file)?;
    let path = signature_path(file);
    let about = &loaded.manifest.package;
    let bytes = loaded.bytes()?;
    let signed = signature::sign(key, SKILL, &bytes)?;
    let key = signature::signer(&about.name, SKILL, &bytes, &signed)?;
    write_file(&path, signed.as_bytes())?;
    let value = json!({
        "package": about.name,
        "signature": path,
        "key": key,
        "fingerprint": fingerprint(&key),
    });
    context.out.show(&value, || {
        format!(
            "Signed {} with {}. Keep {} beside it.",
            about.name,
            fingerprint(&key),
            path.display()
        )
    })
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let engine = context.machine()?.engine.clone();
        let client = Client { engine: &engine, caller: CALLER };
        match self {
            Self::Audit { file } => audit(context, &engine, &file),
            Self::Sign { file, key } => sign(context, &file, &key.path()?),
            Self::Install { package: Some(file), agreement, .. }
            | Self::Update { package: Some(file), agreement }
                if is_file(&file) =>
            {
                let offer = Offer::of_file(&engine, Path::new(&file))?;
                install(context, &engine, offer, Ask::unless_agreed(&agreement)).await
            }
            Self::Install { package: Some(name), market, agreement, .. } => {
                let (market, listing) =
                    client.find_fresh(&name.parse()?, market.as_deref()).await?;
                let offer = client.offer(&market, &listing).await?;
                install(context, &engine, offer, Ask::unless_agreed(&agreement)).await
            }
            Self::Install { lock, agreement, .. } => {
                install_lock_file(context, &client, &lock.unwrap_or_default(), &agreement).await
            }
            Self::Update { package, agreement } => {
                update(context, &client, package.as_deref(), Ask::unless_agreed(&agreement)).await
            }
            Self::Lock { file } => write_lock_file(context, &client, &file),
        }
    }
}
