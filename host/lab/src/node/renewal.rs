//! Writing the node's advert each second, which is what keeps its lease.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use thenar_core::{Error, Result, code};

use super::lease::{FORGOTTEN_AFTER, Lease, Moment};
use super::shared::Shared;
use crate::bucket::{NEW, Stored};
use crate::messages::{Advert, Version, encode};

const RENEW_EVERY: Duration = Duration::from_secs(1);
/// A try that takes longer starts again, since a lease counts from when its advert was sent.
const RENEW_WITHIN: Duration = Duration::from_secs(3);

pub struct Renewal {
    shared: Arc<Shared>,
    installation: String,
}

impl Renewal {
    pub fn new(shared: Arc<Shared>, installation: String) -> Self {
        Self { shared, installation }
    }

    fn advert(&self, lease: &str) -> Advert {
        let shared = &self.shared;
        let skills = shared.skills();
        shared.note_abilities(&skills);
        let phones = if shared.is_leaving.is_cancelled() { Vec::new() } else { shared.phones() };
        Advert {
            version: Version::own(),
            name: shared.name.clone(),
            installation: self.installation.clone(),
            lease: lease.into(),
            phones: phones.iter().map(|phone| shared.offer_of(phone)).collect(),
            packages: skills.packages.iter().map(|package| package.digest.clone()).collect(),
            skills_version: thenar_core::sha256(json!(skills).to_string()),
            suite_apps: shared.machine.config.lab.suite_apps.clone(),
        }
    }

    /// What the lab has under this node's name, unless that is another node's.
    async fn own_entry(&self) -> Result<Option<Stored>> {
        let name = &self.shared.name;
        let stored = self.shared.nodes.get(name).await?;
        let advert: Value = stored.as_ref().and_then(Stored::read).unwrap_or_default();
        if advert["protocol"].is_number() && advert["installation"] != *self.installation {
            let seconds = FORGOTTEN_AFTER.as_secs();
            return Err(Error::new(code::CONFLICT, format!("the lab has a node {name} already"))
                .hint(format!(
                    "Choose another name. That of a dead node is free after {seconds} s."
                )));
        }
        Ok(stored)
    }

    pub async fn check_name_is_free(&self) -> Result<()> {
        self.own_entry().await.map(drop)
    }

    pub async fn renew(&self) -> Result<()> {
        let shared = &self.shared;
        let stored = self.own_entry().await?;
        let mut held = shared.lease.borrow().clone();
        // A front end may have seen the node gone, and reported its tasks as interrupted.
        if let Some(lease) = &held
            && stored.as_ref().is_none_or(Stored::is_deleted)
        {
            lease.end();
        }
        let has_lapsed = held.take_if(|lease| !lease.holds()).is_some();
        let id = held.as_ref().map_or_else(|| thenar_core::new_id("l"), |lease| lease.id.clone());
        let mut advert = json!(self.advert(&id));
        // An advert that equals the one before it must not be taken for stored when it was not.
        advert["nonce"] = thenar_core::new_id("n").into();
        shared.broker.check_size("the node's advert", &encode(&advert))?;
        let sent = Moment::now();
        let revision = stored.map_or(NEW, |stored| stored.revision);
        if shared.nodes.swap(&shared.name, revision, &advert).await?.is_none() {
            return Err(Error::new(code::CONFLICT, "another has just written this node's advert"));
        }
        match held {
            Some(lease) => lease.extend(sent),
            None => {
                if has_lapsed {
                    tracing::warn!(
                        "the node's lease had lapsed, so any task that it ran has stopped"
                    );
                }
                shared.lease.send_replace(Some(Arc::new(Lease::new(id, sent))));
            }
        }
        Ok(())
    }

    pub async fn keep_renewing(self: Arc<Self>) {
        let mut is_failing = false;
        loop {
            if !is_failing {
                let _ =
                    tokio::time::timeout(RENEW_EVERY, self.shared.offer_changed.notified()).await;
            }
            let late = |_| self.shared.broker.unreachable("it timed out");
            let renewed = tokio::time::timeout(RENEW_WITHIN, self.renew()).await.map_err(late);
            let Err(error) = renewed.flatten() else {
                if std::mem::take(&mut is_failing) {
                    tracing::warn!("the node has reached the lab again");
                }
                continue;
            };
            if !std::mem::replace(&mut is_failing, true) {
                tracing::warn!(%error, "the node's lease was not renewed, and it keeps trying");
            }
            tokio::time::sleep(RENEW_EVERY / 4).await;
        }
    }

    pub async fn leave(&self) -> Result<()> {
        if let Some(lease) = self.shared.lease.send_replace(None) {
            lease.end();
        }
        self.own_entry().await?;
        self.shared.nodes.delete(&self.shared.name).await
    }
}
