//! Skills, markets, and consent to an install.

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use thenar_author::{Project, TypedText};
use thenar_core::{Error, Result, code};
use thenar_market::audit::{Auditor, Report};
use thenar_market::signature::fingerprint;
use thenar_market::{Client, Offer, Permissions};
use thenar_store::Market;

use crate::http::extract::{Body, Id, Query};
use crate::http::reply::{Caller, Refusal, Reply, State};
use crate::learned_folder::learned_folder;

const MAX_FOUND: u32 = 50;

fn markets_for<'a>(shared: &'a State, client: &'a Caller) -> Client<'a> {
    Client { engine: &shared.machine.engine, caller: &client.caller }
}

pub(super) async fn skills(shared: State) -> Reply<Vec<Value>> {
    let catalog = &shared.machine.catalog;
    let mut listed = Vec::new();
    for entry in catalog.skills()? {
        let revocation = catalog.check_not_revoked(&entry).err();
        let mut value = json!(entry.info());
        value["may"] = json!(Permissions::of(&entry.skill).may);
        value["key"] = json!(entry.key.as_deref().map(fingerprint));
        value["revoked"] = json!(revocation.map(|error| error.message));
        listed.push(value);
    }
    Ok(Json(listed))
}

pub(super) async fn audit(shared: State, Id(name): Id) -> Reply<Report> {
    let catalog = &shared.machine.catalog;
    let package = catalog.grant(&name)?.name;
    let bytes = catalog.skill(&name)?.file.bytes()?;
    Ok(Json(Auditor::local(&shared.machine.engine)?.audit(&package, &bytes)))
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
}

pub(super) async fn markets(
    shared: State,
    client: Caller,
    Query(search): Query<Search>,
) -> Reply<Value> {
    let client = markets_for(&shared, &client);
    let markets: Vec<Market> = client
        .markets(None)?
        .into_iter()
        .map(|market| Market { key: fingerprint(&market.key), ..market })
        .collect();
    let found = client.search(&search.words, MAX_FOUND)?;
    let found: Vec<Value> = found
        .iter()
        .map(|(market, listing)| json!({"market": market, "listing": listing}))
        .collect();
    Ok(Json(json!({"markets": markets, "found": found})))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewMarket {
    source: String,
    key: Option<String>,
}

pub(super) async fn add_market(
    shared: State,
    client: Caller,
    Body(new): Body<NewMarket>,
) -> Reply<Market> {
    Ok(Json(markets_for(&shared, &client).add(&new.source, None, new.key.as_deref()).await?))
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
    let offer = offer_of(&markets_for(&shared, &client), &request.source).await?;
    Ok(Json(json!({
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
