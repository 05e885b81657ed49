//! Using markets.

use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result};
use thenar_market::signature::fingerprint;
use thenar_market::{Client, Listing, Wanted};
use thenar_store::Market;

use crate::out::{self, table, tell};
use crate::review::{self, plain, row};
use crate::{CALLER, Context};

const NO_MARKET: &str = "There is no market. Add one with: thenar market add SOURCE";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Follow a market, and pin its key
    Add {
        /// A folder, or the address of a web site, of its catalogue or of a git repository
        source: String,
        /// What to call it [default: its own name]
        #[arg(long)]
        name: Option<String>,
        /// Its public key, that key's file, or its SHA256: fingerprint [default: the key that it
        /// has now]
        #[arg(long)]
        key: Option<String>,
    },
    /// List the markets that you follow
    List,
    /// Stop following a market. Its packages stay installed
    Remove { name: String },
    /// Fetch the newest index, with its revocations
    Refresh {
        /// [default: all]
        name: Option<String>,
    },
    /// Find packages by name, purpose or app
    Search {
        words: Vec<String>,
        #[arg(long, default_value_t = 25)]
        limit: u32,
    },
    /// Show a package's permissions, audit and versions, as its market lists them
    Show {
        /// PUBLISHER/NAME[@VERSION]
        package: String,
        /// The market, if several list it
        #[arg(long)]
        market: Option<String>,
    },
    #[command(flatten)]
    Admin(super::market_admin::Command),
}

fn list(context: &Context, markets: &[Market], revoked: &[String]) -> Result<ExitCode> {
    let rows = markets.iter().map(|market| {
        [
            market.name.clone(),
            market.packages.to_string(),
            market.expires_at.clone(),
            fingerprint(&market.key),
            market.source.clone(),
        ]
    });
    context.out.show(&json!({"markets": markets, "revoked": revoked}), || {
        table(["MARKET", "PACKAGES", "EXPIRES", "KEY", "SOURCE"], rows, NO_MARKET)
    })
}

/// Says which installed skills no longer run, and gives their names.
fn revoked(client: &Client<'_>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in client.engine.catalog.skills()? {
        if let Err(error) = client.engine.catalog.check_not_revoked(&entry) {
            tell(format!("{} no longer runs: {}", entry.skill.name, error.message));
            names.push(entry.skill.name.clone());
        }
    }
    Ok(names)
}

fn warn_of_expiry(client: &Client<'_>) -> Result<()> {
    for market in
        client.markets(None)?.iter().filter(|market| market.expires_at < thenar_core::now())
    {
        tell(format!("The index of {} has expired. Run: thenar market refresh", market.name));
    }
    Ok(())
}

fn to_json(market: &str, listing: &Listing) -> Value {
    let mut value = json!(listing);
    value["market"] = market.into();
    value
}

async fn refresh(context: &Context, client: &Client<'_>, name: Option<&str>) -> Result<ExitCode> {
    let mut fresh = Vec::new();
    let mut failures: Vec<Error> = Vec::new();
    for market in client.markets(name)? {
        match client.refresh(&market).await {
            Ok(market) => fresh.push(market),
            Err(error) => failures.push(error),
        }
    }
    let revoked = revoked(client)?;
    let Some(last) = failures.pop() else { return list(context, &fresh, &revoked) };
    for failure in &failures {
        tell(out::error_text(failure));
    }
    Err(last.detail("revoked", revoked))
}

fn search(context: &Context, client: &Client<'_>, query: &str, limit: u32) -> Result<ExitCode> {
    warn_of_expiry(client)?;
    let mut found = client.search(query, limit.saturating_add(1))?;
    let more = found.len() > limit as usize;
    found.truncate(limit as usize);
    let rows = found.iter().map(|(market, listing)| {
        let summary = shorten(&plain(listing.summary()), 80);
        [listing.name.clone(), listing.version.to_string(), market.clone(), summary]
    });
    let packages: Vec<Value> =
        found.iter().map(|(market, listing)| to_json(market, listing)).collect();
    let none =
        if client.markets(None)?.is_empty() { NO_MARKET } else { "No package has those words." };
    context.out.show(&json!({"packages": packages, "more": more}), || {
        let rest = if more { "\nThere are more. Add a word, or raise --limit." } else { "" };
        table(["PACKAGE", "VERSION", "MARKET", ""], rows, none) + rest
    })
}

fn show(
    context: &Context,
    client: &Client<'_>,
    wanted: &Wanted,
    market: Option<&str>,
) -> Result<ExitCode> {
    let (_, versions) = client.versions(&wanted.name, market)?;
    let (market, listing) = client.find(wanted, market)?;
    let mut version_values = Vec::new();
    let mut version_labels = Vec::new();
    for listed in &versions {
        version_values.push(json!({"version": listed.version, "revoked": listed.revoked}));
        let mark = if listed.revoked.is_some() { " (revoked)" } else { "" };
        version_labels.push(format!("{}{mark}", listed.version));
    }
    let mut value = to_json(&market.name, &listing);
    value["versions"] = Value::Array(version_values);
    let keys = client.engine.services.store.markets.market_keys(listing.publisher())?;
    let rows = [
        row("REVOKED", &listing.revoked.as_deref().map(quote).unwrap_or_default()),
        row("market", &market.name),
        row("keys", &keys.iter().map(|key| fingerprint(key)).collect::<Vec<_>>().join(", ")),
        row("sha256", &listing.digest),
        row("licence", listing.license.as_deref().unwrap_or_default()),
        row("source", listing.repository.as_deref().unwrap_or_default()),
        row("versions", &version_labels.join(", ")),
    ];
    let summary = quote(&plain(listing.summary()));
    let mut text = format!("{} {}  {summary}{}\n\n", listing.name, listing.version, rows.concat());
    for skill in &listing.skills {
        text += &format!("{}\n\n", review::permissions(skill));
    }
    text += &review::findings(&listing.warnings);
    context.out.show(&value, || text.trim_end().into())
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let machine = context.machine()?;
        let client = Client { engine: &machine.engine, caller: CALLER };
        match self {
            Self::Add { source, name, key } => {
                let market = client.add(&source, name.as_deref(), key.as_deref()).await?;
                let check = if key.is_some() { "" } else { " Check that with its keeper." };
                context.out.show(&market, || {
                    format!(
                        "Added {}. Its key is {}.{check}",
                        market.name,
                        fingerprint(&market.key)
                    )
                })
            }
            Self::List => list(context, &client.markets(None)?, &revoked(&client)?),
            Self::Remove { name } => {
                client.markets(Some(&name))?;
                machine.store.markets.remove(&name, CALLER)?;
                context.out.show(&json!({"removed": name}), || format!("Removed {name}."))
            }
            Self::Refresh { name } => refresh(context, &client, name.as_deref()).await,
            Self::Search { words, limit } => search(context, &client, &words.join(" "), limit),
            Self::Show { package, market } => {
                warn_of_expiry(&client)?;
                show(context, &client, &package.parse()?, market.as_deref())
            }
            Self::Admin(command) => command.run(context).await,
        }
    }
}
