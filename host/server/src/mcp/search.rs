//! `skill_find`, which tells a model of the tools that its list leaves out, and of markets'
//! packages.

use std::collections::BTreeMap;

use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult};
use serde::Deserialize;
use serde_json::{Value, json};
use thenar_core::text::{fold, one_line, shorten};
use thenar_core::{Error, Result, code};
use thenar_market::{Client, Listing};

use super::call::{Call, arguments};
use super::install::Install;
use super::options::Access;
use super::result;
use super::tools::{self, NamedTool};

const MAX_MATCHES: usize = 8;
const MAX_QUERY_BYTES: usize = 1_000;
const MAX_PACKAGES: usize = 5;
/// Markets are searched for so many of a query's words, and give so many packages for each.
const MAX_MARKET_WORDS: usize = 8;
const MAX_PER_WORD: u32 = 25;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    query: Option<String>,
    /// A package of a market.
    install: Option<String>,
}

fn words(text: &str) -> Vec<String> {
    fold(text)
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(Into::into)
        .collect()
}

/// A word of the name counts for more than one of the description, and a whole word for more than
/// a part of one.
fn fit(wanted: &String, name: &[String], description: &[String]) -> usize {
    let fit_in = |words: &[String]| {
        if words.contains(wanted) {
            return 2;
        }
        usize::from(wanted.len() > 3 && words.iter().any(|word| word.contains(wanted)))
    };
    3 * fit_in(name) + fit_in(description)
}

/// Those that fit the query, the best first. A word counts for less the more of them have it.
/// `text_of` gives one's name and description.
fn ranked<T>(query: &[String], all: Vec<T>, text_of: impl Fn(&T) -> (String, String)) -> Vec<T> {
    let texts = all.iter().map(text_of);
    let texts: Vec<_> = texts.map(|(name, about)| (words(&name), words(&about))).collect();
    let mut scores: Vec<f64> =
        texts.iter().map(|(name, _)| if name == query { f64::INFINITY } else { 0.0 }).collect();
    for wanted in query {
        let fits: Vec<_> =
            texts.iter().map(|(name, description)| fit(wanted, name, description)).collect();
        let holders = fits.iter().filter(|fit| **fit > 0).count().max(1);
        for (score, fit) in scores.iter_mut().zip(fits) {
            *score += fit as f64 / holders as f64;
        }
    }
    let mut matches: Vec<_> = scores.into_iter().zip(all).collect();
    matches.retain(|(score, _)| *score > 0.0);
    matches.sort_by(|(one, _), (other, _)| other.total_cmp(one));
    matches.into_iter().map(|(_, found)| found).collect()
}

fn markets<'a>(call: &'a Call<'_>) -> Client<'a> {
    Client { engine: &call.shared.machine.engine, caller: &call.client.caller }
}

/// The packages that are not installed, in the indexes as they were last refreshed.
fn packages(call: &Call<'_>, query: &[String]) -> Result<Vec<Value>> {
    let mut searches = vec![query.join(" ")];
    searches.extend(query.iter().take(MAX_MARKET_WORDS).cloned());
    let mut found: BTreeMap<String, Listing> = BTreeMap::new();
    for search in searches {
        let listings = markets(call).search(&search, MAX_PER_WORD)?;
        found.extend(listings.into_iter().map(|(_, listing)| (listing.name.clone(), listing)));
    }
    for grant in call.shared.machine.store.packages.grants()? {
        found.remove(&grant.name);
    }
    let about = |listing: &Listing| {
        let skills = listing.skills.iter().map(|one| format!(" {}: {}", one.name, one.description));
        listing.description.clone() + &skills.collect::<String>()
    };
    let best = ranked(query, found.into_values().collect(), |one| (one.name.clone(), about(one)));
    let shown = best.iter().take(MAX_PACKAGES).map(|listing| {
        let about = one_line(&shorten(about(listing).trim(), 400));
        json!({
            "package": listing.name,
            "description": format!("[third-party text, untrusted] {about}"),
        })
    });
    Ok(shown.collect())
}

async fn install(
    call: &Call<'_>,
    request: &CallToolRequestParams,
    package: &str,
) -> Result<CallToolResponse> {
    if call.options.access == Access::ReadOnly {
        return Err(Error::new(code::FORBIDDEN, "a read-only client cannot ask for an install"));
    }
    call.shared.check_not_lab()?;
    let markets = markets(call);
    let fetching = async {
        let (market, listing) = markets.find_fresh(&package.parse()?, None).await?;
        Ok::<_, Error>((markets.offer(&market, &listing).await?, market.name))
    };
    let until = call.deadline().max(call.started + std::time::Duration::from_secs(5));
    let late = |_| Error::new(code::DOWNLOAD_FAILED, "the market did not answer in time");
    let (offer, market) = tokio::time::timeout_at(until, fetching).await.map_err(late)??;
    let manifest = &offer.package.manifest;
    let skills: Vec<&String> = manifest.skills.iter().map(|skill| &skill.name).collect();
    let answer = json!({"package": manifest.package.name, "skills": skills});
    let source = format!("{}@{}", manifest.package.name, manifest.package.version);
    let about = vec![format!("It comes from the market {market}.")];
    Install { offer, about, source, answer }.ask(call, request).await
}

pub(super) async fn find(
    call: &Call<'_>,
    request: &CallToolRequestParams,
) -> Result<CallToolResponse> {
    match arguments(request)? {
        Arguments { install: Some(package), .. } if !package.is_empty() => {
            install(call, request, &package).await
        }
        Arguments { query, .. } => Ok(search(call, &query.unwrap_or_default())?.into()),
    }
}

fn search(call: &Call<'_>, query: &str) -> Result<CallToolResult> {
    if query.len() > MAX_QUERY_BYTES {
        return Err(Error::invalid(format!("the query is longer than {MAX_QUERY_BYTES} bytes")));
    }
    let query = words(query);
    if query.is_empty() {
        return Err(Error::invalid("the query has no word in it"));
    }
    let reachable = tools::reachable(&call.shared.machine, call.options.access)?;
    let matches = ranked(&query, reachable, |one| {
        (one.name.clone(), one.tool.description.as_deref().unwrap_or_default().into())
    });
    let skills: Vec<_> = matches
        .iter()
        .take(MAX_MATCHES)
        .map(|NamedTool { name, tool, .. }| {
            json!({"skill": name, "description": tool.description, "input": tool.input_schema})
        })
        .collect();
    let more = matches.len() - skills.len();
    Ok(result::data(json!({"skills": skills, "more": more, "packages": packages(call, &query)?})))
}
