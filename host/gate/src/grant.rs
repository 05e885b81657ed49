//! A skill with the authority that its manifest gives it.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Component, Decision, Error, Result, apps, code};
use thenar_package::{About, Scope, Skill};
use thenar_policy::{Policy, Request};
use thenar_screen::Snapshot;
use thenar_store::MarketStore;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    BuiltIn,
    Installed,
    File,
}

pub struct GrantedSkill {
    pub skill: Skill,
    pub package: About,
    pub origin: Origin,
    /// The key that signed it, checked when it was installed.
    pub key: Option<String>,
    /// False if its grant is from before Settings included vendors' pages.
    pub covers_vendor_settings: bool,
    /// A planner only chooses other skills, as any client does.
    pub is_planner: bool,
    /// Its package's file.
    pub file: Arc<dyn Component>,
    scope: OnceLock<Result<Scope>>,
}

impl GrantedSkill {
    pub fn new(skill: Skill, package: About, origin: Origin, file: Arc<dyn Component>) -> Self {
        Self {
            skill,
            package,
            origin,
            key: None,
            covers_vendor_settings: true,
            is_planner: false,
            file,
            scope: OnceLock::new(),
        }
    }

    pub fn digest(&self) -> &str {
        self.file.digest()
    }

    pub(crate) fn covers(&self, package: &str) -> bool {
        self.scope
            .get_or_init(|| self.skill.scope())
            .as_ref()
            .is_ok_and(|scope| scope.contains(package))
    }

    /// Whether its manifest names the windows that `app` has on this screen.
    pub(crate) fn covers_on(&self, snapshot: &Snapshot, app: &str) -> bool {
        self.covers(app)
            || snapshot.from_settings && app == snapshot.app() && self.covers(apps::SETTINGS)
    }

    /// What policy says when this skill makes the request.
    pub fn judge(&self, policy: &Policy, request: &Request) -> Decision {
        self.judge_as(&self.skill.name, policy, request)
    }

    pub(crate) fn judge_as(&self, skill: &str, policy: &Policy, request: &Request) -> Decision {
        let is_proven = self.origin == Origin::BuiltIn || self.key.is_some();
        let publisher = if is_proven { self.package.publisher() } else { "" };
        policy.decide(&Request {
            skill: skill.into(),
            publisher: publisher.into(),
            ..request.clone()
        })
    }
}

/// `package` is a name with its version.
pub fn revoked(market: &str, package: &str, reason: &str) -> Error {
    let reason = quote(&shorten(&one_line(reason), 300));
    Error::new(code::REVOKED, format!("the market {market} has revoked {package}: {reason}"))
}

pub fn check_not_revoked(markets: &MarketStore, granted: &GrantedSkill) -> Result<()> {
    if granted.origin == Origin::BuiltIn {
        return Ok(());
    }
    let Some((market, reason)) = markets.revocation(granted.digest())? else { return Ok(()) };
    let About { name, version, .. } = &granted.package;
    Err(revoked(&market, &format!("{name} {version}"), &reason)
        .hint(format!("Look for a newer version with: thenar skill update {name}")))
}
