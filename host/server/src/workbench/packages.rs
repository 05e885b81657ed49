//! Skills, markets, and consent to an install.

use std::collections::HashMap;

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use thenar_author::{Project, TypedText};
use thenar_core::{Error, Result, code};
use thenar_market::audit::{Auditor, Report};
use thenar_market::signature::fingerprint;
use thenar_market::{Client, Offer, Permissions, Wanted};
use thenar_store::{Grant, Market};

use crate::http::extract::{Body, Id, Query};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::learned_folder::learned_folder;

fn markets_for<'a>(shared: &'a State, client: &'a Caller) -> Client<'a> {
    Client { engine: &shared.machine.engine, caller: &client.caller }
}

/// The version that `skill update` would install, as the package's market last listed it.
fn update_of(client: &Client<'_>, grant: &Grant, installed: &str) -> Option<String> {
    let wanted = Wanted { name: grant.name.clone(), version: None };
    let (_, newest) = client.find(&wanted, Some(&grant.provenance.market)).ok()?;
    let is_newer =
        newest.revoked.is_none() && newest.version > thenar_market::version(installed).ok()?;
    if is_newer { Some(newest.version.to_string()) } else { None }
}

pub(super) async fn skills(shared: State, client: Caller) -> Reply<Vec<Value>> {
    let client = markets_for(&shared, &client);
    let grants = shared.machine.store.packages.grants()?;
    let grants: HashMap<&str, &Grant> =
        grants.iter().map(|grant| (&*grant.digest, grant)).collect();
    let catalog = &shared.machine.catalog;
    let mut listed = Vec::new();
    for entry in catalog.skills()? {
        let revocation = catalog.check_not_revoked(&entry).err();
        let mut value = json!(entry.info());
        value["may"] = json!(Permissions::of(&entry.skill).may);
        value["key"] = json!(entry.key.as_deref().map(fingerprint));
        value["revoked"] = json!(revocation.map(|error| error.message));
        let from_market =
            grants.get(entry.digest()).filter(|grant| !grant.provenance.market.is_empty());
        value["market"] = json!(from_market.map(|grant| &grant.provenance.market));
        value["update"] =
            json!(from_market.and_then(|grant| update_of(&client, grant, &entry.package.version)));
        listed.push(value);
    }
    Ok(Json(listed))
}

pub(super) async fn audit(shared: State, Id(name): Id) -> Reply<Report> {
    let catalog = &shared.machine.catalog;
    let package = catalog.grant(&name)?.name;
    let bytes = catalog.skill(&name)?.file.bytes()?;
    let mut report = Auditor::local(&shared.machine.engine)?.audit(&package, &bytes);
    report.note_revocation(&shared.machine.engine)?;
    Ok(Json(report))
}

