//! An outermost task while it runs, which the skills that it calls share.

use std::sync::{Arc, Mutex};

use thenar_core::text::one_line;
use thenar_core::{Capability, Result, Round, Status, Task, locked};
use thenar_device::Device;
use thenar_policy::{Policy, Request, SettingsPage};
use thenar_screen::{Mask, Snapshot};

use crate::control::{Fence, TaskControl};
use crate::grant::{GrantedSkill, Origin};
use crate::redactor::Redactor;
use crate::services::Services;
use crate::suite_terms::SuiteTerms;

/// The caller of whatever is done at the command line.
pub const OPERATOR: &str = "cli";

/// What happens when policy asks. The adapter chooses; no skill or model can.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approvals {
    /// The task ends with `APPROVAL_REQUIRED`.
    Refuse,
    /// The task waits for a person.
    Wait,
    /// The operator has said yes to all of them. For a planner it means `Refuse`, since nobody
    /// knows what it will do.
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    None,
    PictureOfEachStep,
}

/// What was settled when the task was admitted.
pub struct TaskTerms {
    pub device: Device,
    pub skill: Arc<GrantedSkill>,
    pub approvals: Approvals,
    pub evidence: Evidence,
    pub mask: Mask,
    pub suite: SuiteTerms,
    pub fence: Option<Arc<dyn Fence>>,
}

/// The phone's other names that a policy's rules restrict.
#[derive(Default)]
struct Aliases {
    found_for: Option<Arc<Policy>>,
    names: Vec<String>,
}

pub struct RunningTask {
    pub services: Arc<Services>,
    pub id: String,
    /// The client, whose budget pays.
    pub caller: String,
    pub device: Device,
    pub skill: Arc<GrantedSkill>,
    pub approvals: Approvals,
    pub evidence: Evidence,
    pub control: TaskControl,
    pub redactor: Redactor,
    pub(crate) suite: SuiteTerms,
    /// Hides the operator's secrets, and not the credentials that the task's suite was given.
    pub(crate) secrets_mask: Mask,
    /// With its input as it was given.
    record: Mutex<Task>,
    aliases: Mutex<Aliases>,
}

impl RunningTask {
    pub fn new(services: Arc<Services>, record: Task, terms: TaskTerms) -> Self {
        let mut mask = terms.mask.clone();
        for credential in &terms.suite.credentials {
            mask.add(credential);
        }
        let redactor = Redactor::new(mask);
        redactor.suspect_inputs(&terms.skill.skill, &record.input);
        Self {
            services,
            id: record.id.clone(),
            caller: record.caller.clone(),
            device: terms.device,
            skill: terms.skill,
            approvals: terms.approvals,
            evidence: terms.evidence,
            control: TaskControl::new(terms.fence),
            redactor,
            suite: terms.suite,
            secrets_mask: terms.mask,
            record: Mutex::new(record),
            aliases: Mutex::default(),
        }
    }

    pub fn status(&self) -> Status {
        locked(&self.record).status
    }

    /// With its input as it was given, which must not be stored so.
    pub fn record(&self) -> Task {
        locked(&self.record).clone()
    }

    /// As it may be stored before its skill has run to its end. A stranger's skill could type any
    /// of its inputs as a password, so none of them is shown yet.
    pub fn storable_record(&self) -> Task {
        let mut record = self.record();
        self.redactor.scrub_input(&mut record.input);
        if self.skill.origin != Origin::BuiltIn && self.skill.skill.has(Capability::Text) {
            self.redactor.withhold_all(&mut record.input);
        }
        record
    }

