//! What one skill may do: its manifest, within those of the skills that called it, within policy.

use std::sync::{Arc, Mutex};

use thenar_core::text::shorten;
use thenar_core::{Capability, Decision, Effect, Error, Result, code, locked};
use thenar_package::STEPS_SKILL;
use thenar_policy::{Guard, Policy, Request, SettingsPage};
use thenar_screen::Snapshot;
use thenar_store::Actor;

use crate::grant::{GrantedSkill, Origin, check_not_revoked};
use crate::task::RunningTask;

pub(crate) fn denial(what: &str, decision: &Decision) -> Error {
    Error::new(code::POLICY_DENIED, format!("{what} is not allowed: {}", decision.reason))
        .hint("Only the operator can change policy.toml.")
        .detail("rule", decision.rule.as_str())
}

#[derive(Clone)]
pub(crate) struct ChainLink {
    pub granted: Arc<GrantedSkill>,
    /// How many steps the outermost task had taken when this skill began.
    pub steps_before: u32,
}

pub struct Authority {
    pub task: Arc<RunningTask>,
    /// The id of this skill's own task, which is the outermost or one that was called.
    pub own_task: String,
    /// The outermost skill first and this one last.
    pub(crate) chain: Vec<ChainLink>,
    /// The built-in skill that does only what the call under way does.
    work_of: Mutex<&'static str>,
}

impl Authority {
    pub(crate) fn outermost(task: Arc<RunningTask>) -> Self {
        let chain = vec![ChainLink { granted: task.skill.clone(), steps_before: 0 }];
        Self { own_task: task.id.clone(), task, chain, work_of: Mutex::new("ui.observe") }
    }

    pub(crate) fn for_called(&self, link: ChainLink, own_task: &str) -> Self {
        Self {
            task: self.task.clone(),
            own_task: own_task.into(),
            chain: [self.chain.clone(), vec![link]].concat(),
            work_of: Mutex::new("ui.observe"),
        }
    }

    /// Gives whether that changes how the skill is judged.
    pub(crate) fn begin_work_of(&self, skill: &'static str) -> bool {
        let earlier = std::mem::replace(&mut *locked(&self.work_of), skill);
        earlier != skill && self.own_skill().skill.name == STEPS_SKILL
    }

