//! Which apps a task has read, and what a person or policy has said about reading them.

use std::collections::BTreeSet;

use thenar_core::{Capability, Effect};

#[derive(Default)]
pub(crate) struct ReadGrants {
    /// The apps whose content a skill has been shown.
    pub apps_read: BTreeSet<String>,
    /// The values that a planner types without its model having seen them, each with the app that
    /// showed it.
    pub redacted_values: BTreeSet<(String, String)>,
    /// The package that the Home key led to. Its icons are nobody's data.
    pub launcher: Option<String>,
    /// What a person has allowed where a rule asks.
    approved: BTreeSet<(Capability, String)>,
    /// The refusals that the audit log has.
    denied: BTreeSet<(Capability, String)>,
}

impl ReadGrants {
    pub fn is_approved(&self, capability: Capability, app: &str) -> bool {
        self.approved.contains(&(capability, app.into()))
    }

    /// Whether the task may read the app in this way, given what policy says of that.
    pub fn permits(&self, effect: Effect, capability: Capability, app: &str) -> bool {
        match effect {
            Effect::Allow => true,
            Effect::Ask => self.is_approved(capability, app),
            Effect::Deny => false,
        }
    }

    pub fn approve(&mut self, capability: Capability, app: &str) {
        self.approved.insert((capability, app.into()));
    }

    /// Gives whether it is the first such refusal.
    pub fn note_denial(&mut self, capability: Capability, app: &str) -> bool {
        self.denied.insert((capability, app.into()))
    }
}