    /// Adds to what the task's caller is told, unless that says so already.
    pub fn add_note(&self, note: String) {
        let notes = &mut locked(&self.record).notes;
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// `phone` is the key of the phone whose lease it has just taken.
    pub fn store_running(&self, phone: Option<&str>) -> Result<()> {
        self.control.restart_clock();
        let mut record = locked(&self.record);
        record.status = Status::Running;
        record.paused = false;
        drop(record);
        self.services.store.journal.save_task(&self.storable_record(), phone)
    }

    /// Stores that the task waits for a person. Its clock stands still until it runs again.
    pub(crate) fn store_waiting(&self) -> Result<()> {
        self.control.stop_clock();
        locked(&self.record).status = Status::Waiting;
        self.services.store.journal.save_task(&self.storable_record(), None)
    }

    /// Like [`RunningTask::store_waiting`], for a takeover.
    pub(crate) fn store_paused(&self) -> Result<()> {
        locked(&self.record).paused = true;
        self.store_waiting()
    }

    /// Keeps a password out of all that is stored from now on.
    pub(crate) fn hide_password(&self, password: &str) -> Result<()> {
        // Only a planner has stored text that may hold it: its goal, and its model's words.
        if !self.redactor.add_password(password) || !self.skill.is_planner {
            return Ok(());
        }
        self.store_prose_again()
    }

    /// At a planner's end, takes out of its goal and rounds what it tried to type and never did.
    pub fn withhold_untyped_text(&self) -> Result<()> {
        if self.skill.is_planner && self.redactor.withhold_suspects_everywhere() {
            self.store_prose_again()?;
        }
        Ok(())
    }

    fn store_prose_again(&self) -> Result<()> {
        let journal = &self.services.store.journal;
        journal.save_task(&self.storable_record(), None)?;
        for round in journal.task(&self.id)?.rounds {
            self.store_round(round)?;
        }
        journal.empty_write_ahead_log();
        Ok(())
    }

    pub fn store_round(&self, mut round: Round) -> Result<()> {
        let scrub = |text: &str| self.redactor.scrub(text);
        round.text = self.redactor.scrub(&round.text);
        round.error = round.error.map(|error| error.map_text(scrub));
        for call in &mut round.calls {
            self.redactor.suspect_by_name(&call.input);
            self.redactor.scrub_input(&mut call.input);
            call.error = call.error.take().map(|error| error.map_text(scrub));
        }
        self.services.store.journal.save_round(&self.id, &round)
    }

    pub(crate) fn policy(&self) -> Result<Arc<Policy>> {
        self.services.policy.current()
    }

    /// If the policy has changed, tells of its warnings and looks up which of the devices that it
    /// restricts are this phone.
    pub(crate) async fn follow_policy(&self) -> Result<()> {
        let policy = self.policy()?;
        if locked(&self.aliases).found_for.as_ref().is_some_and(|known| Arc::ptr_eq(known, &policy))
        {
            return Ok(());
        }
        for warning in policy.warnings() {
            self.add_note(one_line(&format!(
                "{}. {}",
                warning.message,
                warning.hint.as_deref().unwrap_or_default()
            )));
        }
        let mut names = Vec::new();
        if policy.restricts_devices() {
            names = self
                .services
                .devices
                .aliases(&self.device, &|name| policy.restricts_device(name))
                .await?;
        }
        *locked(&self.aliases) = Aliases { found_for: Some(policy), names };
        Ok(())
    }

    /// A request to policy about this phone, which no skill has made yet.
    pub(crate) fn request(&self, capability: Capability, app: &str) -> Request {
        Request {
            device: self.device.name.clone(),
            device_aliases: locked(&self.aliases).names.clone(),
            ..Request::new("", capability, app)
        }
    }

    /// Such a request about a window of `app` on this screen.
    pub(crate) fn request_on(
        &self,
        snapshot: &Snapshot,
        capability: Capability,
        app: &str,
    ) -> Request {
        let is_in_front = app == snapshot.app();
        let activity = if is_in_front { snapshot.activity() } else { "" };
        let is_reached = snapshot.from_settings && is_in_front;
        Request {
            activity: activity.into(),
            settings_page: if is_reached {
                SettingsPage::Reached
            } else {
                SettingsPage::of(app, activity)
            },
            ..self.request(capability, app)
        }
    }
}
