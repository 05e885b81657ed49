//! The phones that the lab's nodes offer, and which of their queues a task goes to.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result, code};
use thenar_device::DeviceInfo;
use thenar_package::Scope;

use crate::bucket::Bucket;
use crate::choice::Choice;
use crate::messages::{Advert, OfferedPhone, Version};
use crate::names::{self, PROTOCOL};

/// What a node must have to run a task.
#[derive(Default)]
pub struct Needs<'a> {
    /// Each skill's name, with its package's digest.
    pub skills: Vec<(&'a str, &'a str)>,
    pub suite_apps: &'a [String],
}

impl Needs<'_> {
    fn is_none(&self) -> bool {
        self.skills.is_empty() && self.suite_apps.is_empty()
    }

    fn check_met_by(&self, node: &Advert) -> Result<()> {
        for (name, digest) in &self.skills {
            if !node.packages.iter().any(|granted| granted == digest) {
                let message = format!("no node with such a phone has granted this build of {name}");
                return Err(Error::new(code::SKILL_NOT_FOUND, message)
                    .hint("A node's operator can grant it there: thenar skill install"));
            }
        }
        for app in self.suite_apps {
            if !Scope::new(&node.suite_apps).is_ok_and(|listed| listed.contains(app)) {
                let message = format!("no node with such a phone runs suites for {app}");
                return Err(Error::new(code::OUT_OF_SCOPE, message)
                    .hint("A node's operator can list it under lab.suite_apps in config.toml."));
            }
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Pool {
    pub nodes: Vec<Advert>,
    /// The nodes of another protocol, each with the error that says so.
    pub strangers: Vec<(String, Error)>,
}

impl Pool {
    pub async fn read(nodes: &Bucket) -> Result<Self> {
        let mut names = nodes.keys().await?;
        names.sort();
        let entries = try_join_all(names.iter().map(|name| nodes.get(name))).await?;
        let mut pool = Self::default();
        for (name, stored) in names.into_iter().zip(entries) {
            let Some(stored) = stored else { continue };
            match stored.read::<Version>() {
                Some(version) if version.protocol != PROTOCOL => {
                    let mismatch = version.mismatch(&name);
                    pool.strangers.push((name, mismatch));
                }
                _ => pool.nodes.extend(stored.read::<Advert>().filter(|node| node.name == name)),
            }
        }
        Ok(pool)
    }

    fn offers(&self) -> impl Iterator<Item = (&Advert, &OfferedPhone)> {
        self.nodes.iter().flat_map(|node| node.phones.iter().map(move |phone| (node, phone)))
    }

    pub fn phones(&self) -> Vec<DeviceInfo> {
        self.offers().map(|(_, phone)| phone.info.clone()).collect()
    }

    pub fn phone(&self, name: &str) -> Option<&DeviceInfo> {
        self.offers().map(|(_, phone)| &phone.info).find(|phone| phone.id == name)
    }

    pub fn no_node(&self) -> Error {
        match self.strangers.first() {
            Some((_, mismatch)) => mismatch.clone(),
            None => Error::new(code::DEVICE_NOT_FOUND, "the lab has no phone")
                .hint("Start one with thenar lab node. If one runs, it may have lost the brokers."),
        }
    }

    pub fn no_such_phone(&self, name: &str) -> Error {
        let names = self.offers().map(|(_, phone)| &phone.info.id);
        match self.strangers.iter().find(|(node, _)| name.starts_with(&format!("{node}/"))) {
            Some((_, mismatch)) => mismatch.clone(),
            None => Error::unknown(code::DEVICE_NOT_FOUND, "device", name, names),
        }
    }

    fn no_match(&self, choice: &Choice, device: &str) -> Error {
        if matches!(choice, Choice::Named { .. }) {
            return self.no_such_phone(device);
        }
        if self.offers().next().is_none() {
            return self.no_node();
        }
        let message = format!("no phone of the lab has the labels {}", quote(&shorten(device, 80)));
        Error::new(code::DEVICE_NOT_FOUND, message)
            .hint("thenar devices shows each phone's labels.")
    }

    /// The phones that can run a task with these needs. It is an error if there is none.
    pub fn able(&self, device: &str, needs: &Needs<'_>) -> Result<Vec<(&Advert, &OfferedPhone)>> {
        let choice = Choice::parse(device)?;
        let mut able = Vec::new();
        let mut obstacle = None;
        for (node, phone) in self.offers().filter(|(_, phone)| choice.admits(&phone.info)) {
            match needs.check_met_by(node).err().or(phone.info.problem.clone()) {
                Some(error) => obstacle = Some(error),
                None => able.push((node, phone)),
            }
        }
        if able.is_empty() {
            return Err(obstacle.unwrap_or_else(|| self.no_match(&choice, device)));
        }
        Ok(able)
    }

    /// A task that several kinds of phone can run goes to the queue of each, and the first phone to
    /// begin it has it.
    pub fn queues(&self, device: &str, needs: &Needs<'_>) -> Result<BTreeSet<String>> {
        let able = self.able(device, needs)?;
        Ok(match Choice::parse(device)? {
            Choice::Named { phone, .. } => [names::phone_queue(&phone)].into(),
            Choice::Any if needs.is_none() => [names::any_queue()].into(),
            Choice::Any | Choice::Labels(_) => {
                able.into_iter().map(|(_, phone)| phone.pool.clone()).collect()
            }
        })
    }
}
