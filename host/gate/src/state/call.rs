//! All that one call of a guest's can reach.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use thenar_core::Result;
use thenar_device::{Feature, Lease, Phone, Session};
use thenar_policy::Policy;
use thenar_screen::Screen;
use thenar_store::Store;

use crate::authority::Authority;
use crate::history::recorder::Recorder;
use crate::history::trace::TraceBuilder;
use crate::state::action_history::ActionHistory;
use crate::state::budget::Budget;
use crate::state::read_grants::ReadGrants;
use crate::state::screen_cache::ScreenCache;
use crate::state::verifier::{Conditions, Proof, Verifier};
use crate::task::RunningTask;

/// A leased phone, and what the task and the skills that it calls have done with it.
pub(crate) struct TaskState {
    pub lease: Lease,
    pub screens: ScreenCache,
    pub budget: Budget,
    pub reads: ReadGrants,
    pub actions: ActionHistory,
    /// The package behind each name that was resolved, or seen on an icon.
    pub app_names: HashMap<String, String>,
    pub trace: TraceBuilder,
    pub recorder: Option<Recorder>,
}

/// A skill's sight of a screen, with the policy that shaped it.
pub(crate) type CachedSight = Mutex<Option<(Arc<Screen>, Arc<Policy>)>>;

/// What belongs to one skill's instance alone.
pub(crate) struct SkillState {
    pub verifier: Verifier,
    pub sight: CachedSight,
}

impl SkillState {
    pub fn new(conditions: Conditions) -> Self {
        Self { verifier: Verifier::new(conditions), sight: Mutex::default() }
    }
}

pub(crate) struct Call<'a> {
    pub task: &'a RunningTask,
    pub authority: &'a Authority,
    pub lease: &'a mut Lease,
    pub screens: &'a mut ScreenCache,
    pub budget: &'a mut Budget,
    pub reads: &'a mut ReadGrants,
    pub actions: &'a mut ActionHistory,
    pub app_names: &'a mut HashMap<String, String>,
    pub trace: &'a mut TraceBuilder,
    pub recorder: &'a mut Option<Recorder>,
    pub verifier: &'a mut Verifier,
    pub sight: &'a CachedSight,
}

impl<'a> Call<'a> {
    pub fn new(
        authority: &'a Authority,
        state: &'a mut TaskState,
        skill: &'a mut SkillState,
    ) -> Self {
        let TaskState { lease, screens, budget, reads, actions, app_names, trace, recorder } =
            state;
        let SkillState { verifier, sight } = skill;
        let task = &*authority.task;
        Self {
            task,
            authority,
            lease,
            screens,
            budget,
            reads,
            actions,
            app_names,
            trace,
            recorder,
            verifier,
            sight,
        }
    }

    pub fn store(&self) -> &'a Store {
        &self.task.services.store
    }

    pub fn phone(&self) -> &'a dyn Phone {
        &*self.task.device.phone
    }

    pub fn device_name(&self) -> &'a str {
        &self.task.device.name
    }

    pub fn session(&mut self) -> &mut dyn Session {
        self.lease.session_mut()
    }

    pub async fn has_feature(&mut self, feature: Feature) -> Result<bool> {
        Ok(self.session().needs(feature).await?.is_none())
    }

    /// Refuses what this phone cannot do with the driver in use, and says what it would take.
    pub async fn require_feature(&mut self, feature: Feature) -> Result<()> {
        self.session().needs(feature).await?.map_or(Ok(()), |needs| Err(feature.unsupported(needs)))
    }

    /// What it proves that the phone is in a state that the step did not bring about. A stranger's
    /// skill could end with such a step whatever it had done before.
    pub fn proof_of_unchanged(&self) -> Proof {
        if self.authority.third_party().is_none() && self.actions.sent == 0 {
            Proof::Counts
        } else {
            Proof::Inconclusive
        }
    }

    pub fn policy(&self) -> Result<Arc<Policy>> {
        self.task.policy()
    }

    /// The screen that was read last is no longer the screen now.
    pub fn begin_acting(&mut self, app: &str) {
        self.screens.current = None;
        self.actions.begin(app);
    }

    /// The host has seen for itself that the step under way had this result.
    pub fn note_confirmed(&mut self, condition: String, proof: Proof) {
        self.verifier.set_host_check(self.actions.sent + 1, condition, proof);
    }
}
