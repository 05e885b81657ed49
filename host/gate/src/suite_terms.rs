//! What an operator's test run settles for each of its tasks.

use std::sync::Arc;

use thenar_core::Decision;
use thenar_package::Scope;

use crate::used_capabilities::UsedCapabilities;

/// The guards on the phone as a whole that a test's own set-up needs.
const SET_UP_GUARDS: [&str; 4] = ["phone-state", "media", "record", "task"];

/// When the changes that a task made with `restore` are put back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Restoration {
    #[default]
    AtItsEnd,
    /// By the next task that does not defer it. Until then earlier tasks' changes stay too.
    Deferred,
}

#[derive(Clone, Default)]
pub struct SuiteTerms {
    /// The operator has said yes to whatever policy asks in these apps.
    pub approved_apps: Option<Scope>,
    /// They are hidden in all that is stored, as secrets are.
    pub credentials: Vec<String>,
    pub restoration: Restoration,
    /// Where the capabilities that its skills use are noted.
    pub used: Option<Arc<UsedCapabilities>>,
}

impl SuiteTerms {
    /// An empty `app` is the whole phone. `beneath` is the app under it, if it is a system dialog.
    pub(crate) fn approves(&self, app: &str, beneath: Option<&str>, decision: &Decision) -> bool {
        let Some(apps) = &self.approved_apps else { return false };
        if app.is_empty() {
            let is_for_set_up = |guard: &String| SET_UP_GUARDS.contains(&guard.as_str());
            return !decision.guards.is_empty() && decision.guards.iter().all(is_for_set_up);
        }
        apps.contains(app) || beneath.is_some_and(|beneath| apps.contains(beneath))
    }
}
