//! Running a market.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use thenar_core::Result;
use thenar_engine::Loaded;
use thenar_market::signature::{fingerprint, public_key};
use thenar_market::{Admitted, MarketAdmin, SiteLinks, Wanted};
use url::Url;

use super::install::SigningKey;
use super::skill_build::{Testing, check_can_start, try_before_publishing};
use crate::{Context, review};

#[derive(clap::Args)]
pub struct OwnMarket {
    /// The market's folder
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    market: PathBuf,
    #[command(flatten)]
    signing: SigningKey,
}

impl OwnMarket {
    fn open(self) -> Result<(MarketAdmin, PathBuf)> {
        Ok((MarketAdmin::open(&self.market)?, self.signing.path()?))
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum HostedCi {
    Github,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a market of your own in a folder
    Init {
        folder: PathBuf,
        /// [default: the folder's name]
        #[arg(long)]
        name: Option<String>,
        /// Keep packages in an OCI registry, under this HOST/PATH
        #[arg(long)]
        registry: Option<String>,
        /// Also write a workflow that audits the packages in pull requests, even in an existing market
        #[arg(long, value_name = "HOST")]
        ci: Option<HostedCi>,
        #[command(flatten)]
        signing: SigningKey,
    },
    /// Say whether a market would take a signed package. It needs no key, and changes nothing
    Check {
        file: PathBuf,
        /// The market's folder
        #[arg(long, value_name = "FOLDER", default_value = ".")]
        market: PathBuf,
    },
    /// Audit and try a signed package, and list it in your market
    Publish {
        file: PathBuf,
        #[command(flatten)]
        testing: Testing,
        #[command(flatten)]
        own: OwnMarket,
    },
    /// Stop a version from running for all who refresh your market
    Revoke {
        /// PUBLISHER/NAME@VERSION, or PUBLISHER/NAME for every version
        package: String,
        /// What its users are told
        #[arg(long, default_value = "no reason was given")]
        reason: String,
        #[command(flatten)]
        own: OwnMarket,
    },
    /// Sign your index again, before it expires
    Renew(OwnMarket),
    /// Bind a publisher's name in your market to a key
    Trust {
        publisher: String,
        /// A public key, or its file
        public_key: String,
        /// Unbind that key instead
        #[arg(long)]
        remove: bool,
        #[command(flatten)]
        own: OwnMarket,
    },
    /// Write a searchable catalogue of your market as static pages
    Site {
        /// The market's folder
        #[arg(long, value_name = "FOLDER", default_value = ".")]
        market: PathBuf,
        /// [default: the market's folder]
        #[arg(long, short, value_name = "FOLDER")]
        output: Option<PathBuf>,
        /// The market's address, for the pages' commands [default: where a page is loaded from]
        #[arg(long, value_name = "URL")]
        address: Option<Url>,
        /// A page from which your users get thenar [default: the pages say how to build it]
        #[arg(long, value_name = "URL")]
        get_thenar: Option<Url>,
    },
}

fn name_of_folder(folder: &Path) -> String {
    let absolute = std::path::absolute(folder).unwrap_or_default();
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    name.to_lowercase().replace([' ', '_', '.'], "-")
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Init { folder, name, registry, ci, signing } => {
                let mut said = Vec::new();
                let admin = if ci.is_some() && folder.join("index.json").exists() {
                    MarketAdmin::open(&folder)?
                } else {
                    let name = name.unwrap_or_else(|| name_of_folder(&folder));
                    let admin =
                        MarketAdmin::init(&folder, &name, registry.as_deref(), &signing.path()?)?;
                    let command =
                        format!("thenar market add SOURCE --key {}", admin.summary().fingerprint);
                    said.push(format!("Made the market {name}. Its users run: {command}"));
                    admin
                };
                if let Some(HostedCi::Github) = ci {
                    let file = admin.write_github_workflow()?;
                    said.push(format!(
                        "Wrote {}. Its first lines name two variables to set.",
                        file.display()
                    ));
                }
                context.out.show(&admin.summary(), || said.join("\n"))
            }
            Self::Check { file, market } => {
                let Admitted { listing, bytes, .. } = MarketAdmin::open(&market)?.admit(&file)?;
                check_can_start(context, &Loaded::new(&file.to_string_lossy(), bytes)?).await?;
                let warnings = review::findings(&listing.warnings);
                context.out.show(&listing, || {
                    format!("{warnings}{} {} can be published.", listing.name, listing.version)
                })
            }
            Self::Publish { file, testing, own } => {
                let (mut admin, key) = own.open()?;
                let admitted = admin.admit(&file)?;
                let package = Loaded::new(&file.to_string_lossy(), admitted.bytes.clone())?;
                let tried = try_before_publishing(context, &file, package, &testing).await?;
                let listing = admin.publish(admitted, &key).await?;
                let warnings = review::findings(&listing.warnings);
                context.out.show(&listing, || {
                    format!("{warnings}Published {} {}. {tried}", listing.name, listing.version)
                })
            }
            Self::Revoke { package, reason, own } => {
                let (mut admin, key) = own.open()?;
                let wanted: Wanted = package.parse()?;
                let versions = admin.revoke(&wanted, &reason, &key)?;
                let revoked = json!({"package": wanted.name, "revoked": versions});
                context
                    .out
                    .show(&revoked, || format!("Revoked {} {}.", wanted.name, versions.join(", ")))
            }
            Self::Renew(own) => {
                let (mut admin, key) = own.open()?;
                admin.renew(&key)?;
                let renewed = admin.summary();
                context.out.show(&renewed, || format!("Valid until {}.", renewed.expires_at))
            }
            Self::Trust { publisher, public_key: given, remove, own } => {
                let (mut admin, key) = own.open()?;
                let given = public_key(&given)?;
                if remove {
                    admin.distrust(&publisher, &given, &key)?;
                } else {
                    admin.trust(&publisher, &given, &key)?;
                }
                let is = if remove { "is no longer" } else { "is" };
                let bound = json!({
                    "publisher": publisher,
                    "key": given,
                    "fingerprint": fingerprint(&given),
                    "trusted": !remove,
                });
                context
                    .out
                    .show(&bound, || format!("{} {is} a key of {publisher}.", fingerprint(&given)))
            }
            Self::Site { market, output, address, get_thenar } => {
                let links = SiteLinks { market: address, thenar: get_thenar };
                let page = MarketAdmin::open(&market)?.site(output.as_deref(), &links)?;
                context.out.show(&json!({"page": page}), || format!("Wrote {}.", page.display()))
            }
        }
    }
}