    /// What rules, secrets and the journal call it. Each step of `ui.steps` goes by the name of the
    /// skill that it replaces.
    pub(crate) fn name_of<'a>(&self, granted: &'a GrantedSkill) -> &'a str {
        if granted.skill.name == STEPS_SKILL { *locked(&self.work_of) } else { &granted.skill.name }
    }

    /// A rule on `ui.steps` itself can restrict its steps, and can lift nothing.
    fn judge(&self, granted: &GrantedSkill, policy: &Policy, request: &Request) -> Decision {
        let decision = granted.judge_as(self.name_of(granted), policy, request);
        if granted.skill.name != STEPS_SKILL {
            return decision;
        }
        let own = granted.judge(policy, request);
        let is_by_rule = policy.rules.iter().any(|rule| rule.id == own.rule);
        if is_by_rule && own.effect > decision.effect { own } else { decision }
    }

    /// How many skills the chain has.
    pub fn depth(&self) -> usize {
        self.chain.len()
    }

    pub(crate) fn skills(&self) -> impl Iterator<Item = &GrantedSkill> {
        self.chain.iter().map(|link| &*link.granted)
    }

    pub(crate) fn own_skill(&self) -> &GrantedSkill {
        &self.chain[self.chain.len() - 1].granted
    }

    /// The outermost skill that is not a planner.
    pub(crate) fn principal(&self) -> &GrantedSkill {
        self.skills().find(|granted| !granted.is_planner).unwrap_or(self.own_skill())
    }

    /// The outermost skill that is not built in.
    pub(crate) fn third_party(&self) -> Option<&GrantedSkill> {
        self.skills().find(|granted| granted.origin != Origin::BuiltIn)
    }

    pub(crate) fn actor(&self) -> Actor {
        Actor {
            caller: self.task.caller.clone(),
            skill: self.own_skill().skill.name.clone(),
            digest: self.own_skill().digest().into(),
            device: self.task.device.name.clone(),
            task: self.task.id.clone(),
        }
    }

    /// A grant can end while its skill runs: the package is removed, replaced or revoked.
    pub(crate) fn check_still_granted(&self) -> Result<()> {
        let store = &self.task.services.store;
        for granted in self.skills() {
            check_not_revoked(&store.markets, granted)?;
            if granted.origin == Origin::Installed
                && !store.packages.is_granted(granted.digest())?
            {
                let message =
                    format!("{} was removed or replaced while its task ran", granted.package.name);
                return Err(Error::new(code::REVOKED, message));
            }
        }
        Ok(())
    }

    /// A called skill holds only what every skill above it holds too.
    pub fn require(&self, capability: Capability) -> Result<()> {
        let skipped = if capability.is_inherited() { 0 } else { self.chain.len() - 1 };
        for GrantedSkill { skill, .. } in self.skills().skip(skipped) {
            if !skill.has(capability) {
                return Err(skill.lacks(capability));
            }
            if let Some(used) = &self.task.suite.used {
                used.add(&skill.name, capability);
            }
        }
        Ok(())
    }

    pub(crate) fn observes(&self) -> bool {
        self.require(Capability::Observe).is_ok()
    }

    /// Whether every manifest in the chain names the app.
    pub(crate) fn covers(&self, app: &str) -> bool {
        self.skills().all(|granted| granted.covers(app))
    }

    /// Whether every manifest in the chain names the windows that `app` has on this screen.
    pub(crate) fn covers_on(&self, snapshot: &Snapshot, app: &str) -> bool {
        self.skills().all(|granted| granted.covers_on(snapshot, app))
    }

    /// An error calls the app `named`. An empty `app` stands for every app.
    pub(crate) fn check_covers(&self, app: &str, named: &str) -> Result<()> {
        let Some(GrantedSkill { skill, .. }) = self.skills().find(|granted| !granted.covers(app))
        else {
            return Ok(());
        };
        let message = format!("{} is outside the apps of {}", shorten(named, 80), skill.name);
        let hint = format!(
            "It may use only: {}. {}",
            skill.apps.join(", "),
            skill.how_to_allow("others", "apps")
        );
        Err(Error::new(code::OUT_OF_SCOPE, message).hint(hint))
    }

    /// A request about a window of `app` on this screen.
    pub(crate) fn request_on(
        &self,
        snapshot: &Snapshot,
        capability: Capability,
        app: &str,
    ) -> Request {
        let mut request = self.task.request_on(snapshot, capability, app);
        let is_beyond_grant =
            |granted: &GrantedSkill| !granted.covers_vendor_settings && !granted.covers(app);
        if capability == Capability::Observe
            && request.settings_page == SettingsPage::Reached
            && self.skills().any(is_beyond_grant)
        {
            request.guard = Some(Guard::VendorSettings);
        }
        request
    }

    /// The guards that the request sets off, even those that a rule lifts.
    pub(crate) fn guards(&self, request: &Request) -> Result<Vec<Guard>> {
        Ok(self.task.policy()?.guards_for(request))
    }

    /// The strictest of the decisions for each skill in the chain.
    pub(crate) fn decide_by(&self, policy: &Policy, request: &Request) -> Decision {
        let mut strictest = self.judge(&self.task.skill, policy, request);
        for granted in self.skills().skip(1) {
            let decision = self.judge(granted, policy, request);
            // A guard that is lifted for a skill stays lifted when it acts through a built-in one.
            let counts = granted.origin != Origin::BuiltIn
                || policy.rules.iter().any(|rule| rule.id == decision.rule);
            if counts && decision.effect > strictest.effect {
                strictest = decision;
            }
        }
        strictest
    }

    /// By the policy in force.
    pub(crate) fn decide(&self, request: &Request) -> Result<Decision> {
        Ok(self.decide_by(&*self.task.policy()?, request))
    }

    /// Whether the skill may know of this app.
    pub(crate) fn may_know(&self, capability: Capability, app: &str) -> Result<bool> {
        Ok(self.covers(app)
            && self.decide(&self.task.request(capability, app))?.effect != Effect::Deny)
    }
}