pub(super) async fn remove(
    shared: State,
    client: Caller,
    Id(name): Id,
) -> Result<StatusCode, Refusal> {
    shared.machine.catalog.remove(&name, &client.caller)?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
pub(super) struct Search {
    #[serde(default)]
    words: String,
    limit: u32,
}

pub(super) async fn markets(shared: State, client: Caller) -> Reply<Vec<Market>> {
    let markets = markets_for(&shared, &client).markets(None)?.into_iter();
    Ok(Json(markets.map(|market| Market { key: fingerprint(&market.key), ..market }).collect()))
}

pub(super) async fn search(
    shared: State,
    client: Caller,
    Query(search): Query<Search>,
) -> Reply<Value> {
    let mut found =
        markets_for(&shared, &client).search(&search.words, search.limit.saturating_add(1))?;
    let more = found.len() > search.limit as usize;
    found.truncate(search.limit as usize);
    let found: Vec<Value> = found
        .iter()
        .map(|(market, listing)| json!({"market": market, "listing": listing}))
        .collect();
    Ok(Json(json!({"found": found, "more": more})))
}

pub(super) async fn remove_market(
    shared: State,
    client: Caller,
    Id(name): Id,
) -> Result<StatusCode, Refusal> {
    markets_for(&shared, &client).markets(Some(&name))?;
    shared.machine.store.markets.remove(&name, &client.caller)?;
    Ok(StatusCode::NO_CONTENT)
}

/// The names of the skills that were saved from tasks, and are not installed.
pub(super) async fn uninstalled(shared: State) -> Reply<Vec<String>> {
    let store = &shared.machine.store;
    let grants = store.packages.grants()?;
    let is_uninstalled = |name: &String| {
        let project = learned_folder(store, name).and_then(|folder| Project::open(&folder));
        project.is_ok_and(|project| {
            grants.iter().all(|grant| grant.name != project.manifest.package.name)
        })
    };
    let folders = store.home().join("learned").read_dir().into_iter().flatten().flatten();
    let mut names: Vec<String> = folders
        .filter_map(|folder| folder.file_name().into_string().ok())
        .filter(is_uninstalled)
        .collect();
    names.sort();
    Ok(Json(names))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewMarket {
    source: String,
    key: Option<String>,
    name: Option<String>,
}

pub(super) async fn add_market(
    shared: State,
    client: Caller,
    Body(new): Body<NewMarket>,
) -> Reply<Market> {
    Ok(Json(
        markets_for(&shared, &client)
            .add(&new.source, new.name.as_deref(), new.key.as_deref())
            .await?,
    ))
}

pub(super) async fn refresh_market(shared: State, client: Caller, Id(name): Id) -> Reply<Market> {
    let client = markets_for(&shared, &client);
    Ok(Json(client.refresh(&client.markets(Some(&name))?[0]).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LearnRequest {
    task: String,
    name: String,
}

pub(super) async fn learn(shared: State, Body(request): Body<LearnRequest>) -> Reply<Value> {
    let folder = learned_folder(&shared.machine.store, &request.name)?;
    let learned = thenar_author::learn(
        &shared.machine.engine,
        &[request.task],
        &folder,
        TypedText::KeptAsDefault,
    )?;
    let mut made = json!(learned.summary(&learned.try_out(&shared.machine.engine).await?));
    made["manifest"] = learned.project.manifest.text.into();
    Ok(Json(made))
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Source {
    Market { market: String, package: String },
    Learned(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InstallRequest {
    source: Source,
    /// That of the offer which the person has read.
    digest: Option<String>,
}

async fn offer_of(client: &Client<'_>, source: &Source) -> Result<Offer> {
    match source {
        Source::Market { market, package } => {
            let (market, listing) = client.find_fresh(&package.parse()?, Some(market)).await?;
            client.offer(&market, &listing).await
        }
        Source::Learned(name) => {
            let folder = learned_folder(&client.engine.services.store, name)?;
            Offer::of_unsigned(client.engine, name, Project::open(&folder)?.build()?)
        }
    }
}

pub(super) async fn offer(
    shared: State,
    client: Caller,
    Body(request): Body<InstallRequest>,
) -> Reply<Value> {
    let client = markets_for(&shared, &client);
    let offer = offer_of(&client, &request.source).await?;
    let mut versions = Vec::new();
    if let Source::Market { market, .. } = &request.source {
        let (_, listed) = client.versions(&offer.package.manifest.package.name, Some(market))?;
        versions
            .extend(listed.into_iter().filter(|one| one.revoked.is_none()).map(|one| one.version));
    }
    Ok(Json(json!({
        "versions": versions,
        "audit": offer.audit,
        "signed": offer.signed(),
        "replaces": offer.replaces,
        "changes": offer.changes,
        "installed": offer.is_installed,
    })))
}

pub(super) async fn install(
    shared: State,
    client: Caller,
    Body(request): Body<InstallRequest>,
) -> Result<StatusCode, Refusal> {
    let offer = offer_of(&markets_for(&shared, &client), &request.source).await?;
    if request.digest.as_deref() != Some(offer.package.digest()) {
        let error = Error::new(
            code::TAMPERED,
            "the package is not the one that you reviewed, so nothing was installed",
        );
        return Err(error.hint("Review it again.").into());
    }
    shared.machine.catalog.install(&[&offer.package], &client.caller).await?;
    Ok(StatusCode::NO_CONTENT)
}
